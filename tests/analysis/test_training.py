"""Cross-fitting, other splits, stability, updates and restoring."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernet_core as kc
from kernet_core.analysis import design as designs
from kernet_core.analysis.groups.stability import stability
from kernet_core.data.examples.simulate import no_signal, planted_groups
from kernet_core.storage.model_file import to_bytes
from kernet_core.workflow.restore import restore

OUTCOME = {"time": "days", "event": "status", "event_value": "dead", "id": "patient_id"}


def study_of(simulated, **options):
    y = simulated.outcome
    return kc.study(simulated.features.assign(t=y.time, e=y.event), time="t", event="e", **options)


def test_the_model_learns_from_every_row_and_each_is_tested_by_a_refit_without_it(fit, clinic):
    rows = fit.held_out
    assert fit.model.counts_.sizes.sum() == 900
    assert_array_equal(rows.y.time, clinic[1].time)
    for number, fold in enumerate(fit.folds):
        assert sorted([*fold.training, *fold.tested]) == list(range(900))
        assert fold.model.counts_.sizes.sum() == len(fold.training)
        assert_array_equal(np.flatnonzero(rows.fold_of == number), fold.tested)
        own = fold.model.predict_survival(clinic[0].iloc[fold.tested])
        assert_allclose(rows.forecasts[fold.tested].at([50, 365]), own.at([50, 365]))


def test_refits_place_most_rows_in_the_models_own_group(study, clinic):
    labels = study.fit.held_out.labels(study.groups.sets)
    assert np.mean(labels == study.groups.assign(clinic[0])) > 0.85


def test_a_continuums_default_groups_recur_and_are_called_bands(study):
    found = study.fit.stability(study.groups)
    assert len(found.agreement) == 5
    assert found.recurs
    assert "are bands of it" in found.sentence


def test_groups_that_do_not_come_back_are_named(study):
    groups = kc.superclusters(study.model, 12, "complete")
    found = stability(study.fit.refits, groups)
    weakest = found.groups.loc[found.groups["overlap"].idxmin(), "group"]
    assert not found.recurs
    assert f"{weakest} " in found.sentence


def test_planted_groups_are_not_called_a_continuum():
    study = study_of(planted_groups(3000, seed=11))
    found = study.fit.stability(study.groups)
    assert (study.groups.n_groups, found.recurs, found.shape) == (4, True, "")


def test_cross_fitted_curves_of_noise_do_not_spread():
    studies = [study_of(no_signal(200, seed), groups=3) for seed in range(4)]
    assert not any(study.findings.replication.replicates for study in studies)


def test_a_large_cohort_gets_one_refit_that_keeps_people_apart(fit, monkeypatch):
    monkeypatch.setattr(designs, "CROSS_FIT_PEOPLE", 100)
    ((learned, tested),) = replace(fit.design).refit_rows
    assert not {*learned} & {*tested}
    assert len(learned) + len(tested) == 900
    assert len(tested) == 225


@pytest.mark.parametrize(
    ("options", "held"), [({"hold_out": 0.3}, 120), ({"split": "site=b"}, 100)]
)
def test_held_out_rows_take_no_part_in_the_fit(clinic_file, options, held):
    table = pd.read_csv(clinic_file)[:400].assign(site=["a", "a", "a", "b"] * 100)
    study = kc.study(table, **OUTCOME, **options)
    tested = study.fit.held_out.positions
    assert (len(tested), study.model.counts_.sizes.sum()) == (held, 400 - held)
    assert not any({*refit.training} & {*tested} for refit in study.fit.refits)
    if "split" in options:
        assert set(table["site"][tested]) == {"b"}
        assert "site" not in study.model.feature_names_in_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": 25}, "between 0 and 1"),
        ({"split": "sex"}, "COL=VALUE"),
        ({"split": "sex=other"}, "never holds 'other'"),
        ({"split": "status=dead"}, "no event to learn from"),
        ({"split": "sex=male", "hold_out": 0.2}, "not both"),
    ],
)
def test_a_split_that_cannot_be_made_is_named(clinic_file, options, message):
    with pytest.raises(kc.KernetError, match=message):
        kc.study(clinic_file, **OUTCOME, **options)


def test_an_update_keeps_the_outcome_the_features_the_names_and_most_members(study, clinic_file):
    earlier = kc.superclusters(study.model, 3).rename(["High", "Middle", "Low"])
    newer = pd.read_csv(clinic_file)[100:].assign(later=np.arange(800) % 7)
    updated = kc.study(newer, update=earlier.model, seed=5)
    assert updated.groups.names == earlier.names
    assert list(updated.model.feature_names_in_) == list(study.model.feature_names_in_)
    assert np.mean(updated.groups.assign(newer) == earlier.assign(newer)) > 0.9


def test_a_saved_model_and_its_file_give_the_analysis_back_with_no_fit(
    study, clinic_file, monkeypatch
):
    model = kc.load(io.BytesIO(to_bytes(study.model)))
    monkeypatch.setattr(kc.SurvivalKernet, "fit", None)
    again = kc.Study(*restore(model, clinic_file), study.horizons)
    pd.testing.assert_frame_equal(again.outcomes, study.outcomes)
    assert repr(again) == repr(study)
    table = pd.read_csv(clinic_file)
    for other in (table[1:], table.assign(age=table["age"] + 1), table.drop(columns="status")):
        with pytest.raises(kc.KernetError, match="not the table"):
            restore(model, other)
