import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sksurv.metrics import brier_score, cumulative_dynamic_auc, integrated_brier_score
from sksurv.util import Surv

import kernet_core as kc
from kernet_core.errors import NotComputable
from kernet_core.survival.metrics.auc import auc_scores, auc_times, estimate_auc, mean_auc
from kernet_core.survival.metrics.bootstrap import Bootstrap
from kernet_core.survival.metrics.brier import (
    BrierLoss,
    brier_scores,
    brier_times,
    estimate_brier,
    integrated_brier,
)
from kernet_core.survival.metrics.censoring import Censoring

TIMES = [5.0, 20.0, 45.0]


def structured(y):
    return Surv.from_arrays(y.event, y.time)


def test_brier_scores_equal_scikit_survival(weibull):
    curves, y = weibull(500)
    _, expected = brier_score(structured(y), structured(y), curves.at(TIMES), TIMES)
    assert brier_scores(curves, y, TIMES) == pytest.approx(expected, abs=1e-12)
    assert estimate_brier(curves, y, TIMES).values == pytest.approx(expected, abs=1e-12)


def test_integrated_brier_is_near_scikit_survivals_trapezoid(weibull):
    curves, y = weibull(1500)
    times = np.linspace(y.time[y.event].min(), np.quantile(y.time, 0.9), 100)
    expected = integrated_brier_score(structured(y), structured(y), curves.at(times), times)
    assert integrated_brier(curves, y) == pytest.approx(expected, rel=0.01)


def test_auc_and_its_mean_equal_scikit_survival(weibull):
    curves, y = weibull(500)
    times, _ = auc_times(y, curves.follow_up)
    expected, mean = cumulative_dynamic_auc(
        structured(y), structured(y), 1 - curves.at(times), times, tied_tol=0
    )
    assert auc_scores(curves, y, times) == pytest.approx(expected, abs=1e-12)
    assert mean_auc(curves, y) == pytest.approx(mean, abs=1e-12)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=30))
def test_weights_reproduce_kaplan_meier_despite_ties(rows):
    y = kc.Outcome(*zip(*rows, strict=True))
    censoring, curve = Censoring(y), kc.kaplan_meier(y)
    assert censoring.weights(-1) == pytest.approx(np.ones(len(y)))
    for time in curve.time[:-1]:
        weights = censoring.weights(time)
        assert weights.mean() == pytest.approx(1)
        assert np.mean(weights * (y.time > time)) == pytest.approx(curve.at(time))


def test_one_forecast_for_all_scores_what_theory_says(weibull):
    curves, y = weibull(300, whole_days=True)
    same = curves[np.zeros(300, dtype=int)]
    forecast, observed = same.at(TIMES)[0], kc.kaplan_meier(y).at(TIMES)
    expected = observed * (1 - observed) + (forecast - observed) ** 2
    assert brier_scores(same, y, TIMES) == pytest.approx(expected)
    assert auc_scores(same, y, TIMES) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("estimate", "score"), [(estimate_brier, brier_scores), (estimate_auc, auc_scores)]
)
def test_influence_is_the_effect_of_one_more_copy(weibull, influence_by_copying, estimate, score):
    curves, y = weibull(60, whole_days=True)
    influence = estimate(curves, y, TIMES).influence
    for row in range(0, 60, 4):
        slow = influence_by_copying(lambda *rows: score(*rows, TIMES), curves, y, row)
        assert influence[:, row] == pytest.approx(slow, rel=0.02, abs=1e-5)


def test_intervals_match_a_bootstrap_that_rescores_resampled_rows(weibull):
    curves, y = weibull(400, whole_days=True)
    rng = np.random.default_rng(0)
    resamples = rng.integers(0, 400, (500, 400))
    slow = [brier_scores(curves[rows], y[rows], TIMES) for rows in resamples]
    quick = Bootstrap(np.arange(400), rng).interval(estimate_brier(curves, y, TIMES))
    assert quick == pytest.approx(np.quantile(slow, [0.025, 0.975], axis=0), abs=0.005)


def test_row_losses_average_to_the_integrated_score(weibull):
    curves, y = weibull(200, whole_days=True)
    losses = BrierLoss(Censoring(y), np.arange(200), curves.follow_up)(curves)
    assert losses.mean() == pytest.approx(integrated_brier(curves, y))


def test_times_are_observed_ones_inside_both_follow_ups():
    y = kc.Outcome([1, 1, 2, 3, 3, 4, 5, 5, 5, 5], [0, 1, 1, 1, 0, 1, 1, 0, 0, 0])
    assert brier_times(y, follow_up=9)[0].tolist() == [1, 2, 3, 4]
    assert brier_times(y, follow_up=2.5)[0].tolist() == [1, 2]
    assert auc_times(y, follow_up=2.5)[0].max() <= 2


@pytest.mark.parametrize("score", [brier_scores, auc_scores])
@pytest.mark.parametrize("time", [-1, np.nan, 90, 200])
def test_a_time_outside_follow_up_is_not_computable(weibull, score, time):
    with pytest.raises(NotComputable, match=r"follow-up \(80\)"):
        score(weibull(3)[0], kc.Outcome([1, 50, 100], [1, 1, 0]), [time])


@pytest.mark.parametrize("score", [integrated_brier, mean_auc])
@pytest.mark.parametrize(
    ("time", "event", "reason"),
    [
        ([1, 2], [0, 0], "no events"),
        ([1, 2], [0, 1], "longer than the first event"),
        ([90, 95], [1, 0], "after the end of the model's follow-up"),
    ],
)
def test_rows_without_a_usable_time_give_the_reason(weibull, score, time, event, reason):
    with pytest.raises(NotComputable, match=reason):
        score(weibull(2)[0], kc.Outcome(time, event))
