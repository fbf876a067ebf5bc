from xml.etree import ElementTree

import altair as alt
import numpy as np
import pytest

import kernet_core as kc
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.charts import tables
from kernet_core.charts.evidence import moved_chart, shares_chart
from kernet_core.charts.features import contrast_chart, heatmap_chart
from kernet_core.charts.group_tables import features_table, outcome_table
from kernet_core.charts.kaplan_meier import cohort_chart, findings_chart
from kernet_core.charts.lines import Forecast, forecast_chart
from kernet_core.charts.wording import median_text, percent_text, time_text
from kernet_core.storage.summary import Description

NAMES = ["<img src=x>", "a.b[0] $5-$10", "=1+1"]


@pytest.fixture(scope="module")
def findings(fit):
    return Findings(fit.held_out, kc.superclusters(fit.model, 3).rename(NAMES).sets)


def words(chart):
    return [node.text for node in ElementTree.fromstring(chart.svg()).iter() if node.text]


def risk_cells(chart):
    """Each curve's ticks, each with the numbers that are printed there."""
    for _, cells in chart.tables["risk"].groupby("pixel"):
        numbers = (cells["at_risk"] + " / " + cells["left"]).str.replace(",", "")
        yield zip(cells["time"], numbers.str.split(" / "), strict=True)


def counted_by_hand(y, tick):
    count = np.ones(len(y), dtype=int) if y.count is None else y.count
    there, gone = (y.time >= tick) & ((y.entries < tick) | (y.entries == 0)), y.time < tick
    return [str(count[rows].sum()) for rows in (there, gone & y.event, gone & ~y.event)]


def test_risk_tables_equal_counts_from_the_rows(findings):
    rows = findings.population
    labels = rows.labels(findings.sets)
    for group, cells in enumerate(risk_cells(findings_chart(findings, "days"))):
        for tick, numbers in cells:
            assert numbers == counted_by_hand(rows.y[labels == group], tick)


@pytest.mark.parametrize("seed", range(4))
def test_risk_tables_follow_late_entry_and_counts(seed):
    rng = np.random.default_rng(seed)
    entry = rng.integers(0, 40, 80) * (rng.random(80) < 0.95)
    y = kc.Outcome(
        entry + rng.integers(1, 30, 80), rng.random(80) < 0.6, entry, rng.integers(1, 4, 80)
    )
    chart = cohort_chart(kc.kaplan_meier(y), "")
    (cells,) = map(list, risk_cells(chart))
    assert [numbers for _, numbers in cells] == [counted_by_hand(y, tick) for tick, _ in cells]
    assert int(cells[2][1][0]) > int(cells[0][1][0])
    assert "can make it rise" in chart.tables["heading"]["text"].item()


def test_curves_come_from_raw_times_end_with_follow_up_and_fade(findings):
    steps = findings_chart(findings, "days").tables["steps"]
    for name, curve in zip(NAMES, findings.curves, strict=True):
        own = steps[steps["name"] == name]
        np.testing.assert_array_equal(own["value"], curve.at(own["time"]))
        assert own["time"].max() == curve.follow_up
        assert own.loc[own["sparse"], "time"].min() == curve.time[curve.at_risk >= 10].max()


def test_downloads_hold_the_risk_table_the_unit_and_names_as_typed(findings):
    chart = findings_chart(findings, "<b>days</b>")
    text = words(chart)
    assert all(text.count(name) == 2 for name in NAMES)  # The legend and the risk table.
    assert "Time (<b>days</b>)" in text
    assert str(findings.curves[0].n) in text
    assert chart.png().startswith(b"\x89PNG")


def test_a_download_explains_exactly_the_marks_that_it_has(findings):
    plain = " ".join(words(findings_chart(findings, "days")))
    assert all(part in plain for part in ("95% interval", "Median", "Fewer than 10 at risk"))
    assert not any(part in plain for part in ("forecast", "Censored", "p < "))
    chart = findings_chart(findings, "days", findings.predicted, marks=True, p_value=True)
    full = " ".join(words(chart))
    assert all(part in full for part in ("average forecast", "Censored", "p < 0.001"))
    y = findings.population.y
    assert set(chart.tables["marks"]["time"]) <= set(y.time[~y.event])


def test_a_rule_that_fits_nobody_says_so(findings):
    rules = [Description("age over 200", 0.0, np.nan)] * 3
    shown = outcome_table(findings.table([90]), findings.sets, rules, [90], "")
    assert "fits nobody" in shown["Typical members"][0]


@pytest.mark.parametrize(("time", "event"), [([0], [1]), ([5], [0]), ([0, 0, 3], [1, 0, 1])])
def test_edge_curves_can_be_drawn(time, event):
    assert "Everyone" in words(cohort_chart(kc.kaplan_meier(kc.Outcome(time, event)), ""))


def test_charts_are_valid_vega_lite(fit, findings):
    first, second = (kc.explain(fit.model, fit.held_out.frame.iloc[[row]]) for row in (0, 1))
    times = np.linspace(0, 500, 20)
    forecast = Forecast("A", "red", first.curve.at(times)[0], first.band(times), solid_until=300)
    for chart in (
        findings_chart(findings, "days", findings.predicted),
        heatmap_chart(findings, findings.profiles, 60),
        contrast_chart(findings.compare(0, 2, 90).features, NAMES[:2], ["red", "blue"]),
        shares_chart(first, ClusterSets.of_clusters(fit.model, [first.cluster]), "days"),
        moved_chart(first, second),
        forecast_chart(times, [forecast], "days", from_now=False),
    ):
        alt.LayerChart.validate(chart.spec)
        assert chart.title in words(chart)


def test_tables_show_names_as_text(findings):
    html = str(tables.html_table(features_table(findings.profiles.table_one()), 2))
    assert "&lt;img src=x&gt;" in html
    assert "<img" not in html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (median_text(np.inf, "days"), "not reached"),
        (median_text(156.333, "months"), "156.3 months"),
        (time_text(1, "years"), "1 year"),
        (percent_text(0.0001), "<0.1%"),
        (percent_text(0.9999), ">99.9%"),
        (percent_text(np.nan), "–"),
    ],
)
def test_figures_are_worded_without_false_certainty(text, expected):
    assert text == expected
