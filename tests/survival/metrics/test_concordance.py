import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sksurv.metrics import concordance_index_censored

import kernet_core as kc
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.metrics import concordance as module
from kernet_core.survival.metrics.concordance import concordance, estimate_concordance


def every_pair(curves, y):
    """Credit and comparability of each (event, other row), straight from the definition."""
    theirs = curves.at(y.time).T
    own = np.diag(theirs)[:, None]
    time = y.time[:, None]
    comparable = y.event[:, None] & ((y.time > time) | ((y.time == time) & ~y.event))
    tied = np.isclose(theirs, own, rtol=1e-12, atol=0)
    return comparable * np.where(tied, 0.5, theirs > own), comparable


def assert_equals_brute_force(curves, y):
    credit, comparable = every_pair(curves, y)
    value = credit.sum() / comparable.sum()
    gaps = (credit - value * comparable) / comparable.sum()
    found = estimate_concordance(curves, y)
    assert found.values[0] == pytest.approx(value, abs=1e-12)
    assert found.influence[0] == pytest.approx(gaps.sum(axis=0) + gaps.sum(axis=1), abs=1e-12)


@pytest.mark.parametrize("knots", [2, 5, 40, 600])
@pytest.mark.parametrize("whole_days", [False, True])
def test_equals_brute_force_on_crossing_curves(weibull, knots, whole_days):
    assert_equals_brute_force(*weibull(1200, knots=knots, whole_days=whole_days))


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(2, 150),
    n_knots=st.integers(2, 6),
    n_times=st.sampled_from([2, 9, 1000]),
    n_levels=st.sampled_from([2, 5, 10**6]),
    few_pairs=st.sampled_from([1, 30]),
)
def test_equals_brute_force_with_ties_zeros_and_events_on_knots(
    seed, n, n_knots, n_times, n_levels, few_pairs
):
    rng = np.random.default_rng(seed)
    survival = -np.sort(-rng.integers(0, n_levels, (n, n_knots)) / (n_levels - 1))
    curves = kc.SurvivalCurves(np.linspace(0, 8, n_knots), survival)
    y = kc.Outcome(rng.integers(0, n_times, n) * 8 / (n_times - 1), rng.random(n) < 0.7)
    assume(every_pair(curves, y)[1].any())
    # Low thresholds send these few rows down the paths that large cohorts take.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_FEW_PAIRS", few_pairs)
        patch.setattr(module, "_PAIRS_PER_SORTED_ROW", 1)
        assert_equals_brute_force(curves, y)


def test_equals_scikit_survival_under_proportional_hazards(weibull):
    _, y = weibull(800, whole_days=True)
    risk = np.round(-np.log(y.time) + np.random.default_rng(0).normal(size=len(y)), 1)
    times = np.linspace(0, 80, 9)
    curves = kc.SurvivalCurves(times, np.exp(-np.outer(np.exp(risk), times) / 10))
    assert concordance(curves, y) == pytest.approx(
        concordance_index_censored(y.event, y.time, risk)[0], abs=1e-12
    )


def test_forecasts_equal_up_to_rounding_tie(weibull):
    curves, y = weibull(3000)
    # Rounding errors that happen to follow the outcome would otherwise score 1.
    rounding = 1 + 1e-15 * y.time[:, None]
    assert concordance(kc.SurvivalCurves(curves.times, curves.survival[0] * rounding), y) == 0.5


def test_tiny_survival_still_ranks():
    curves = kc.SurvivalCurves(np.array([0.0, 1, 2]), np.array([[1, 1e-40, 0], [1, 1e-30, 0]]))
    assert concordance(curves, kc.Outcome([1, 2], [1, 0])) == 1


def test_events_past_the_curves_count_as_censored_at_their_end():
    curves = kc.SurvivalCurves(np.array([0.0, 2]), np.array([[1, 0.2], [1, 0.9], [1, 0.5]]))
    assert concordance(curves, kc.Outcome([1, 5, 9], [1, 1, 1])) == 1


def test_rows_are_only_ranked_within_their_fold(weibull):
    curves, y = weibull(400)
    folds = np.arange(400) % 3
    credit, comparable = every_pair(curves, y)
    together = folds[:, None] == folds
    assert estimate_concordance(curves, y, folds).values[0] == pytest.approx(
        credit[together].sum() / comparable[together].sum()
    )


@pytest.mark.parametrize(("time", "event"), [([1, 2], [0, 0]), ([1, 2], [0, 1]), ([2, 2], [1, 1])])
def test_no_comparable_pair_is_not_computable(weibull, time, event):
    with pytest.raises(NotComputable, match="no pair"):
        concordance(weibull(2)[0], kc.Outcome(time, event))


def test_curves_that_cannot_be_scored_are_refused(weibull):
    curves, y = weibull(20)
    with pytest.raises(OutcomeError, match="20 curves and 5 outcomes"):
        concordance(curves, y[:5])
    with pytest.raises(NotComputable, match="already survived"):
        concordance(curves.given(3), y)
    with pytest.raises(NotComputable, match="blank"):
        concordance(kc.SurvivalCurves(curves.times, curves.survival * np.nan), y)
    with pytest.raises(NotComputable, match="no rows"):
        concordance(curves[:0], y[:0])
