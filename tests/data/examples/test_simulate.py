from functools import partial

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.data.examples.simulate import LAST_DAY, no_signal, planted_groups, subscribers

SIMULATORS = [subscribers, planted_groups, partial(planted_groups, shared_curve=True), no_signal]


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_the_seed_decides_the_cohort(simulate):
    first, again, other = simulate(200, 1), simulate(200, 1), simulate(200, 2)
    pd.testing.assert_frame_equal(first.features, again.features)
    np.testing.assert_array_equal(first.outcome.time, again.outcome.time)
    assert not np.array_equal(first.outcome.time, other.outcome.time)


@pytest.mark.parametrize("simulate", SIMULATORS)
def test_true_curves_match_kaplan_meier_at_high_and_low_risk(simulate):
    simulated = simulate(16_000)
    times = simulated.times[: len(simulated.times) * 3 // 4 : 10]
    truth = simulated.true_curves().at(times)
    for rows in np.split(np.argsort(truth[:, -1], kind="stable"), 2):
        observed = kc.kaplan_meier(simulated.outcome[rows]).at(times)
        np.testing.assert_allclose(observed, truth[rows].mean(axis=0), atol=0.02)


def test_subscribers_cancel_on_whole_days_with_spikes():
    simulated = subscribers(30_000)
    y = simulated.outcome
    assert simulated.features.shape == (30_000, 15)
    assert (y.time % 1 == 0).all()
    assert (y.time.min(), y.time.max()) == (1, LAST_DAY)
    cancels = np.bincount(y.time[y.event].astype(int))
    assert cancels.argmax() == 30
    assert all(cancels[day] > 5 * cancels[day - 1] for day in (30, 60, 365))


def test_the_middle_planted_groups_cross_at_their_median():
    planted = planted_groups(100)
    curves = planted.true_curves(np.unique(planted.groups, return_index=True)[1])
    np.testing.assert_allclose(curves.median, [3, 12, 12, 45], rtol=1e-3)
    early, late = curves.at([6, 24]).T
    assert early[1] < early[2]
    assert late[1] > late[2]


def test_the_middle_planted_groups_can_share_a_curve():
    planted = planted_groups(100, shared_curve=True)
    curves = planted.true_curves(np.unique(planted.groups, return_index=True)[1])
    np.testing.assert_array_equal(curves.survival[1], curves.survival[2])
