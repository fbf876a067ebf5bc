import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.errors import SettingError


@st.composite
def some_curves(draw):
    """Five curves over 0 to 10, some with a drop at time 0, flat stretches or a fall to zero."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    times = np.r_[0, np.sort(rng.uniform(0, 10, draw(st.integers(0, 6)))), 10]
    hazard = rng.choice([0, 0.1, 0.5, 1], (5, len(times)), p=[0.3, 0.4, 0.25, 0.05])
    return kc.SurvivalCurves(times, np.cumprod(1 - hazard, axis=1))


@given(some_curves())
def test_values_are_straight_lines_between_knots_and_unknown_past_them(curves):
    times = np.r_[-1, np.linspace(0, 10, 23), 10.01]
    expected = [np.interp(times, curves.times, row, 1, np.nan) for row in curves.survival]
    np.testing.assert_allclose(curves.at(times), expected, atol=1e-12)
    np.testing.assert_array_equal(curves.at_each(times[:5]), np.diag(curves.at(times[:5])))
    assert np.isnan(curves.at([np.nan])).all()


@given(some_curves(), st.floats(0, 5), st.floats(0, 2))
def test_conditioning_divides_by_the_survival_so_far(curves, first, second):
    so_far, later = curves.at([first + second, first + second + 3]).T
    expected = np.divide(later, so_far, out=np.full(5, np.nan), where=so_far > 0)
    np.testing.assert_allclose(curves.given(first).given(second).at([3])[:, 0], expected)


@given(some_curves(), st.sampled_from([None, 0.0, 2.5]), st.floats(0.01, 0.99))
def test_a_quantile_is_where_the_curve_first_falls_that_far(curves, elapsed, share):
    curves = curves if elapsed is None else curves.given(elapsed)
    times, last = curves.quantile(share), curves.at([10 - (elapsed or 0)])[:, 0]
    reached = np.isfinite(times)
    assert (curves.at_each(times)[reached] <= 1 - share + 1e-9).all()
    assert (curves.at_each(times - 1e-6)[reached] > 1 - share).all()
    assert (last[np.isinf(times)] > 1 - share).all()
    assert np.isnan(times).tolist() == np.isnan(last).tolist()


@given(some_curves(), st.floats(0, 4), st.floats(0, 6))
def test_the_restricted_mean_is_the_area_under_the_curve(curves, elapsed, horizon):
    times = np.linspace(0, horizon, 4001)
    for each in (curves, curves.given(elapsed)):
        area = np.trapezoid(each.at(times), times)
        np.testing.assert_allclose(each.restricted_mean(horizon), area, atol=2e-3)
        assert np.isnan(each.restricted_mean(10.1)).all()


def test_steps_start_from_one_and_stay_flat_to_the_end():
    curves = kc.SurvivalCurves.from_steps(np.array([2.0, 4.0]), np.array([[0.8, 0.6]]), 9)
    assert curves.at([0, 1, 4, 9])[0] == pytest.approx([1, 0.9, 0.6, 0.6])


def test_each_row_keeps_its_own_elapsed_time():
    curves = kc.SurvivalCurves(np.array([0.0, 10]), np.tile([1.0, 0], (3, 1))).given([0, 5, np.nan])
    assert curves.median == pytest.approx([5, 2.5, np.nan], nan_ok=True)
    assert curves[1].at([1])[0] == pytest.approx([0.8])


@pytest.mark.parametrize(("elapsed", "message"), [(-1, "negative"), ([1, 2], "one per row")])
def test_a_bad_elapsed_time_is_refused(weibull, elapsed, message):
    with pytest.raises(SettingError, match=message):
        weibull(3)[0].given(elapsed)


@pytest.mark.parametrize("share", [-0.1, 50, np.nan])
def test_a_share_outside_zero_to_one_is_refused(weibull, share):
    with pytest.raises(SettingError, match="share"):
        weibull(3)[0].quantile(share)


def test_a_negative_horizon_is_refused(weibull):
    with pytest.raises(SettingError, match="negative"):
        weibull(3)[0].restricted_mean(-1)
