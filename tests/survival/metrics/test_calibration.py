import numpy as np
import pytest
from scipy.stats import binomtest, chisquare

import kernet_core as kc
from kernet_core.errors import NotComputable
from kernet_core.survival.metrics.calibration import calibration_at, capture_at, d_calibration


def lines(ends, follow_up=10.0):
    """Curves that fall straight from 1 to these values."""
    return kc.SurvivalCurves(np.array([0, follow_up]), np.column_stack([np.ones(len(ends)), ends]))


def test_d_calibration_spreads_rows_as_worked_by_hand():
    # An event over the drop from 1 to 0.8, and a row censored at survival 0.25.
    test = d_calibration(lines([0, 0]), kc.Outcome([2, 7.5], [1, 0]))
    expected = np.array([0.4, 0.4, 0.2, 0, 0, 0, 0, 0, 0.5, 0.5])
    assert test.shares == pytest.approx(expected / 2)
    assert test.p_value == pytest.approx(chisquare(expected).pvalue)


@pytest.mark.parametrize("whole_days", [False, True])
def test_true_curves_pass_and_distorted_ones_fail(weibull, whole_days):
    curves, y = weibull(4000, whole_days=whole_days)
    assert d_calibration(curves, y).p_value > 0.05
    assert d_calibration(kc.SurvivalCurves(curves.times, curves.survival**1.3), y).p_value < 1e-4


def test_true_curves_pass_with_three_yearly_visits():
    rng = np.random.default_rng(0)
    years, times = rng.geometric(0.4, 3000), np.arange(4.0)
    curves = kc.SurvivalCurves(times, np.tile(0.6**times, (3000, 1)))
    assert d_calibration(curves, kc.Outcome(years, np.ones(3000))).p_value > 0.05


def test_flat_and_empty_curves_keep_every_row_in_a_bin():
    test = d_calibration(lines([1, 0, 0]), kc.Outcome([5, 10, 10], [1, 0, 1]))
    assert test.shares.sum() == pytest.approx(1)
    assert test.shares[-1] == pytest.approx(1 / 3)


def test_true_risks_lie_in_their_groups_intervals(weibull):
    curves, y = weibull(4000)
    table = calibration_at(curves, y, 25)
    assert table["n"].tolist() == [400] * 10
    assert table["predicted"].is_monotonic_increasing
    assert table["predicted"].between(table["lower"], table["upper"]).sum() >= 8
    riskiest = np.argsort(curves.at([25])[:, 0])[:400]
    assert table["observed"].iloc[-1] == pytest.approx(1 - kc.kaplan_meier(y[riskiest]).at(25))


def test_tied_forecasts_stay_together(weibull):
    _, y = weibull(1000)
    table = calibration_at(lines(np.where(np.arange(1000) < 730, 0.9, 0.2), 80), y, 40)
    assert table["n"].tolist() == [730, 270]


def test_groups_where_all_or_none_had_the_event_get_exact_intervals():
    y = kc.Outcome([9] * 8 + [1] * 8, [0] * 8 + [1] * 8)
    table = calibration_at(lines([0.9] * 8 + [0.1] * 8), y, 5)
    assert table["observed"].tolist() == [0, 1]
    for row, events in zip(table.itertuples(), [0, 8], strict=True):
        assert (row.lower, row.upper) == pytest.approx(binomtest(events, 8).proportion_ci())


def test_a_group_not_followed_to_the_horizon_has_no_observed_risk():
    table = calibration_at(lines([0.9, 0.9, 0.1, 0.1]), kc.Outcome([1, 2, 3, 9], [1, 0, 1, 0]), 5)
    assert table["observed"].isna().tolist() == [True, False]


def test_capture_without_censoring_is_a_plain_count(weibull):
    curves, y = weibull(1000)
    y = kc.Outcome(y.time, np.ones(1000))
    happened = (y.time <= 20)[np.argsort(curves.at([20])[:, 0])]
    expected = [happened[:top].sum() / happened.sum() for top in (50, 100, 200)]
    assert capture_at(curves, y, 20)["captured"].tolist() == pytest.approx(expected)


def test_capture_is_not_fooled_when_the_riskiest_are_censored_sooner():
    rng = np.random.default_rng(0)
    risky = np.arange(20_000) < 4000
    lifetime = rng.exponential(np.where(risky, 5, 30))
    leaves = rng.exponential(np.where(risky, 4, 100))
    y = kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)
    found = capture_at(lines(np.where(risky, 0.2, 0.8)), y, 5)["captured"].iloc[-1]
    assert found == pytest.approx(risky[lifetime <= 5].mean(), abs=0.02)


def test_tied_forecasts_capture_their_share_even_in_a_sorted_file(weibull):
    _, y = weibull(333)
    table = capture_at(lines(np.full(333, 0.5), 80), y[np.argsort(y.time)], 20)
    assert table["captured"].tolist() == pytest.approx([0.05, 0.1, 0.2])


@pytest.mark.parametrize("result", [calibration_at, capture_at])
def test_a_horizon_past_either_follow_up_is_not_computable(result):
    with pytest.raises(NotComputable, match="from 0 to 7"):
        result(lines([0.5, 0.4]), kc.Outcome([1, 7], [1, 0]), 8)
    with pytest.raises(NotComputable, match="from 0 to 10"):
        result(lines([0.5, 0.4]), kc.Outcome([1, 70], [1, 0]), 11)
