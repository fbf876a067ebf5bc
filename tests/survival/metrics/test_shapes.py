"""Late entry, counts, causes and uneven censoring, against brute force and known truth."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.errors import NotComputable
from kernet_core.survival.metrics.auc import auc_at, auc_scores, mean_auc
from kernet_core.survival.metrics.brier import (
    brier_at,
    brier_scores,
    integrated_brier,
    scaled_brier,
)
from kernet_core.survival.metrics.calibration import calibration_at, capture_at, d_calibration
from kernet_core.survival.metrics.censoring import Censoring
from kernet_core.survival.metrics.concordance import concordance
from kernet_core.survival.metrics.decision import net_benefit
from kernet_core.survival.metrics.estimate import since_entry
from kernet_core.survival.metrics.ranking import harrell_concordance, uno_concordance
from kernet_core.survival.metrics.recalibration import log_observed_over_expected, recalibrate

TIMES = np.linspace(0, 8, 81)


def exponential(*rates):
    total = sum(rates)
    survival = np.exp(-np.outer(total, TIMES))
    if len(rates) == 1:
        return kc.SurvivalCurves(TIMES, survival)
    incidence = np.array([(rate / total)[:, None] * (1 - survival) for rate in rates])
    return kc.SurvivalCurves(TIMES, survival, None, incidence, ("1", "2"))


def late_cohort(n, window, seed=0):
    """Followed for `window` from a late entry, or else to a time of their own."""
    rng = np.random.default_rng(seed)
    rate, entry = 0.3 * rng.lognormal(0, 0.7, n), rng.uniform(-1, 4, n).clip(0)
    lifetime = rng.exponential(1 / rate)
    leaves = entry + window if window else rng.uniform(0, 8, n)
    seen = entry < np.minimum(lifetime, leaves)
    time, event = np.minimum(lifetime, leaves)[seen], (lifetime <= leaves)[seen]
    return rate[seen], kc.Outcome(time, event, entry[seen])


def small_cohort(seed, n, late):
    rng = np.random.default_rng(seed)
    time = rng.integers(1, 8, n)
    entry = np.floor(time * rng.random(n)) if late else None
    y = kc.Outcome.from_status(time, rng.integers(0, 3, n), 1, [2], entry)
    return exponential(rng.integers(1, 6, n) / 10, rng.integers(1, 3, n) / 10), y


def share(weights, theirs, own):
    tied = np.isclose(theirs, own, rtol=0, atol=1e-12)
    return (weights * np.where(tied, 0.5, theirs < own)).sum() / weights.sum()


@given(st.integers(0, 10**6), st.integers(25, 70), st.booleans(), st.sampled_from([1, 2]))
def test_rankings_equal_a_count_of_every_pair(seed, n, late, cause):
    curves, y = small_cohort(seed, n, late)
    moment, own = y.time[:, None], y.cause == cause
    entered = y.entries < moment
    at_risk = entered & ((y.time > moment) | ((y.time == moment) & ~own))
    risks = curves.risk(y.time, cause).T
    expected = share(own[:, None] * at_risk, risks, np.diag(risks)[:, None])
    assert concordance(curves, y, cause) == pytest.approx(expected)

    fates, risk = Censoring(y).at(5, cause), curves.risk([5], cause)[:, 0]
    if not fates.n_cases:
        return
    cases, weights = (own & (y.time <= 5))[:, None], fates.weights
    pairs = cases * (weights[:, None] * weights) * entered * ~cases.T
    assert auc_at(risk, fates).values[0] == pytest.approx(share(pairs, risk, risk[:, None]))
    rivals = entered & y.ended & ~own & (y.time < moment)
    expected = share(cases * (at_risk | rivals), risk, risk[:, None])
    assert harrell_concordance(risk, fates).values[0] == pytest.approx(expected)


def test_unos_c_finds_the_uncensored_concordance_despite_causes_and_uneven_censoring():
    rng = np.random.default_rng(0)
    rate = 0.3 * rng.lognormal(0, 0.8, 6000)
    first, second, leaves = rng.exponential([1 / rate, np.full(6000, 5), 1 / np.sqrt(rate)])
    time, status = np.minimum(first, second), np.where(first < second, 1, 2)
    whole = kc.Outcome.from_status(time, status, 1, [2])
    seen = kc.Outcome.from_status(np.minimum(time, leaves), status * (time <= leaves), 1, [2])
    truth = harrell_concordance(rate, Censoring(whole).at(2)).values
    found = uno_concordance(rate, Censoring(seen, exponential(np.sqrt(rate) / 9)).at(2))
    assert found.values == pytest.approx(truth, abs=0.008)


@pytest.mark.parametrize(
    "score",
    [
        concordance,
        integrated_brier,
        mean_auc,
        lambda curves, y: d_calibration(curves, y).p_value,
        lambda curves, y: calibration_at(curves, y, 4).to_numpy(),
        lambda curves, y: capture_at(curves, y, 4).to_numpy(),
    ],
)
@pytest.mark.parametrize("late", [False, True])
def test_a_count_gives_what_its_copies_give(score, late):
    curves, y = small_cohort(1, 60, late)
    count = np.arange(60) % 4
    counted = kc.Outcome.from_status(y.time, y.cause, 1, [2], y.entry, count)
    rows = np.arange(60).repeat(count)
    assert score(curves, counted) == pytest.approx(score(curves[rows], y[rows]), nan_ok=True)


@pytest.mark.parametrize("window", [0, 1.5])
def test_under_late_entry_true_forecasts_are_calibrated_and_score_best(window):
    rates, parts = zip(*(late_cohort(6000, window, seed) for seed in range(3)), strict=True)
    columns = ([getattr(part, name) for part in parts] for name in ("time", "event", "entry"))
    rate, y = np.concatenate(rates), kc.Outcome(*map(np.concatenate, columns))
    true, fates = exponential(rate), Censoring(y).at(3)
    risk = since_entry(true, y, np.array([3.0]))[:, 0]
    ratio, slope = log_observed_over_expected(risk, fates), recalibrate(risk, fates).slope
    assert abs(ratio.values) < 3 * ratio.standard_errors(y.people) < 0.15
    assert abs(slope.values - 1) < 3 * slope.standard_errors(y.people) < 0.3
    assert d_calibration(true, y).p_value > 0.01
    groups = calibration_at(true, y, 3)
    assert (abs(groups["predicted"] - groups["observed"]) < groups["upper"] - groups["lower"]).all()
    rivals = [integrated_brier(exponential(rate * factor), y) for factor in (0.8, 1.25)]
    assert integrated_brier(true, y) < min(rivals)


def test_a_late_entry_earns_a_blind_forecast_nothing():
    rate, y = late_cohort(3000, 0)
    blind, fates = exponential(np.full(len(y), np.median(rate))), Censoring(y).at(3)
    assert concordance(blind, y) == 0.5 and auc_scores(blind, y, [3]) == pytest.approx(0.5)
    assert uno_concordance(blind.risk([3])[:, 0], fates).values == pytest.approx(0.5)
    risk = since_entry(blind, y, np.array([3.0]))[:, 0]
    assert scaled_brier(risk, fates).values == pytest.approx(0, abs=0.02)


def test_a_censoring_model_removes_the_bias_that_favours_a_wrong_forecast():
    rng = np.random.default_rng(0)
    rate = 0.4 * rng.lognormal(0, 1, 8000)
    lifetime, leaves = rng.exponential([1 / rate, 1 / np.sqrt(rate)])
    y = kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)
    censoring = Censoring(y, exponential(np.sqrt(rate)))
    uncensored = brier_scores(exponential(rate), kc.Outcome(lifetime, np.ones(8000)), [1.5])
    found = brier_scores(exponential(rate), y, [1.5], censoring=censoring)
    assert found == pytest.approx(uncensored, abs=0.004)
    risk = exponential(rate).risk([1.5])[:, 0]
    aware, blind = (log_observed_over_expected(risk, c.at(1.5)) for c in (censoring, Censoring(y)))
    assert abs(aware.values) < 0.025 < abs(blind.values) / 2


def test_rows_of_a_kind_that_is_never_followed_so_long_are_left_out_with_their_events():
    brief = np.arange(400) < 200
    lifetime = np.tile(np.linspace(0.1, 8, 200), 2)
    leaves = np.where(brief, 2, 7)
    y = kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)
    fates = Censoring(y, exponential(1.0 + brief)).at(4)
    assert fates.n_unfollowed == 200 and not fates.weights[brief].any()
    assert fates.mean(fates.case).values == pytest.approx((lifetime <= 4).mean())


def test_the_last_time_can_be_scored_when_everyone_left_is_censored_then():
    y = kc.Outcome([1, 2, 3, 5, 5, 5], [1, 0, 1, 1, 0, 0])
    fates = Censoring(y).at(5)
    assert fates.mean(fates.case).values == pytest.approx(kc.kaplan_meier(y).risk(5))
    with pytest.raises(NotComputable, match="No row is followed"):
        Censoring(y).at(6)


@pytest.mark.parametrize(
    "estimate",
    [
        brier_at,
        scaled_brier,
        auc_at,
        log_observed_over_expected,
        lambda risk, fates: recalibrate(risk, fates).slope,
        lambda risk, fates: net_benefit(risk, fates, np.array([0.3])),
    ],
)
@pytest.mark.parametrize("late", [False, True])
def test_standard_errors_match_the_spread_over_resamples(estimate, late):
    rate, y = late_cohort(700, 0)
    y = y if late else kc.Outcome(y.time - y.entries, y.event)
    risk = since_entry(exponential(rate), y, np.array([2.5]))[:, 0]
    resamples = np.random.default_rng(0).integers(0, len(y), (100, len(y)))
    spread = np.std([estimate(risk[rows], Censoring(y[rows]).at(2.5)).values for rows in resamples])
    error = estimate(risk, Censoring(y).at(2.5)).standard_errors(y.people)
    assert error == pytest.approx(spread, rel=0.25)
