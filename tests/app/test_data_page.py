import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.app.driver import PAGES, ROOT

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20


def small_file(**changes):
    rng = np.random.default_rng(0)
    columns = {
        "time": rng.integers(1, 99, 60),
        "event": [0, 1] * 30,
        "age": rng.integers(9, 70, 60),
    }
    return pd.DataFrame(columns | changes).to_csv(index=False).encode()


@pytest.mark.parametrize("page", PAGES[1:])
def test_a_page_opened_too_early_says_what_to_do_with_a_link(dashboard, page):
    assert "First choose your data" in dashboard.open(page).text
    assert [link.proto.label for link in dashboard.app.get("page_link")] == ["Go to Data"]


def test_an_upload_is_read_and_its_outcome_offered_for_confirmation(loaded, clinic):
    events = clinic[1].n_events
    assert f"{events} events (status = dead), {900 - events} censored" in loaded.text
    assert loaded.workspace.draft.design.selection.features == ["age", "stage", "marker", "sex"]
    assert "First choose your data and confirm" in loaded.open("train").text


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"event": 0}, "event = 1"),
        ({"time": np.arange(60) - 15}, "'time'"),
        ({"age": 7}, "'age'"),
    ],
    ids=["no events", "negative times", "no usable feature"],
)
def test_a_bad_outcome_gets_a_message_that_names_the_column(dashboard, changes, named):
    (error,) = dashboard.upload("small.csv", small_file(**changes)).errors
    assert named in error
    assert not [button for button in dashboard.app.button if "Confirm" in button.label]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.csv", b""),
        ("header.csv", b"time,event,age\n"),
        ("picture.csv", PICTURE),
        ("cut.csv.gz", gzip.compress(small_file())[:-40]),
        ("model.kernet", PICTURE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_gets_a_message_and_leaves_the_analysis_open(trained, name, content):
    analysis, draft = trained.workspace.analysis, trained.workspace.draft
    assert len(trained.open("data").upload(name, content).errors) == 1
    assert (trained.workspace.analysis, trained.workspace.draft) == (analysis, draft)
    assert "Group A" in trained.open("clusters").text


def test_a_changed_outcome_marks_the_results_as_old_and_needs_confirming(trained):
    trained.open("data").set("multiselect", "Values that mean the event", ["alive"])
    assert "before your last change" in trained.open("clusters").text
    assert "confirm its outcome" in trained.open("train").text
    text = trained.open("data").click("Confirm").open("train").text
    assert ("before your last change" in text, "is ready" in text) == (True, False)


def test_an_unclear_status_is_asked_about(dashboard):
    assert "'event' holds" in dashboard.upload("small.csv", small_file(event=[3, 7] * 30)).text
    assert dashboard.workspace.draft.design is None
    assert "30 events (event = 7)" in dashboard.click("It is '7'").text


def test_each_of_three_statuses_is_the_event_competing_censored_or_left_out(dashboard):
    dashboard.upload("three.csv", small_file(event=["dead", "alive", "transplant"] * 20))
    assert "Does 'transplant' rule the event out?" in dashboard.text
    dashboard.click("Yes, a competing event")
    assert "20 events (event = dead), 20 competing (transplant), 20 censored" in dashboard.text
    assert (
        "20 events (event = dead), 40 censored"
        in dashboard.set("button_group", "transplant", "Censored").text
    )
    assert "40 people" in dashboard.set("button_group", "transplant", "Left out").text


def test_late_entry_is_asked_about_and_no_can_be_taken_back(dashboard):
    time = np.arange(60) + 21
    dashboard.upload(
        "late.csv",
        small_file(time=time, event=[1, 0] * 30, entry=np.r_[0, 0, time[2:] * 0 + 23] % time),
    )
    assert "Did follow-up begin at 'entry'?" in dashboard.text and "--" not in dashboard.text
    assert len(dashboard.app.get("vega_lite_chart")) == 1
    draft = dashboard.click("No, leave it out").workspace.draft
    assert draft.design.selection.features == ["age"] and draft.design.cohort.outcome.entry is None
    dashboard.click("Ask again").click("Yes, that is the entry")
    assert "followed from entry" in dashboard.text and "Only a handful" in dashboard.text
    assert dashboard.click("Start at").widget("number_input", "Given survival").value == 23


def test_a_code_for_a_missing_time_is_blanked_in_one_click(dashboard):
    dashboard.upload("codes.csv", small_file(time=np.r_[[9999] * 5, 1:56]))
    assert "55 people" in dashboard.click("Yes, read it as blank").run().text


def test_the_form_keeps_what_it_is_not_showing_and_a_unit_is_only_a_label(dashboard):
    days = pd.date_range("2020-01-01", periods=60)
    file = small_file(start=days, end=days + pd.Timedelta(days=400), weeks=np.arange(60) % 17 + 1)
    draft = dashboard.upload("both.csv", file).workspace.draft
    digest = draft.design.cohort.digest
    assert (
        dashboard.set("selectbox", "Time unit", "months").workspace.draft.design.cohort.digest
        == digest
    )
    assert dashboard.set("selectbox", "Time column", "weeks").workspace.draft.definition.time == (
        "weeks",
    )
    dashboard.set("button_group", "Time is given as", "Start and end dates")
    dashboard.set("selectbox", "Start date", "start").set("selectbox", "End date", "end")
    for kind in ("A duration", "Start and end dates"):
        dashboard.set("button_group", "Time is given as", kind)
    assert (draft.definition.start, draft.definition.end) == ("start", ("end",))


def test_columns_are_searched_and_ticked_together(dashboard):
    rng = np.random.default_rng(1)
    labs = {
        f"{kind}_{n}": rng.normal(size=60).round(2) for kind in ("lab", "gene") for n in range(6)
    }
    draft = dashboard.upload("wide.csv", small_file(**labs)).click("Untick all").workspace.draft
    assert draft.design is None and "No feature is left" in dashboard.errors[0]
    dashboard.set("text_input", "Search the columns", "LAB").click("Tick all")
    assert draft.design.selection.features == [*labs][:6]


def test_open_ended_dates_need_a_stated_cut_off(dashboard):
    starts = pd.date_range("2020-01-13", periods=60, freq="3D")
    ends = (starts + pd.to_timedelta(np.arange(60) * 7 % 50 + 1, "D")).where(np.arange(60) % 3 > 0)
    table = pd.DataFrame({"signup_date": starts, "cancel_date": ends, "plan": ["a", "b"] * 30})
    dashboard.upload("dates.csv", table.to_csv(index=False).encode())
    assert "State the cut-off" in dashboard.text
    dashboard.set("text_input", "Cut-off date", "2021-01-01")
    assert "40 events" in dashboard.text
    assert "long after the file's latest date" in dashboard.text
    assert dashboard.train().visit_everything() == {}


@pytest.mark.parametrize(("name", "rows"), [("support", "8,873"), ("breast", "686")])
def test_an_example_opens_in_one_click_with_its_credit(dashboard, name, rows):
    dashboard.app.button(f"example-{name}").click()
    assert f"Records {rows}" in dashboard.run().text
    assert "et al." in dashboard.text


def test_the_first_page_waits_for_no_model_library():
    script = (
        "import sys, app, kernet_core.ui.views.data.cohort;"
        "print({'torch', 'xgboost', 'lifelines', 'sklearn'} & set(sys.modules))"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert shown.strip() == "set()"
