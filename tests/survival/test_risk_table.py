"""The risk table and its views against counting the rows one by one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import kernet_core as kc
from kernet_core.errors import NotComputable
from kernet_core.survival.log_rank import log_rank
from kernet_core.survival.risk_table import RiskTable, Steps


@st.composite
def outcomes(draw):
    row = st.tuples(st.integers(0, 6), st.integers(1, 6), st.integers(0, 3), st.integers(1, 3))
    entry, length, status, count = np.array(draw(st.lists(row, min_size=1, max_size=25))).T
    time = entry + length - (entry == 0)
    return kc.Outcome.from_status(time, status, competing=[2, 3], entry=entry, count=count)


def counts(y):
    return np.ones(len(y)) if y.count is None else y.count


@given(outcomes())
def test_a_row_is_at_risk_after_its_entry_and_up_to_its_time(y):
    ticks = np.arange(0, 14, 0.5)
    found = kc.kaplan_meier(y).counts_at(ticks)
    for tick, at_risk, censored, events in found.to_numpy():
        assert at_risk == counts(y) @ (((y.entries < tick) | (y.entries == 0)) & (y.time >= tick))
        assert events == counts(y) @ (y.ended & (y.time < tick))
        assert censored == counts(y) @ (~y.ended & (y.time < tick))


@given(outcomes())
def test_a_count_gives_what_copies_give(y):
    rows, copies = y.units()
    assert len(copies) == y.n_units == y.n_people
    for estimate in (kc.kaplan_meier, kc.cumulative_incidence):
        ours, theirs = (estimate(each).table.select_dtypes("number") for each in (y, copies))
        assert_allclose(ours, theirs, atol=1e-6)
    labels = np.arange(len(y)) % 2
    try:
        expected = log_rank(copies, labels[rows])
    except NotComputable:
        return
    assert log_rank(y, labels).statistic == pytest.approx(expected.statistic)


@given(outcomes(), st.integers(0, 25))
def test_tables_of_parts_add_up_on_any_steps(y, cut):
    steps, labels = Steps(np.array([2.0, 5, 9]), np.array([1.0, 4, 7])), np.arange(len(y)) % 3
    whole = RiskTable.tally(y, steps, labels, 3)
    first, rest = (RiskTable.tally(y[p], steps, labels[p], 3) for p in np.s_[:cut, cut:])
    for name in ("by_cause", "at_risk", "entered", "censored"):
        assert_array_equal(getattr(first + rest, name), getattr(whole, name))
        assert (getattr(whole, name) >= 0).all()
    assert_array_equal(whole.total.at_risk, RiskTable.tally(y, steps).at_risk)


@given(outcomes())
def test_forecast_curves_from_the_hazards_are_the_observed_incidence(y):
    observed, table = kc.cumulative_incidence(y), RiskTable.tally(y)
    times = table.steps.ends
    curves = kc.SurvivalCurves.from_hazards(times, table.hazards[:, None], 20, y.causes)
    for cause in (1, 2, 3):
        assert_allclose(curves.risk(times, cause)[0], observed.risk(times, cause), atol=1e-12)
    assert_allclose(curves.incidence.sum(axis=0) + curves.survival, 1)


def test_risk_given_time_survived_is_among_those_free_of_every_cause():
    hazards = np.array([[[0.1, 0.2, 0.5]], [[0.3, 0.1, 0.25]]])
    later = kc.SurvivalCurves.from_hazards(np.array([1.0, 2, 3]), hazards, 3, ("a", "b")).given(1)
    assert_allclose(later.risk([1, 2]), [[0.2, 0.2 + 0.7 * 0.5]])
    assert_allclose(later.risk([1, 2], cause="b"), [[0.1, 0.1 + 0.7 * 0.25]])
    assert_allclose(later.median, 1 + 0.3 / 0.35)
    assert_allclose(later.time_lost(2) + later.time_lost(2, "b") + later.restricted_mean(2), 2)
    with pytest.raises(kc.KernetError, match="no cause 'c'"):
        later.risk([1], cause="c")


def test_a_history_counts_people_and_gives_each_row_what_followed_it():
    y = kc.Outcome([3, 5, 2, 9, 4], [0, 1, 0, 0, 0], [0, 3, 0, 6, 1], person=list("aabbc"))
    joined, ahead = y.joined(), y.from_each_row()
    assert list(zip(joined.entry, joined.time, strict=True)) == [(0, 5), (0, 2), (6, 9), (1, 4)]
    assert (ahead.time.tolist(), ahead.event.tolist()) == ([5, 2, 9, 3, 3], [1, 1, 0, 0, 0])
    assert y.n_people == 3


def test_equal_gaps_in_a_history_are_equal_times():
    starts = np.arange(50) / 30.4375
    y = kc.Outcome(starts + 1 / 3, np.ones(50), starts)
    assert len(set(y.from_each_row().time)) == 1


def test_an_event_among_the_first_few_entrants_is_pointed_out():
    y = kc.Outcome([2, *range(10, 30)], np.ones(21), entry=[1, *[5] * 20])
    curve = kc.kaplan_meier(y)
    assert (curve.median, curve.thin_until) == (2, 2)
    assert kc.kaplan_meier(y.given(2)).median == 19.5


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"entry": [0, 2]}, "at or after the end"),
        ({"entry": [0, -1]}, "negative"),
        ({"count": [1, 0.5]}, "whole numbers"),
        ({"count": [1]}, "2 times and 1 counts"),
        ({"competing": [1]}, "named twice"),
        ({"competing": range(2, 11)}, "takes 8"),
    ],
)
def test_columns_that_make_no_outcome_are_named(columns, message):
    with pytest.raises(kc.KernetError, match=message):
        kc.Outcome.from_status([1, 2], [1, 0], **columns)
