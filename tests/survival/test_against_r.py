"""Kaplan-Meier and log-rank values against those that r_values.R stored."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kernet_core as kc
from kernet_core.survival.log_rank import log_rank

R = json.loads(Path(__file__).with_name("r_values.json").read_text())


def assert_equals_r(ours, theirs, missing=np.nan):
    expected = [missing if value is None else value for value in theirs]
    assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)


@pytest.fixture(params=R["curves"])
def case(request):
    expected = R["curves"][request.param]
    return kc.kaplan_meier(kc.Outcome(expected["time"], expected["event"])), expected


def test_table_and_band_equal_survfit(case):
    curve, expected = case
    assert list(curve.table) == list(expected["table"])
    for column, values in expected["table"].items():
        assert_equals_r(curve.table[column], values)


def test_median_and_its_interval_equal_survfit(case):
    curve, expected = case
    assert_equals_r([curve.median, *curve.median_interval], expected["median"], missing=np.inf)


def test_restricted_means_and_their_errors_equal_survfit(case):
    curve, expected = case
    means = [curve.restricted_mean(horizon) for horizon in expected["horizons"]]
    assert_equals_r([mean.estimate for mean in means], expected["means"])
    assert_equals_r([mean.standard_error for mean in means], expected["errors"])


@pytest.mark.parametrize("name", R["tests"])
def test_log_rank_equals_survdiff(name):
    expected = R["tests"][name]
    found = log_rank(kc.Outcome(expected["time"], expected["event"]), expected["group"])
    for field in ("statistic", "degrees", "p_value"):
        assert_equals_r([getattr(found, field)], expected[field])


@pytest.fixture(params=R["shapes"])
def shape(request):
    expected = R["shapes"][request.param]
    rows = dict(expected["rows"])
    groups, competing = rows.pop("group"), range(2, len(expected["risk"]) + 1)
    return kc.Outcome.from_status(**rows, competing=competing), groups, expected


def test_curve_and_band_of_each_shape_equal_survfit(shape):
    y, _, expected = shape
    table = kc.kaplan_meier(y).table
    for column, values in expected["table"].items():
        assert_equals_r(table[column], values)


def test_log_rank_of_each_shape_equals_the_exact_score_test(shape):
    y, groups, expected = shape
    assert [log_rank(y, groups).statistic] == pytest.approx(expected["score"], abs=1e-8)


def test_incidence_time_lost_and_their_errors_equal_survfit(shape):
    y, _, expected = shape
    curve, times = kc.cumulative_incidence(y), expected["times"]
    for k, cause in enumerate(y.causes):
        assert_equals_r(curve.risk(times, cause), expected["risk"][k])
        assert_allclose(curve.standard_error(times, cause), expected["error"][k], atol=1e-7)
        lost = curve.time_lost(12, cause)
        assert_equals_r([lost.estimate], [expected["lost"][k]])
        assert_equals_r([lost.standard_error], [expected["lost_error"][k]])
    assert_allclose(curve.incidence.sum(axis=0) + curve.event_free.survival, 1, atol=1e-12)
