from dataclasses import replace

import numpy as np
import pytest
from lifelines import KaplanMeierFitter

import kernet_core as kc
from kernet_core.analysis.accuracy.review import score_fit
from kernet_core.analysis.accuracy.validation import validate
from kernet_core.analysis.design import Design
from kernet_core.analysis.groups import populations
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.training import Fit
from kernet_core.data.examples.simulate import subscribers
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.errors import FeatureError, NotComputable, OutcomeError
from kernet_core.storage.model_file import to_bytes

FEATURES = ["plan", "auto_renew", "monthly_price", "first_week_hours"]
OUTCOME = OutcomeDefinition(("days",), "left", ("1",), id="customer", unit="days")


def customers(n, seed):
    simulated = subscribers(n, seed)
    y = simulated.outcome
    ids = np.arange(n) // 2
    return simulated.features[FEATURES].assign(days=y.time, left=y.event.astype(int), customer=ids)


def validated(model, frame, definition=None):
    return validate(model, Table.from_frame("file", frame), definition)


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    cohort = build_cohort(Table.from_frame("file", customers(800, 0)), OUTCOME)
    design = Design(cohort, Selection(FEATURES, {}), seed=3, hold_out=0.25)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNET_CACHE", str(tmp_path_factory.mktemp("cache")))
        return Fit.train(design, kc.SurvivalKernet(random_state=0))


@pytest.fixture(scope="module")
def new():
    return customers(1000, 1).drop(columns="customer")


def test_a_frozen_model_is_scored_on_every_new_row(fit, new):
    before = to_bytes(fit.model)
    found = validated(fit.model, new)
    assert (found.rows.unseen, found.accuracy.n_rows) == (True, 1000)
    concordance = found.accuracy.scores["estimate"][0]
    assert concordance == pytest.approx(fit.model.score(new, kc.Outcome(new.days, new.left)))
    assert not found.drift["notable"].any()
    assert to_bytes(fit.model) == before


def test_the_groups_curves_are_kaplan_meier_on_the_new_rows(fit, new):
    groups = kc.superclusters(fit.model, 3)
    findings = Findings(validated(groups.model, new).rows, groups.sets)
    for curve, (_, rows) in zip(findings.curves, new.groupby(groups.assign(new)), strict=True):
        oracle = KaplanMeierFitter().fit(rows["days"], rows["left"])
        assert curve.at([30, 200]) == pytest.approx(oracle.predict([30, 200]).to_numpy())
    assert findings.replication.replicates


def test_capture_under_censoring_equals_brute_force(fit, new):
    horizon, risk = 180, 1 - fit.model.predict_survival(new).at([180])[:, 0]
    assert ((new["days"] < horizon) & (new["left"] == 0)).sum() > 50
    # Tied forecasts are shared out evenly among the places that they cover.
    above, level = (risk[:, None] < risk).sum(axis=1), (risk[:, None] == risk).sum(axis=1)
    events = []
    for first, last in ((0, 50), (50, 100), (100, 200), (200, 1000)):
        weight = (np.minimum(above + level, last) - np.maximum(above, first)).clip(0) / level
        survival = 1.0
        for day in range(horizon + 1):
            if lost := weight[(new["days"] == day) & (new["left"] == 1)].sum():
                survival *= 1 - lost / weight[new["days"] >= day].sum()
        events.append((last - first) * (1 - survival))
    capture = validated(fit.model, new).accuracy.capture(horizon)
    assert capture["top"].tolist() == [0.05, 0.1, 0.2]
    assert capture["captured"].tolist() == pytest.approx(np.cumsum(events)[:3] / sum(events))


def test_the_training_file_is_scored_on_its_held_out_rows(fit):
    found = validated(fit.model, customers(800, 0))
    np.testing.assert_array_equal(found.rows.y.time, fit.held_out.y.time)
    assert "only its held-out rows" in found.accuracy.verdict


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.sort_values("days"),
        lambda frame: frame.assign(days=frame["days"] + 30 * (1 - frame["left"])),
        lambda frame: frame.drop(columns="customer"),
        lambda frame: frame[:120],
        lambda frame: frame.merge(customers(200, 2), how="outer"),
    ],
    ids=["sorted", "a month later", "without the IDs that made the split", "shrunk", "grown"],
)
def test_training_rows_never_pass_for_unseen_ones(fit, change):
    found = validated(fit.model, change(customers(800, 0)))
    assert "flatter" in found.accuracy.verdict
    assert not Findings(found.rows, kc.superclusters(fit.model).sets).replication.replicates


def test_a_much_larger_file_is_not_taken_for_the_training_file(fit, monkeypatch):
    monkeypatch.setattr(populations, "MAX_FORECAST_ROWS", 300)
    found = validated(fit.model, customers(60_000, 2).drop(columns="customer"))
    assert found.rows.unseen
    assert "a random sample of 300 of the 60,000 rows" in " ".join(found.accuracy.notes)


def test_times_in_another_unit_are_refused(fit, new):
    with pytest.raises(OutcomeError, match="counts time in days, and this outcome in months"):
        validated(fit.model, new, replace(OUTCOME, unit="months"))
    assert validated(fit.model, new[:100], replace(OUTCOME, unit="Day")).rows.unseen


def test_what_is_missing_is_named(fit, new, kernet):
    with pytest.raises(FeatureError, match="'plan'"):
        validated(fit.model, new.drop(columns="plan"))
    with pytest.raises(OutcomeError, match="'left'"):
        validated(fit.model, new.drop(columns="left"))
    with pytest.raises(OutcomeError, match="which columns hold the outcome"):
        validated(kernet, new)


def test_a_study_is_scored_on_its_held_out_rows_if_it_has_any(fit):
    accuracy = score_fit(fit)
    np.testing.assert_array_equal(accuracy.y.time, fit.held_out.y.time)
    assert accuracy.folds is None
    with pytest.raises(NotComputable):
        score_fit(Fit(fit.model))
