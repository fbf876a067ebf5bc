"""Every page, on each shape of table."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

from kernet_core.charts.wording import time_text
from kernet_core.data.examples.catalogue import EXAMPLES


def people(n):
    rng = np.random.default_rng(n)
    table = pd.DataFrame({"age": rng.integers(40, 80, n), "arm": rng.choice(["a", "b"], n)})
    lifetime = np.ceil(rng.exponential(400 * np.exp((60 - table["age"]) / 15)))
    leaves = rng.integers(200, 1200, n)
    return table.assign(days=np.minimum(lifetime, leaves), event=(lifetime <= leaves) * 1), rng


def opened(dashboard, table, **definition):
    dashboard.upload("shape.csv", table.to_csv(index=False).encode())
    return dashboard.define(time=("days",), event="event", event_values=("1",), **definition)


def test_late_entry_reaches_every_page(dashboard):
    table, rng = people(500)
    table = table.assign(entry=rng.integers(0, 250, 500)).query("entry < days")
    right, wrong = (
        KaplanMeierFitter().fit(table["days"], table["event"], entry=entry).median_survival_time_
        for entry in (table["entry"], None)
    )
    assert right < 0.8 * wrong
    assert f"Median {time_text(right)}" in opened(dashboard, table, entry="entry").text
    assert dashboard.train().visit_everything() == {}
    assert dashboard.workspace.analysis.fit.design.rows.y.entry is not None


def test_counts_reach_every_page(dashboard):
    table, rng = people(80)
    table = table.assign(units=rng.integers(1, 7, 80))
    events = table["units"] @ table["event"]
    assert f"Events {events}" in opened(dashboard, table, count="units").text
    assert dashboard.train().visit_everything() == {}
    assert len(dashboard.workspace.analysis.fit.design.rows) == table["units"].sum()


@pytest.mark.parametrize(("name", "tab"), [("causes", "All causes"), ("snapshots", "Moves")])
def test_an_example_is_one_click_away_and_a_part_of_it_reaches_every_page(dashboard, name, tab):
    dashboard.app.button(f"example-{name}").click()
    assert dashboard.run().widget("button", "Confirm")
    definition, table = EXAMPLES[name].definition, dashboard.workspace.draft.table.frame
    part = table[table[definition.id].isin(table[definition.id].unique()[::12])]
    dashboard.upload("part.csv", part.to_csv(index=False).encode()).define(**vars(definition))
    assert dashboard.train().visit_everything() == {}
    assert tab in [each.label for each in dashboard.open("clusters").app.tabs]
