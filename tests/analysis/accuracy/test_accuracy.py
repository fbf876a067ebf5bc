import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernet_core as kc
from kernet_core.analysis.accuracy import comparison as accuracy
from kernet_core.analysis.accuracy import peers
from kernet_core.analysis.accuracy.comparison import compare, evaluate
from kernet_core.analysis.accuracy.peers import fit_baselines
from kernet_core.errors import Cancelled, OutcomeError, SettingError
from kernet_core.models.baselines import Cox, NoFeatures
from kernet_core.survival.metrics.auc import mean_auc
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.metrics.calibration import d_calibration
from kernet_core.survival.metrics.concordance import concordance

TIMES = np.linspace(0, 2, 12)


def forecast(log_hazard):
    return kc.SurvivalCurves(TIMES, np.exp(-np.outer(np.exp(log_hazard), TIMES)))


def cohort(n, seed=0):
    """The true log hazard, a noisy reading of it, and the outcome."""
    rng = np.random.default_rng(seed)
    true = rng.normal(0, 0.8, n)
    lifetime, leaves = rng.exponential(np.exp(-true)), rng.uniform(0, 3, n).clip(0, 1.5)
    y = kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)
    return true, true + rng.normal(0, 0.8, n), y


def widths(table):
    return (table["upper"] - table["lower"]).dropna().to_numpy()


@pytest.fixture(scope="module")
def split(clinic):
    X, y = clinic
    return X[:600], y[:600], X[600:], y[600:]


def test_tables_hold_the_metrics_and_their_paired_differences():
    true, noisy, y = cohort(500)
    forecasts = {"True": forecast(true), "Noisy": forecast(noisy)}
    result = evaluate(forecasts, y)
    scores = result.scores.set_index(["model", "measure"])["estimate"]
    for name, curves in forecasts.items():
        assert scores[name].to_dict() == pytest.approx(
            {
                "Concordance": concordance(curves, y),
                "Integrated Brier score": integrated_brier(curves, y),
                "Mean AUC": mean_auc(curves, y),
                "D-calibration p": d_calibration(curves, y).p_value,
            }
        )
    gaps = (scores["True"] - scores["Noisy"])[:3]
    assert result.differences["difference"].tolist() == pytest.approx(gaps.tolist())
    assert (result.n_rows, result.n_events, result.notes) == (500, y.n_events, ())
    for table, value in [
        (result.brier, "estimate"),
        (result.auc, "estimate"),
        (result.d_calibration, "share"),
        (result.calibration(result.follow_up / 2), "observed"),
    ]:
        assert table["model"].unique().tolist() == ["True", "Noisy"]
        assert table[value].between(table["lower"], table["upper"]).all()
    assert (result.capture(0.5)["captured"] > [0.05, 0.1, 0.2]).all()


def test_a_model_differs_from_itself_by_exactly_nothing():
    true, _, y = cohort(200)
    result = evaluate({"A": forecast(true), "B": forecast(true)}, y)
    assert (result.differences[["difference", "lower", "upper"]] == 0).all(axis=None)


def test_interval_widths_match_the_spread_over_fresh_cohorts():
    found = []
    for seed in range(60):
        true, noisy, y = cohort(200, seed)
        result = evaluate({"True": forecast(true), "Noisy": forecast(noisy)}, y, seed=seed)
        tables = (result.scores[:3], result.differences.rename(columns={"difference": "estimate"}))
        found.append(pd.concat(tables)[["estimate", "lower", "upper"]])
    estimate, lower, upper = np.transpose(found)
    assert (upper - lower).mean(axis=1) / 3.92 == pytest.approx(estimate.std(axis=1), rel=0.25)


def test_repeating_each_person_does_not_narrow_the_intervals():
    true, _, y = cohort(1000)
    rows = np.tile(np.arange(1000), 4)
    once = widths(evaluate({"A": forecast(true)}, y).scores)
    repeated = {"A": forecast(true[rows])}, y[rows]
    assert widths(evaluate(*repeated, people=rows).scores) == pytest.approx(once, rel=0.15)
    assert widths(evaluate(*repeated).scores) == pytest.approx(once / 2, rel=0.15)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1, max_size=25))
def test_any_rows_give_a_number_or_a_reason(rows):
    y = kc.Outcome(*zip(*rows, strict=True))
    risk = np.linspace(-1, 1, len(y))
    result = evaluate({"A": forecast(risk), "B": forecast(-risk)}, y)
    blank = result.scores["estimate"].isna()
    assert (blank == (result.scores["note"] != "")).all()
    assert result.scores["estimate"][~blank].between(0, 1).all()
    assert len(result.differences) == 3 and "under 100 events" in result.notes[0]


def test_few_events_get_no_intervals_and_no_claim():
    true, _, y = cohort(12)
    result = evaluate({"A": forecast(true)}, y)
    assert result.scores["estimate"].notna().all() and result.scores["lower"].isna().all()
    assert "too little evidence" in result.verdict


def test_all_models_are_scored_to_the_shortest_follow_up():
    true, _, y = cohort(600)
    curves = forecast(true)
    result = evaluate({"A": curves, "B": kc.SurvivalCurves(TIMES[:4], curves.survival[:, :4])}, y)
    assert result.differences["difference"].tolist() == pytest.approx([0, 0, 0])
    assert result.brier["time"].max() <= result.follow_up == TIMES[3]
    assert "count as censored" in result.notes[0]


def test_bad_inputs_are_refused():
    true, _, y = cohort(30)
    with pytest.raises(SettingError, match="no forecasts"):
        evaluate({}, y)
    with pytest.raises(OutcomeError, match="29 curves and 30 outcomes"):
        evaluate({"A": forecast(true), "B": forecast(true[1:])}, y)


def test_compare_puts_the_kernet_first_then_baselines_then_others(kernet, split):
    reports = []
    others = {"Age alone": Cox().fit(split[0][["age"]], split[1])}
    result = compare(kernet, *split, others=others, progress=reports.append)
    assert list(result.forecasts) == ["Kernet", "No features", "Cox", "XGBoost", "Age alone"]
    assert result.scores["estimate"][0] == pytest.approx(kernet.score(*split[2:]))
    assert "beats ignoring the features" in result.verdict
    fractions = [report.fraction for report in reports]
    assert (np.diff(fractions) > -1e-12).all() and fractions[-1] == pytest.approx(1)


def test_baselines_fitted_apart_give_the_same_result(split):
    model = Cox().fit(*split[:2])
    apart = compare(model, None, None, *split[2:], baselines=fit_baselines(*split[:2]))
    pd.testing.assert_frame_equal(apart.scores, compare(model, *split).scores)


def test_samples_are_stated_and_seeded(split, monkeypatch):
    monkeypatch.setattr(accuracy, "SCORED_ROWS", 250)
    monkeypatch.setattr(peers, "BASELINE_ROWS", 400)
    model = Cox().fit(*split[:2])
    first, again, other = (compare(model, *split, seed=seed) for seed in (0, 0, 1))
    assert first.n_rows == 250
    assert "400 of the 600 training rows" in first.notes[0] and "250 of the 300" in first.notes[1]
    assert first.scores.equals(again.scores) and not first.scores.equals(other.scores)


def test_a_baseline_that_fails_becomes_a_note(split):
    X, y = split[0], kc.Outcome(split[1].time, np.arange(600) < 3)
    result = compare(NoFeatures().fit(X, y), X, y, *split[2:])
    assert list(result.forecasts) == ["Model", "No features", "Cox"]
    assert result.notes[0].startswith("XGBoost is left out")


@pytest.mark.parametrize("after", [0, 0.4, 0.55, 0.8])
def test_compare_can_be_cancelled_at_any_stage(split, after):
    with pytest.raises(Cancelled):
        compare(NoFeatures().fit(*split[:2]), *split, progress=lambda p: p.fraction >= after)


def test_another_model_cannot_take_the_reviewed_ones_name(kernet, split):
    with pytest.raises(SettingError, match="Rename"):
        compare(kernet, *split, others={"Kernet": kernet})


@pytest.mark.parametrize("related", [False, True])
def test_a_note_says_when_censoring_follows_the_risk(related):
    rng, times = np.random.default_rng(0), np.linspace(0, 5, 51)
    rate = np.exp(rng.normal(size=1500))
    lifetime, watched = rng.exponential(1 / rate), rng.exponential(1 / rate**related)
    y = kc.Outcome(np.minimum(lifetime, watched), lifetime <= watched)
    notes = evaluate({"Truth": kc.SurvivalCurves(times, np.exp(-np.outer(rate, times)))}, y).notes
    assert any("different lengths of time" in note for note in notes) == related
