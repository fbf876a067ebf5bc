import re

import numpy as np
import pandas as pd

from kernet_core.storage.model_file import to_bytes
from kernet_core.workflow.study import Study
from tests.app.driver import Dashboard


def clusters_shown(page):
    return re.findall(r"</span>(Cluster \d+)", page.text)


def test_the_top_line_states_both_things_and_training_rows_are_not_tested(trained):
    page = trained.open("clusters").set("number_input", "Number of groups", 2)
    assert re.search("outcomes differ.*groups recur", page.app.success[0].value)
    assert "adjusted Rand index" in page.open("clusters", "Stability").text
    page.set("number_input", "Number of groups", 12)
    assert re.search("outcomes differ.*not recur", page.app.warning[0].value)
    assert not page.app.success
    text = page.set("button_group", "Rows", "Training").text
    assert ("test nothing" in text, "log-rank" in text) == (True, False)
    assert "overstated" in page.open("clusters", "Compare").text


def test_every_cluster_of_a_group_can_be_reached(trained):
    page = trained.open("clusters").set("number_input", "Number of groups", 1)
    page.set("button_group", "Show", "Inside a group").set("number_input", "Clusters at a time", 12)
    seen, count = [], page.workspace.analysis.fit.model.n_clusters_
    assert count > 12
    for first in range(0, count, 12):
        seen += clusters_shown(page.set("selectbox", "Largest first", first))
    assert sorted(seen) == sorted(f"Cluster {number}" for number in range(count))


def test_a_saved_model_shows_the_table_that_it_was_saved_with(trained):
    before, analysis = trained.open("clusters").tables[0], trained.workspace.analysis
    top = trained.text.split("log-rank")[1].split("\n")[0]
    model = to_bytes(Study(analysis.fit, analysis.groups, analysis.horizons).model)
    page = Dashboard().upload("clinic.kernet", model, "Or open a saved model").open("clusters")
    assert page.workspace.analysis.fit.design is None
    assert page.tables[0] == before
    assert top in page.text
    assert page.visit_everything(["clusters"]) == {}
    assert page.set("number_input", "Number of groups", 5).visit_everything(["clusters"]) == {}


def test_causes_and_late_entry_reach_every_tab(dashboard, clinic_file):
    table = pd.read_csv(clinic_file)[:450]
    moved = (table["status"] == "dead") & (table.index % 3 == 0)
    first = table["days"][(table["status"] == "dead") & (table["days"] < 10)].max()
    entry = np.where(table["days"] <= first, 0, np.maximum(table["days"] // 4, first))
    entry = np.where(table["days"] < first, table["days"] - 1, entry)
    table = table.assign(status=table["status"].mask(moved, "moved"), entry=entry)
    page = dashboard.upload("late.csv", table.to_csv(index=False).encode())
    page.define(
        time=("days",),
        event="status",
        event_values=("dead",),
        competing_values=("moved",),
        entry="entry",
    )
    page.train().open("clusters")
    assert "fewer than 10 at risk" in page.text
    page.click("Start after")
    assert page.widget("number_input", "Given no event by").value > 0
    assert "fewer than 10 at risk" not in page.text
    page.set("number_input", "Given no event by", first + 0.0).set("button_group", "Cause", "moved")
    events = re.findall(r">(\d+)<small>\d+ competing", page.text)
    assert sum(map(int, events)) == (moved & (table["days"] > first)).sum()
    assert (
        "interaction" in page.open("clusters", "By column").set("selectbox", "Split by", "sex").text
    )
    assert page.visit_everything(["clusters"]) == {}
    assert page.set("number_input", "Given no event by", 1e6).visit_everything(["clusters"]) == {}
