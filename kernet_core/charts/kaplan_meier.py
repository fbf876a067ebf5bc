"""Kaplan-Meier or incidence curves with bands and a number-at-risk table, as one figure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.outcomes import Observed, Outcomes
from kernet_core.analysis.groups.outlines import MAX_POINTS, Outlines
from kernet_core.charts.at_risk import at_risk_layers, at_risk_tables, that_fit, time_channel
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import (
    ACCENT,
    FADING_BAND,
    FADING_LINE,
    INK,
    Chart,
    colour_by_name,
    hover_layer,
    hover_points,
    set_colours,
    source,
    tooltips,
)
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.stacks import stack_chart
from kernet_core.charts.wording import median_text
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.incidence import CumulativeIncidence
from kernet_core.survival.kaplan_meier import FEW_AT_RISK, KaplanMeier


@dataclass(frozen=True)
class Drawing:
    """What to draw of some outcomes.

    `only` lists the sets (all if empty), `dashed` adds a model's curve for each with the meaning
    `dashed_as`, `marks` shows the censored, and `note` is printed in a corner, such as a p-value.
    A `narrow` chart takes half a page.
    """

    unit: str = ""
    cause: object = None
    from_row: bool = False
    only: Sequence[int] = ()
    dashed: SurvivalCurves | None = None
    dashed_as: str = "The members' average forecast"
    marks: bool = False
    note: str = ""
    narrow: bool = False
    height: int = 320


def cohort_chart(curve: CumulativeIncidence | KaplanMeier, unit: str) -> Chart:
    """What became of everyone: the event-free share, or each cause's risk stacked."""
    curve = CumulativeIncidence(curve) if isinstance(curve, KaplanMeier) else curve
    everyone = Observed(("Everyone",), curve.causes, [curve])
    if len(curve.causes) > 1:
        return stack_chart("What became of the cohort", everyone, unit)
    drawing = Drawing(unit, height=240)
    return curves_chart("Kaplan-Meier curve of the cohort", everyone, [ACCENT], drawing)


def findings_chart(
    findings: Findings,
    unit: str,
    dashed: SurvivalCurves | None = None,
    only: Sequence[int] = (),
    *,
    cause: object = None,
    marks: bool = False,
    p_value: bool = False,
    narrow: bool = False,
) -> Chart:
    """Each set's observed curve. `dashed` adds one model curve per set, which has no band."""
    if dashed is not None and findings.given:
        dashed = None  # A mean forecast from the start says nothing of those who are left.
    note = findings.test_text(cause) if p_value and not only else ""
    drawing = Drawing(
        unit, cause, findings.is_history, only, dashed, marks=marks, note=note, narrow=narrow
    )
    if dashed is not None and dashed is findings.fine_tuned:
        drawing = replace(drawing, dashed_as="The clusters' fine-tuned curves")
    title = f"{curves_title(findings.outcomes, cause)}, {findings.label}"
    return curves_chart(title, findings.outcomes, set_colours(findings.sets), drawing)


def curves_title(outcomes: Outcomes, cause: object = None) -> str:
    if len(outcomes.causes) == 1:
        return "Kaplan-Meier curves"
    return f"Cumulative incidence of {cause_text(outcomes.causes, cause)}"


def curves_chart(title: str, outcomes: Outcomes, colours: Sequence[str], drawing: Drawing) -> Chart:
    outlines, rising = outcomes.outlines(drawing.cause), len(outcomes.causes) > 1
    drawn = set(outlines.points["set"])
    names = {n: outcomes.names[n] for n in drawing.only or range(len(colours)) if n in drawn}
    points = _named(outlines.points, names)
    end = float(max(points["time"], default=0))
    tables = {"steps": _in_parts(points, start=float(not rising)), "hover": hover_points(points)}
    counts = that_fit(outlines.counts[outlines.counts["time"] <= (end or 1)], drawing.narrow)
    tables |= at_risk_tables(counts, names, drawing.height, rising, drawing.from_row)
    if drawing.dashed is not None:
        tables["model"] = _model_curves(drawing.dashed, names, end, drawing.cause)

    meaning = (
        f"Risk of {cause_text(outcomes.causes, drawing.cause)}" if rising else "Still event-free"
    )
    x = time_channel(counts["time"].unique(), end, drawing.unit, drawing.from_row)
    bands = points["upper"].where(points["steady"].eq(True), points["value"])
    top = _top([bands, tables.get("model", points)["value"]]) if rising else 1
    axis: dict[str, Any] = {
        "title": meaning,
        "scale": alt.Scale(domain=[0, top], nice=False, clamp=True),
    }
    axis["axis"] = alt.Axis(format="~%", tickCount=5)
    y = alt.Y("value:Q", **axis)
    colour = colour_by_name(list(names.values()), [colours[number] for number in names])
    steps = source("steps").encode(x=x, color=colour, detail=alt.Detail("part:N"))
    shape: Literal["step-after", "linear"] = "step-after" if outlines.exact else "linear"
    limits = {"lower": "95% lower|.1%", "upper": "95% upper|.1%"}
    tips = tooltips(name="Set", time="Time|,.4~r", value="Share|.1%", **limits)
    layers = [
        steps.mark_area(interpolate=shape, opacity=1).encode(
            y=alt.Y("lower:Q", **axis), y2=alt.Y2("upper:Q"), fillOpacity=FADING_BAND
        ),
        steps.mark_line(interpolate=shape, strokeWidth=2).encode(y=y, strokeOpacity=FADING_LINE),
        hover_layer(x=x, y=y, tooltip=tips),
        *at_risk_layers(x, colour, drawing.height),
    ]
    on_curve = {"x": x, "y": y, "color": colour}
    if len(medians := _medians(outlines, names)):
        tables["medians"] = medians
        diamonds = source("medians").mark_point(filled=True, size=70, opacity=1, shape="diamond")
        layers.append(diamonds.encode(tooltip=tooltips(name="Set", text="Median"), **on_curve))
    if drawing.marks and len(outlines.marks):
        tables["marks"] = _named(outlines.marks, names)
        ticks = source("marks").mark_point(shape="M0,-1V1", size=80, opacity=1, strokeWidth=1.2)
        layers.append(ticks.encode(**on_curve))
    if "model" in tables:
        dashes = source("model").mark_line(strokeDash=[5, 4], strokeWidth=1.5)
        layers.append(dashes.encode(**on_curve))
    if drawing.note:
        tables["note"] = pd.DataFrame({"text": [drawing.note]})
        corner = {"x": alt.XValue(10), "y": alt.YValue(14 if rising else drawing.height - 14)}
        text = source("note").mark_text(align="left", fontSize=12, color=INK)
        layers.append(text.encode(text=alt.Text("text:N"), **corner))
    chart = Chart.of(title, layers, drawing.height, **tables)
    return chart.with_key(*_key(tables, rising, outlines.exact, drawing))


def _key(
    tables: dict[str, pd.DataFrame], rising: bool, exact: bool, drawing: Drawing
) -> list[KeyEntry]:
    """An entry for each kind of mark that is drawn."""
    estimate = "Aalen-Johansen estimate" if rising else "Kaplan-Meier estimate"
    estimate += ", read off at round times" * (not exact)
    estimate += ". It runs from each row, and a person has several" * drawing.from_row
    band = "Pointwise 95% interval" + ", allowing for the person" * drawing.from_row
    entries = [
        (KeyEntry("line", estimate), True),
        (KeyEntry("band", band), True),
        (KeyEntry("faded", f"Fewer than {FEW_AT_RISK} at risk"), tables["steps"]["sparse"].any()),
        (KeyEntry("diamond", "Median"), "medians" in tables),
        (KeyEntry("tick", "Censored; marks that would overlap are drawn once"), "marks" in tables),
        (KeyEntry("dashed", drawing.dashed_as), "model" in tables),
    ]
    return [entry for entry, drawn in entries if drawn]


def _named(table: pd.DataFrame, names: dict[int, str]) -> pd.DataFrame:
    own = table[table["set"].isin(names)]
    return own.assign(name=own["set"].map(names)).reset_index(drop=True)


def _in_parts(points: pd.DataFrame, start: float) -> pd.DataFrame:
    """Each curve as steady and sparse stretches. Neighbours share a point, and so they join."""
    first, turns = (points[name] != points[name].shift() for name in ("set", "steady"))
    points = points.assign(part=(first | turns).cumsum(), sparse=points["steady"].eq(False))
    joins = points[turns & ~first]
    ends = joins.assign(part=joins["part"] - 1, sparse=~joins["sparse"])
    # A point before the first draws the step of any events at the very start.
    starts = points[first & (points["value"] != start)].assign(value=start)
    return pd.concat([starts, ends, points]).sort_index(kind="stable")


def _top(values: Sequence[pd.Series]) -> float:
    """An axis to 100% would flatten the curves of a rare cause. Only faded bands can be cut."""
    highest = 1.05 * max(max(column, default=0) for column in values)
    return next((top for top in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8) if top >= highest), 1)


def _medians(outlines: Outlines, names: dict[int, str]) -> pd.DataFrame:
    found = [(name, outlines.medians[number]) for number, name in names.items()]
    rows = [(name, time, 0.5, median_text(time)) for name, time in found if np.isfinite(time)]
    return pd.DataFrame(rows, columns=["name", "time", "value", "text"])


def _model_curves(
    curves: SurvivalCurves, names: dict[int, str], end: float, cause: object
) -> pd.DataFrame:
    end = min(end, curves.follow_up)
    knots = curves.times[:: len(curves.times) // MAX_POINTS + 1]
    times = np.r_[knots[knots < end], end]
    values = curves.risk(times, cause) if len(curves.causes) > 1 else curves.at(times)
    columns = {"set": np.arange(len(curves)).repeat(len(times)), "value": values.ravel()}
    return _named(pd.DataFrame(columns | {"time": np.tile(times, len(curves))}).dropna(), names)
