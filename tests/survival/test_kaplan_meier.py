import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.errors import OutcomeError

outcomes = st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=1, max_size=40).map(
    lambda rows: kc.Outcome(*zip(*rows, strict=True))
)


@given(outcomes)
def test_the_risk_table_adds_up_at_every_tick(y):
    ticks = np.arange(-1, 14, 0.5)
    counts = kc.kaplan_meier(y).counts_at(ticks)
    assert (counts[["at_risk", "censored", "events"]].sum(axis=1) == len(y)).all()
    assert counts["at_risk"].tolist() == [(y.time >= tick).sum() for tick in ticks]
    assert counts["events"].tolist() == [y.event[y.time < tick].sum() for tick in ticks]


@given(outcomes)
def test_without_censoring_it_is_the_plain_distribution(y):
    curve = kc.kaplan_meier(kc.Outcome(y.time, np.ones(len(y))))
    ticks = np.arange(-1, 14, 0.5)
    assert curve.at(ticks) == pytest.approx((y.time[:, None] > ticks).mean(axis=0))
    assert curve.median == np.median(y.time)
    assert curve.restricted_mean(7.5).estimate == pytest.approx(np.minimum(y.time, 7.5).mean())


def test_nothing_is_known_past_the_last_follow_up():
    curve = kc.kaplan_meier(kc.Outcome([1, 2, 3], [1, 0, 0]))
    assert curve.at([0, 3, 3.5]) == pytest.approx([1, 2 / 3, np.nan], nan_ok=True)
    assert np.isnan(curve.band_at([3.5])).all()
    assert curve.median == np.inf


def test_no_rows_is_an_error():
    with pytest.raises(OutcomeError, match="no rows"):
        kc.kaplan_meier(kc.Outcome([], []))


def test_copies_of_each_person_leave_the_limits_as_they_were():
    rng = np.random.default_rng(0)
    y, people = kc.Outcome(rng.integers(0, 30, 80), rng.random(80) < 0.7), np.arange(80).repeat(3)
    once, thrice = kc.kaplan_meier(y), kc.kaplan_meier(y[people], people)
    np.testing.assert_allclose(thrice.band, once.band)
    assert thrice.restricted_mean(20).interval == pytest.approx(once.restricted_mean(20).interval)
