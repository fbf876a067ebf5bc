import numpy as np

from kernet_core.data.examples.snapshots import subscriber_snapshots
from kernet_core.data.read.table import Table
from kernet_core.ui.views.record.choice import hand_over


def opened(dashboard, table, **definition):
    dashboard.upload("table.csv", table.to_csv(index=False).encode()).define(**definition)
    return dashboard.train().open("record")


def test_a_record_has_intervals_reasons_and_a_forecast_that_never_saw_it(trained, clinic):
    trained.open("record").set("text_input", "Horizons", "100").set("text_input", "ID", "P007")
    fit, record = trained.workspace.analysis.fit, clinic[0].iloc[[6]]
    (unseen,) = (fold.model for fold in fit.folds if 6 in fold.tested)
    own, other = (m.predict_survival(record).risk([100]).item() for m in (fit.model, unseen))
    assert f"The risk by 100 days is {own:.1%}, against" in trained.text
    assert f"never saw it forecast {other:.1%} by 100 days" in trained.text
    low, high = (
        float(end.strip("\\% ").replace("\\", ""))
        for end in trained.app.metric[0].delta.split(" to ")
    )
    assert low < 100 * own < high
    assert "Who they are" in trained.text and "stage = " in trained.text

    upload = Table.from_frame("new.csv", clinic[0][:9])
    hand_over(trained.workspace.analysis, upload, 4, 50.0, name="patient N5")
    risk = fit.model.predict_survival(clinic[0][4:5]).given(50).risk([100]).item()
    assert "patient N5 in new.csv" in trained.run().text
    assert f"Risk in the next 100 days {risk:.1%}" in trained.text

    trained.open("record", "Second opinion").click("Fit the Gaussian process")
    assert "two models" in trained.text
    assert not trained.open("accuracy").widget("toggle", "Include the Gaussian").value


def test_competing_events_are_named_and_have_no_second_opinion(dashboard, clinic):
    X, y = clinic
    stroke = y.event & (np.arange(len(y)) % 3 == 0)
    table = X.assign(days=y.time, status=np.select([stroke, y.event], ["stroke", "dead"], "alive"))
    definition = {"event": "status", "event_values": ("dead",), "competing_values": ("stroke",)}
    page = opened(dashboard, table, time=("days",), **definition)
    assert "risk of dead by" in page.text and "Had stroke" in page.text
    assert "risk of stroke by" in page.set("selectbox", "Risk of", "stroke").text
    assert page.visit_everything(["record"]) == {}
    assert "cannot take competing events" in page.open("record", "Second opinion").text


def test_a_history_opens_on_the_latest_row_and_shows_the_course(dashboard):
    table = subscriber_snapshots(300, months=12).table()
    table = table.drop(columns=["signup_date", "snapshot_date"])
    timing = {"time": ("tenure_end",), "entry": "tenure_start", "repeats": "history"}
    page = opened(
        dashboard, table, event="cancelled", event_values=("yes",), id="customer_id", **timing
    )
    people = table.groupby("customer_id")["cancelled"].agg(["size", "max"])
    person = people.query("size == 12 and max == 'no'").index[0]
    last = table.index[table["customer_id"] == person][-1]
    assert f"ID {person} (row {last + 1:,})" in page.set("text_input", "ID", str(person)).text
    assert page.widget("number_input", "Since that visit").value == 1
    assert "Similar people" in page.text and "Risk in the next" in page.text

    visits = page.open("record", "Course").app.dataframe[0].value
    assert visits["hours"].tolist() == table["hours"][last - 11 : last + 1].tolist()
    page.set("selectbox", "Visit", page.widget("selectbox", "Visit").options[2])
    assert f"(row {last - 8:,})" in page.text
    assert page.app.metric[0].value.replace("\\", "") == f"{visits['risk'][2]:.1%}"
    listed = page.open("record", "Similar records").app.dataframe[0].value["ID"]
    assert listed.is_unique and str(person) not in set(listed)
    assert page.visit_everything(["record"]) == {}
    assert "not offered for this data" in page.open("record", "Second opinion").text
