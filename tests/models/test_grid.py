import numpy as np
import pytest

import kernet_core as kc
from kernet_core.data.examples.simulate import subscribers
from kernet_core.models.kernet.grid import MAX_AUTO_STEPS, TimeGrid
from kernet_core.survival.curves import SurvivalCurves


def pooled_curve(grid, y):
    hazards = grid.tally(y, np.zeros(len(y), dtype=int), 1).hazards
    return SurvivalCurves.from_hazards(grid.ends, hazards, grid.follow_up)


def exponential(n, seed=0):
    lifetime, watched = np.random.default_rng(seed).exponential([[1], [2]], (2, n))
    return kc.Outcome(np.minimum(lifetime, watched), lifetime <= watched)


def test_a_step_per_event_time_matches_kaplan_meier(clinic):
    y = clinic[1]
    grid = TimeGrid.fit(y, "all")
    expected = kc.kaplan_meier(y).at(grid.ends)
    np.testing.assert_allclose(pooled_curve(grid, y).at(grid.ends)[0], expected)


def test_a_number_of_steps_shares_out_the_events():
    y = exponential(2000)
    events = np.bincount(TimeGrid.fit(y, 10).spans(y).last[y.event])
    assert len(events) == 10
    assert np.ptp(events) <= 1


def test_censoring_inside_coarse_steps_does_not_bias_the_curve():
    y = exponential(50_000)
    grid = TimeGrid.fit(y, 8)
    ends = grid.ends[:-1]
    np.testing.assert_allclose(pooled_curve(grid, y).at(ends)[0], np.exp(-ends), atol=0.007)


@pytest.mark.parametrize("n", [150, 2000, 50_000])
def test_automatic_steps_follow_kaplan_meier_between_their_ends(n):
    y = exponential(n)
    times = np.linspace(0, np.quantile(y.time, 0.95), 200)
    gaps = pooled_curve(TimeGrid.fit(y, "auto"), y).at(times)[0] - kc.kaplan_meier(y).at(times)
    assert np.abs(gaps).max() < 0.7 / np.sqrt(n)


def test_each_renewal_spike_gets_a_step_of_its_own():
    ends = TimeGrid.fit(subscribers(100_000).outcome, "auto").ends
    renewals = np.r_[30:751:30, 365, 730]
    assert np.isin(renewals, ends).all()
    assert np.isin(renewals - 1, ends).all()


def test_endless_spikes_do_not_make_endless_steps():
    time = np.random.default_rng(0).integers(1, 400, 100_000) * 10.0
    y = kc.Outcome(np.r_[time, time[:5000] - 1], np.arange(105_000) < 100_000)
    assert len(TimeGrid.fit(y, "auto")) <= MAX_AUTO_STEPS


@pytest.mark.parametrize("steps", ["auto", "all", 5])
@pytest.mark.parametrize(
    ("time", "event"),
    [
        ([0, 0, 1, 2], [1, 1, 0, 0]),
        ([0, 1, 2, 3], [1, 1, 1, 0]),
        ([5, 5, 5, 5], [1, 1, 0, 1]),
        ([1, 2, 3, 4], [0, 0, 1, 0]),
        ([1, 2, 3, 1e6], [1, 1, 1, 1]),
    ],
)
def test_odd_outcomes_keep_every_event(time, event, steps):
    y = kc.Outcome(time, event)
    grid = TimeGrid.fit(y, steps)
    assert (np.diff(grid.ends) > 0).all()
    assert grid.spans(y).cause.sum() == y.n_events
    np.testing.assert_allclose(
        pooled_curve(grid, y).at(grid.ends)[0], kc.kaplan_meier(y).at(grid.ends)
    )


def test_an_event_after_the_last_step_counts_as_surviving_it():
    grid = TimeGrid.fit(kc.Outcome([1, 2, 3], [1, 1, 0]), "all")
    later = kc.Outcome([0.5, 2.5], [0, 1])
    assert grid.spans(later).last.tolist() == [-1, 1]
    assert not grid.spans(later).cause.any()
