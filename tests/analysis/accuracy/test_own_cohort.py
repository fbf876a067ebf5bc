"""A cross-fitted kernet on the cohort that it came from."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

import kernet_core as kc
from kernet_core.analysis.accuracy import evaluate
from kernet_core.analysis.accuracy.hazard_ratios import hazard_ratios
from kernet_core.analysis.accuracy.review import score_fit
from kernet_core.analysis.importance import fit_importance
from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.models.baselines import Cox


@pytest.fixture(scope="module")
def accuracy(fit):
    return score_fit(fit, [200])


def test_every_model_is_scored_on_the_folds_that_test_the_groups(fit, accuracy):
    rows = fit.design.rows
    assert accuracy.n_rows == len(rows) and np.array_equal(accuracy.folds, fit.held_out.fold_of)
    fold = fit.folds[1]
    training, tested = rows[fold.training], rows.frame.iloc[fold.tested]
    for name, model in {"Kernet": fold.model, "Cox": Cox().fit(training.frame, training.y)}.items():
        expected = model.predict_survival(tested).risk([200])
        found = accuracy.forecasts[name][fold.tested].risk([200])
        assert found == pytest.approx(expected, abs=1e-6 if name == "Kernet" else 0.01)


def test_validating_on_the_training_file_says_that_it_tests_nothing_new(
    study, accuracy, clinic_file
):
    found = study.validate(clinic_file, at=200).accuracy
    assert found.verdict.startswith("The model learned from every row of this file")
    assert found.table.iloc[0].tolist() == pytest.approx(accuracy.table.iloc[0].tolist())


def test_importance_counts_its_rows_and_gives_noise_no_credit(fit):
    table = fit_importance(fit)
    assert table.attrs["rows"] == 900
    assert table["feature"][table["lower"] > 0].sort_values().tolist() == ["age", "stage"]


def test_hazard_ratios_are_near_lifelines_in_the_columns_own_units(fit, clinic):
    X, y = clinic
    table = pd.get_dummies(X[["age", "stage"]], drop_first=True).assign(time=y.time, event=y.event)
    logs = CoxPHFitter().fit(table, "time", "event").params_.to_dict() | {"stage_I": 0}
    found = hazard_ratios(fit).set_index("feature")
    for row in found.loc["stage"].itertuples():
        expected = np.exp(logs[f"stage_{row.value}"] - logs[f"stage_{row.against}"])
        assert row.hazard_ratio == pytest.approx(expected, rel=0.05)
    for row in found.loc["age"].itertuples():
        assert row.lower < np.exp(logs["age"] * (float(row.value) - float(row.against))) < row.upper
    assert (found["proportional_p"] > 0.01).all() and "(blank)" in found["value"].tolist()


def test_an_effect_that_changes_over_time_fails_the_proportional_hazards_test():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"arm": rng.choice(["a", "b"], 300), "age": rng.normal(size=300)})
    lifetime = rng.weibull(np.where(table["arm"] == "a", 0.8, 2.5)) * np.exp(-table["age"] / 4)
    table = table.assign(time=lifetime.clip(0, 2), died=lifetime < 2)
    found = hazard_ratios(kc.study(table, time="time", event="died", hold_out=0.25).fit)
    assert found.set_index("feature").loc["arm", "proportional_p"] < 0.001


def test_a_history_is_scored_row_by_row_with_intervals_that_allow_for_the_person():
    table = subscriber_snapshots(400, seed=0).table().drop(columns=["signup_date", "snapshot_date"])
    outcome = {"time": "tenure_end", "entry": "tenure_start", "event": "cancelled"}
    study = kc.study(table, **outcome, event_value="yes", id="customer_id", repeats="history")
    found = score_fit(study.fit, [6])
    assert found.n_rows == len(study.design.rows) and found.y.n_people <= 400
    assert "people, and the intervals allow for that" in " ".join(found.notes)
    apart = evaluate(
        {"Kernet": found.forecasts["Kernet"]}, kc.Outcome(found.y.time, found.y.event), at=[6]
    )
    ours, naive = (
        each.standard.set_index("measure").loc[["Brier score"]] for each in (found, apart)
    )
    assert (ours["upper"] - ours["lower"]).iloc[0] > 1.4 * (naive["upper"] - naive["lower"]).iloc[0]
