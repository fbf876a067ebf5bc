import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.analysis.accuracy import evaluate
from kernet_core.charts.accuracy import calibration_plot, decision_plot
from kernet_core.charts.accuracy_tables import blank_reasons, signed_text, standard_table
from kernet_core.errors import NotComputable, SettingError

TIMES = np.linspace(0, 6, 61)


def exponential(rate):
    return kc.SurvivalCurves(TIMES, np.exp(-np.outer(rate, TIMES)))


def cohort(n, seed=0, uneven=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "site": rng.choice(["north", "south"], n)})
    rate = 0.2 * np.exp(0.8 * X["x"].to_numpy())
    lifetime, leaves = rng.exponential([1 / rate, 6 * np.exp(-uneven * X["x"])])
    return X, rate, kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)


def figures(table, model, horizon=3):
    return table.query("model == @model and horizon == @horizon").set_index("measure").iloc[:, 2]


@pytest.fixture(scope="module")
def result():
    X, rate, y = cohort(700)
    risk = exponential(rate).risk([3])[:, 0]
    X = X.assign(
        same=risk,
        low=risk / 1.3,
        survival=1 - risk,
        points=-10 * X["x"],
        patchy=pd.Series(risk).mask(X.index < 100),
        constant=1,
    )
    return evaluate({"Kernet": exponential(rate)}, y, at=[1, 3], X=X)


def test_risks_that_are_23_percent_too_low_are_called_miscalibrated():
    _, rate, y = cohort(700)
    true = exponential(rate)
    factor = evaluate({"A": true}, y, at=[3]).table["Observed / expected"].iloc[0] / 1.23
    low = evaluate({"A": kc.SurvivalCurves(TIMES, 1 - true.risk(TIMES) * factor)}, y, at=[3])
    assert "miscalibrated: too low by time 3 (observed over expected 1.23)" in low.verdict
    assert low.miscalibrated == ["A"]


@pytest.mark.parametrize(("power", "words"), [(2, "too extreme"), (0.4, "too close together")])
def test_a_wrong_spread_is_named(power, words):
    _, rate, y = cohort(700)
    assert words in evaluate({"A": exponential(0.2 * (rate / 0.2) ** power)}, y, at=[3]).verdict


def test_true_risks_are_seldom_called_miscalibrated():
    runs = (cohort(250, seed) for seed in range(30))
    calls = [evaluate({"A": exponential(r)}, y, at=[1, 3]).miscalibrated for _, r, y in runs]
    assert np.mean([bool(call) for call in calls]) <= 0.07


def test_true_curves_that_cross_are_not_failed_by_coxs_slope():
    rng = np.random.default_rng(0)
    scale, shape = np.array([[4.6, 4.0], [0.4, 6.0]])[:, rng.integers(0, 2, 3000)]
    scale = scale * rng.lognormal(0, 0.05, 3000)
    y = kc.Outcome(scale * rng.weibull(shape), np.ones(3000)).censored_at(6)
    curves = kc.SurvivalCurves(TIMES, np.exp(-((TIMES / scale[:, None]) ** shape[:, None])))
    found = evaluate({"A": curves}, y, at=[5])
    assert found.standard.set_index("measure").loc["Calibration slope", "upper"] < 0.8
    assert not found.miscalibrated


def test_where_censoring_follows_the_features_the_true_model_gets_the_best_brier_score():
    X, rate, y = cohort(6000, uneven=1.2)
    forecasts = {f"power {p}": exponential(0.2 * (rate / 0.2) ** p) for p in (1, 0.8, 1.25)}
    blind = evaluate(forecasts, y, censoring=exponential(np.ones(6000)), at=[3])
    for found, best in ((evaluate(forecasts, y, X=X, at=[3]), "power 1"), (blind, "power 1.25")):
        scores = found.scores.query("measure == 'Integrated Brier score'").set_index("model")
        assert scores["estimate"].idxmin() == best
        assert ("power 1" in found.miscalibrated) == (found is blind)


def test_a_column_of_the_same_risks_gets_the_same_scores_at_its_own_horizon(result):
    found = result.beside("same", "survival")
    for column in found.compared:
        expected = figures(found.standard, "Kernet").to_numpy()
        assert figures(found.standard, column).to_numpy() == pytest.approx(expected)
        assert figures(found.standard_differences, column).abs().max() < 1e-9
        assert figures(found.standard, column, 1).notna().tolist() == [True] * 3 + [False] * 5
    assert "'same' is taken to be the risk by time 3." in found.notes
    assert "'survival' is taken to be the chance of no event by time 3." in found.notes
    assert "By time 3, Kernet cannot be told apart from 'same'." in found.verdict


def test_a_compared_risk_has_its_own_verdict_on_calibration(result):
    found = result.at([3]).beside("low")
    assert found.miscalibrated == ["low"]
    assert "The risks in 'low' are miscalibrated: too low" in found.verdict


def test_a_protective_score_is_not_beaten_for_pointing_the_other_way(result):
    found = result.beside("points")
    assert figures(found.standard_differences, "points")["AUC"] == pytest.approx(0, abs=1e-9)
    assert np.isnan(figures(found.standard, "points")["Observed / expected"])
    assert "lower for a higher risk" in found.notes[-1]


def test_blanks_in_a_compared_column_leave_those_rows_out_for_every_model(result):
    found = result.beside("patchy")
    assert (result.n_rows, found.n_rows) == (700, 600)
    assert figures(found.standard_differences, "patchy").abs().max() < 1e-9
    assert "All scores leave out 100 rows with nothing to compare." in found.notes


def test_a_subgroups_scores_are_those_of_its_rows_alone(result):
    X, rate, y = cohort(700)
    north = np.flatnonzero(X["site"] == "north")
    alone = evaluate({"Kernet": exponential(rate[north])}, y[north], at=[1, 3])
    found = result.by("site").subgroups.query("subgroup == 'north'")
    assert found["estimate"].tolist() == pytest.approx(alone.standard["estimate"].tolist())
    assert (found["rows"].iloc[0], found["events"].iloc[0]) == (len(north), y[north].n_events)
    assert result.by("x").subgroups["subgroup"].nunique() == 5


def test_bad_choices_are_named(result):
    for choose, words in [
        (lambda: result.beside("site").standard, "'site' holds"),
        (lambda: result.beside("sme").standard, "same"),
        (lambda: result.beside("Kernet").standard, "names a model"),
        (lambda: result.by("constant").subgroups, "makes no subgroups"),
        (lambda: result.at([0]), "above 0"),
        (lambda: result.for_cause(2), "no cause '2'"),
        (lambda: result.decision_curve(3, [1]), "under 1"),
    ]:
        with pytest.raises(SettingError, match=words):
            choose()


def test_a_horizon_past_the_follow_up_is_blank_and_says_why(result):
    found = result.at([3, 50])
    assert found.table.loc[50].isna().all(axis=None) and found.table.loc[3].notna().all(axis=None)
    assert blank_reasons(found)[0].startswith("At time 50: Scores need times within")
    assert standard_table(found)["Horizon"].tolist() == ["Time 3", "Time 50"]
    with pytest.raises(NotComputable, match="from 0 to 6"):
        calibration_plot(found, 50)


def test_true_risks_lie_in_the_smooth_band_and_beat_both_blanket_policies(result):
    curve = calibration_plot(result, 3).tables["band"]
    assert curve["predicted"].between(curve["lower"], curve["upper"]).mean() > 0.9
    tables = decision_plot(result, 3).tables
    ours = tables["models"].set_index("threshold")["net_benefit"]
    blanket = tables["policies"].groupby("threshold")["net_benefit"].max()
    assert (ours > blanket)[0.35:0.7].all()


def test_each_cause_is_scored_as_if_it_were_the_named_one():
    X, rate, y = cohort(900)
    status = np.where(y.event, 1 + (X["site"] == "north"), 0)
    share = np.where(X["site"] == "north", 0.1, 0.9)[:, None]
    risk = exponential(rate).risk(TIMES)

    def scored(first, second, shares):
        curves = kc.SurvivalCurves(TIMES, 1 - risk, None, risk * shares, (first, second))
        return evaluate({"A": curves}, kc.Outcome.from_status(y.time, status, first, [second]))

    second = scored("1", "2", [share, 1 - share]).other_causes["2"]
    named = scored("2", "1", [1 - share, share])
    assert second.n_events == (status == 2).sum()
    pd.testing.assert_frame_equal(second.standard, named.standard)
    pd.testing.assert_frame_equal(second.scores, named.scores)


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.0002, "−0.0002"), (0.00004, "+0.00004"), (0.0123, "+0.012"), (-1e-17, "0.000")],
)
def test_a_small_difference_keeps_its_sign(value, text):
    assert signed_text(value) == text
