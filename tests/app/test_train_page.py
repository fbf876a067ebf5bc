import io
import json
import shlex
import stat

import pandas as pd
import pytest
from click.testing import CliRunner

import kernet_core as kc
from kernet_core.cli import kernet
from kernet_core.report.command import fit_command
from kernet_core.storage import cache
from kernet_core.storage.context import context_of
from kernet_core.storage.model_file import to_bytes
from tests.app.driver import Dashboard


@pytest.fixture(scope="module")
def sites(clinic_file):
    table = pd.read_csv(clinic_file)[:360]
    return table.assign(site=["north", "south", "west"] * 120).to_csv(index=False).encode()


@pytest.fixture
def confirmed(dashboard, sites):
    return dashboard.upload("sites.csv", sites).click("Confirm").open("train")


def repeated(dashboard, content, folder, monkeypatch):
    """The dashboard's model, and the one that its printed command makes."""
    study = dashboard.workspace.analysis.study
    (folder / study.design.cohort.table.name).write_bytes(content)
    monkeypatch.chdir(folder)
    words = shlex.split(fit_command(study.design, study.groups, study.horizons))
    assert words[-2] == "--report"
    done = CliRunner().invoke(kernet, words[1:-2])
    assert done.exit_code == 0, done.output
    return [kc.superclusters(model) for model in (study.model, kc.load("model.kernet"))]


def test_train_says_which_rows_will_test_the_model_and_then_does_that(
    confirmed, sites, tmp_path, monkeypatch
):
    assert "each row is tested by a refit" in confirmed.text
    assert "Trained on all 360 rows" in confirmed.click("Train").text
    confirmed.set("radio", "Test the model by", "A random hold-out")
    assert "50% of the people are held out" in confirmed.set("number_input", "Percent", 50).text
    assert "Trained on 180 rows, with 180 held out" in confirmed.click("Train").text

    assert "Finish your choices" in confirmed.set("radio", "Test the model by", "My own split").text
    confirmed.set("selectbox", "Column to split by", "site").set("selectbox", "Value", "west")
    assert "Trained on 240 rows, with 120 held out (site=west)" in confirmed.click("Train").text
    assert not confirmed.workspace.results_are_old
    ours, again = repeated(confirmed, sites, tmp_path, monkeypatch)
    assert again.grouping.borders == ours.grouping.borders
    assert context_of(again.model).split.column == "site=west"


def test_an_update_keeps_the_names_and_its_command_repeats_it(
    confirmed, sites, tmp_path, monkeypatch
):
    analysis = confirmed.click("Train").workspace.analysis
    analysis.regroup(3, analysis.groups.linkage)
    analysis.keep(analysis.groups.rename(["Frail", "Fair", "Fit"]))
    analysis.study.save(tmp_path / "earlier.kernet")
    newer = pd.read_csv(io.BytesIO(sites))[20:].to_csv(index=False).encode()
    confirmed.open("data").upload("newer.csv", newer).click("Confirm").open("train")
    assert "names and colours of sites.csv" in confirmed.click("Update the model that was").text
    confirmed.click("Start afresh")
    confirmed.upload("earlier.kernet", (tmp_path / "earlier.kernet").read_bytes(), "Update")
    assert "Frail" in confirmed.click("Train").open("clusters").text
    ours, again = repeated(confirmed, newer, tmp_path, monkeypatch)
    assert (again.names, again.grouping.borders) == (ours.names, ours.grouping.borders)


def test_a_failure_is_not_shown_beside_a_success(confirmed, monkeypatch):
    def fail(*_, **__):
        raise kc.KernetError("It diverged.")

    confirmed.click("Train").set("number_input", "Seed", 1)
    monkeypatch.setattr(kc.SurvivalKernet, "fit", fail)
    assert "The earlier model is still open" in confirmed.click("Train").errors[0]
    assert not confirmed.app.success
    assert "The open model was made with the default method, seed 0" in confirmed.text
    assert "will use **the default method, seed 1" in confirmed.text


def test_names_return_with_their_model_and_are_stored_without_rows(confirmed):
    analysis = confirmed.click("Train").workspace.analysis
    names = [f"Name {number}" for number in range(analysis.groups.n_groups)]
    analysis.keep(analysis.groups.rename(names))
    confirmed.open("record").set("text_input", "ID", "P007").open("train")
    assert (
        confirmed.set("number_input", "Seed", 1).click("Train").workspace.analysis is not analysis
    )
    assert confirmed.workspace.analysis.groups.has_default_names
    confirmed.set("number_input", "Seed", 0).click("Train")
    assert confirmed.workspace.analysis.groups.names == tuple(names)

    (stored,) = (cache.folder() / "choices").iterdir()
    assert stat.S_IMODE(stored.stat().st_mode) == 0o600
    assert json.loads(stored.read_text())["definition"]["event"] == "status"
    assert "P0" not in stored.read_text()


def test_a_damaged_record_of_choices_is_passed_over(confirmed, sites):
    assert "analysed here before" in confirmed.open("data").upload("again.csv", sites).text
    (stored,) = (cache.folder() / "choices").iterdir()
    stored.write_text('{"definition": 3')
    assert "analysed here before" not in confirmed.upload("again.csv", sites).text


def test_undoing_a_change_undoes_its_mark(confirmed):
    confirmed.click("Train").open("data")
    assert (
        "before your last change"
        in confirmed.set("text_input", "Further blank", "II").open("clusters").text
    )
    confirmed.open("data").click("Confirm").open("data").set("text_input", "Further blank", "")
    assert "before your last change" not in confirmed.open("clusters").text
    assert "The model is ready" in confirmed.open("train").text


def test_a_file_and_then_its_model_restore_the_choices_and_another_file_does_not(confirmed, sites):
    confirmed.workspace.draft.start_over(confirmed.workspace.draft.definition, {"sex": False})
    confirmed.open("data").open("train").set("number_input", "Seed", 3).click("Train")
    saved = to_bytes(confirmed.workspace.analysis.study.model)
    other = Dashboard().upload("sites.csv", sites).upload("m.kernet", saved, "Or open")
    assert "sex" not in other.open("data").workspace.draft.design.selection.features
    assert not other.workspace.results_are_old
    assert other.open("train").widget("number_input", "Seed").value == 3

    third = Dashboard().upload("m.kernet", saved, "Or open").open("data")
    third.upload("part.csv", sites.rsplit(b"\n", 9)[0])
    assert "not the file that the model was trained on" in third.text
    assert "Group A" in third.open("clusters").text


def test_groups_that_were_worked_out_ahead_are_those_that_a_click_would_give(
    dashboard, clinic_file
):
    table = pd.concat([pd.read_csv(clinic_file).drop(columns="patient_id")] * 3)
    table["marker"] += range(len(table))
    analysis = (
        dashboard.upload("a.csv", table.to_csv(index=False).encode()).train().workspace.analysis
    )
    shown, (_, job) = analysis.groups, analysis.jobs["look ahead"]
    assert job.finished(60) and job.error is None
    assert analysis.groups is shown
    analysis.regroup(7, shown.linkage)
    assert analysis.groups.grouping == kc.superclusters(analysis.fit.model, 7).grouping
