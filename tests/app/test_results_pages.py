import threading
from dataclasses import replace

import pytest

import kernet_core as kc
from kernet_core.storage import cache
from kernet_core.storage.model_file import to_bytes
from tests.app.driver import Dashboard


@pytest.fixture
def held_training(loaded, monkeypatch):
    """A fit that has started, and goes on only when the event is set."""
    release, fit = threading.Event(), kc.SurvivalKernet.fit
    monkeypatch.setattr(kc.SurvivalKernet, "fit", lambda *a, **k: release.wait(60) and fit(*a, **k))
    loaded.click("Confirm").open("train").widget("button", "Train").click()
    loaded.app.run()
    yield release
    release.set()


def test_every_page_and_tab_opens(trained):
    assert "The model is ready" in trained.text
    assert trained.visit_everything() == {}


def test_training_survives_a_page_switch(loaded, held_training):
    loaded.go("clusters").run()
    assert "A model is being trained" in loaded.text
    held_training.set()
    assert "Group A" in loaded.run().text


def test_training_can_still_be_cancelled_after_a_change_to_the_outcome(loaded, held_training):
    draft = loaded.workspace.draft
    draft.start_over(replace(draft.definition, event_values=("alive",)), {})
    loaded.go("data").run()
    loaded.go("train").run()
    assert "confirm its outcome" in loaded.text
    assert loaded.widget("button", "Cancel")


def test_training_can_be_cancelled_and_started_again(loaded, held_training):
    loaded.widget("button", "Cancel").click().run()
    held_training.set()
    assert "Training was cancelled" in loaded.run().text
    assert (loaded.workspace.analysis, cache.size()) == (None, 0)
    assert "The model is ready" in loaded.click("Train").text


def test_a_new_upload_during_training_never_gets_the_old_files_model(
    loaded, held_training, clinic_file
):
    job = loaded.workspace.training
    loaded.open("data").upload("other.csv", b"\n".join(clinic_file.read_bytes().split(b"\n")[:301]))
    loaded.widget("button", "Confirm").click().run()
    held_training.set()
    assert job.finished(60)
    assert loaded.run().workspace.analysis is None
    assert (
        loaded.open("train").click("Train").workspace.analysis.fit.design.cohort.table.name
        == "other.csv"
    )


def test_the_cache_can_be_cleared(trained):
    assert cache.size() > 0
    trained.click("Clear the cache")
    assert cache.size() == 0


def test_a_variant_of_the_paper_shows_its_fine_tuned_curves(loaded):
    loaded.click("Confirm").open("train").set("radio", "Method", "The paper's variants")
    loaded.set("toggle", "TUNA", False).click("Train").open("clusters")
    assert not loaded.set("button_group", "Dashed curves", "Fine-tuned").errors
    assert "not head counts" in loaded.open("record").text


def test_names_follow_to_every_page(trained):
    trained.open("clusters").set("number_input", "Number of groups", 2)
    for number, name in enumerate(["Frail", "Robust"], start=1):
        trained.widget("text_input", f"Name of group {number}").set_value(name)
    assert "Frail" in trained.click("Save names").text
    text = trained.open("record").text
    assert "Group A" not in text and ("Frail" in text or "Robust" in text)
    assert set(trained.open("score").app.dataframe[0].value["group"]) <= {"Frail", "Robust"}
    assert "--name Frail --name Robust" in trained.open("report").app.get("iframe")[0].proto.srcdoc


def test_a_records_page_shows_the_librarys_numbers(trained, clinic):
    trained.open("record").set("text_input", "Horizons", "100").set("text_input", "ID", "P007")
    curve = trained.workspace.analysis.fit.model.predict_survival(clinic[0].iloc[[6]])
    assert f"Risk by 100 days {1 - curve.at([100]).item():.1%}" in trained.text
    trained.set("number_input", "Already survived", 50)
    assert f"next 100 days {1 - curve.given(50).at([100]).item():.1%}" in trained.text
    assert "nothing is known beyond" in trained.set("number_input", "Already", 9999).errors[0]
    assert "No record has the ID 'P0'" in trained.set("text_input", "ID", "P0").errors[0]


def test_a_what_if_shows_both_risks_and_flags_a_wild_value(trained, clinic):
    trained.open("record", "What if").set("text_input", "Horizons", "100")
    trained.set("text_input", "ID", "P007")
    assert "No edit" in trained.text
    trained.set("number_input", "age", 140)
    model, record = trained.workspace.analysis.fit.model, clinic[0].iloc[[6]]
    old, new = (
        1 - model.predict_survival(r).at([100]).item() for r in (record, record.assign(age=140))
    )
    assert f"{old:.1%} → **{new:.1%}**" in trained.text
    assert "outside the training range" in trained.text


def test_a_saved_model_opens_without_its_rows_and_validates_on_a_file(trained, clinic_file):
    model, other = trained.workspace.analysis.groups.model, Dashboard()
    other.upload("model.kernet", to_bytes(model), "Or open a saved model")
    assert other.visit_everything() == {}
    assert "Group A" in other.open("clusters", "Outcomes").text
    assert "Similar records" in other.open("record").text
    half = b"\n".join(clinic_file.read_bytes().split(b"\n")[:451])
    assert "nothing refitted" in other.open("validation").upload("b.csv", half).text


def test_a_time_survived_belongs_to_one_record_and_a_censored_one_offers_its_own(trained, clinic):
    first, second = (~clinic[1].event & (clinic[1].time < 400)).nonzero()[0][:2]
    trained.open("record").set("text_input", "ID", f"P{first + 1:03}").click("Use its")
    assert trained.widget("number_input", "Already").value == clinic[1].time[first]
    assert "Risk in the next" in trained.text
    assert "Risk in the next" not in trained.set("text_input", "ID", f"P{second + 1:03}").text


def test_a_second_tab_follows_the_first_and_undoes_nothing(trained):
    second = Dashboard()
    second.app.session_state["browser"] = trained.app.session_state["browser"]
    second.open("clusters")
    trained.open("clusters").set("number_input", "Number of groups", 7)
    assert second.open("clusters", "Heatmap").widget("number_input", "Number of").value == 7
    assert trained.run().workspace.analysis.groups.n_groups == 7


def test_the_same_fit_again_keeps_the_groups_and_another_seed_does_not(trained):
    trained.open("clusters").set("number_input", "Number of groups", 7)
    assert trained.open("train").click("Train").workspace.analysis.groups.n_groups == 7
    trained.set("number_input", "Seed", 1).click("Train")
    assert trained.workspace.analysis.fit.model.random_state == 1
