"""Kaplan-Meier curves with bands, medians and a number-at-risk table, as one figure."""

from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import MIN_AT_RISK, Findings
from kernet_core.arrays import Floats
from kernet_core.charts.chart import (
    ACCENT,
    FADING_BAND,
    FADING_LINE,
    GREY,
    INK,
    Chart,
    colour_by_name,
    hover_layer,
    hover_points,
    percent_axis,
    set_colours,
    source,
    split_where_sparse,
    time_title,
    tooltips,
    wrapped,
)
from kernet_core.charts.wording import median_text
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import KaplanMeier

_MAX_POINTS = 300
_TABLE_TOP, _TABLE_ROW = 98, 32


def cohort_chart(curve: KaplanMeier, unit: str) -> Chart:
    return _chart(
        "Kaplan-Meier curve of the cohort", ["Everyone"], [ACCENT], [curve], unit, None, 240
    )


def findings_chart(
    findings: Findings, unit: str, dashed: SurvivalCurves | None = None, only: Sequence[int] = ()
) -> Chart:
    """Each set's observed curve. `dashed` adds one model curve per set, which has no band."""
    sets, title = findings.sets, f"Kaplan-Meier curves, {findings.label}"
    lines = list(zip(sets.names, set_colours(sets), findings.curves, strict=True))
    names, colours, curves = zip(*([lines[number] for number in only] or lines), strict=True)
    return _chart(title, names, colours, curves, unit, None if findings.given else dashed, 320)


def _chart(
    title: str,
    names: Sequence[str],
    colours: Sequence[str],
    curves: Sequence[KaplanMeier | None],
    unit: str,
    dashed: SurvivalCurves | None,
    height: int,
) -> Chart:
    found = {name: curve for name, curve in zip(names, curves, strict=True) if curve}
    end = max([curve.follow_up for curve in found.values()], default=0) or 1.0
    ticks = _ticks(end)
    axis = alt.Axis(values=ticks.tolist(), grid=False, labelFlush=False)
    x = alt.X(
        "time:Q", title=time_title(unit), scale=alt.Scale(domain=[0, end], nice=False), axis=axis
    )
    y, colour = percent_axis("survival", "Still event-free"), colour_by_name(names, colours)
    steps = source("steps").encode(x=x, color=colour, detail=alt.Detail("part:N"))
    tips = tooltips(
        name="Set",
        time="Time|,.4~r",
        survival="Event-free|.1%",
        lower="95% lower|.1%",
        upper="95% upper|.1%",
    )
    layers = [
        steps.mark_area(interpolate="step-after", opacity=1).encode(
            y=percent_axis("lower", "Still event-free"),
            y2=alt.Y2("upper:Q"),
            fillOpacity=FADING_BAND,
        ),
        steps.mark_line(interpolate="step-after", strokeWidth=2).encode(
            y=y, strokeOpacity=FADING_LINE
        ),
        hover_layer(x=x, y=y, tooltip=tips),
        source("medians")
        .mark_point(filled=True, size=70, opacity=1, shape="diamond")
        .encode(x=x, y=y, color=colour, tooltip=tooltips(name="Set", text="Median")),
        *_risk_table_layers(x, colour, height),
    ]
    medians = [(name, c.median, 0.5, median_text(c.median)) for name, c in found.items()]
    corners = _stack([_steps(curve).assign(name=name) for name, curve in found.items()])
    tables = {
        "steps": corners,
        "hover": hover_points(corners),
        "medians": pd.DataFrame(
            [row for row in medians if np.isfinite(row[1])],
            columns=["name", "time", "survival", "text"],
        ),
        **_risk_tables(found, ticks, height),
    }
    if dashed is not None:
        layers.append(
            source("model")
            .mark_line(strokeDash=[5, 4], strokeWidth=1.5)
            .encode(x=x, y=y, color=colour)
        )
        tables["model"] = _model_curves(dashed, names, end)
    return Chart.of(title, layers, height, **tables)


def _steps(curve: KaplanMeier) -> pd.DataFrame:
    """The curve's corners, at most one per few pixels, split where few remain at risk."""
    corners = np.flatnonzero(curve.events)
    if len(corners) > _MAX_POINTS:
        slots = (curve.time[corners] / curve.follow_up * _MAX_POINTS).astype(int)
        corners = corners[np.r_[slots[1:] > slots[:-1], True]]
    start, steady = curve.y.entries.min(), curve.time[curve.at_risk >= MIN_AT_RISK]
    fade = steady.max(initial=start)
    # Under late entry few are at risk at first, too.
    grown = curve.time[curve.time < steady.min(initial=fade)].max(initial=start)
    times = np.unique(np.r_[start, curve.time[corners], grown, fade, curve.follow_up])
    survival = curve.at(times)
    lower, upper = (np.where(np.isnan(limit), survival, limit) for limit in curve.band_at(times))
    columns = {"time": times, "survival": survival, "lower": lower, "upper": upper}
    points = pd.DataFrame(columns)
    early = points[times <= grown].assign(sparse=True, part="early")
    later = split_where_sparse(points[times >= grown], fade)
    later = later.assign(part=np.where(later["sparse"], "late", "steady"))
    table = pd.concat([early, later]) if grown > start else later
    # Starting from 1 draws the drop of any events at time 0.
    return table if survival[0] == 1 else pd.concat([table[:1].assign(survival=1.0), table])


def _risk_table_layers(x: alt.X, colour: alt.Color, height: int) -> list[Any]:
    y = alt.Y("pixel:Q", scale=None, axis=None)
    cells, labels = source("risk").encode(x=x, y=y), source("labels").encode(x=alt.XValue(0), y=y)
    return [
        cells.mark_text(fontSize=12, color=INK).encode(text=alt.Text("at_risk:N")),
        cells.mark_text(fontSize=10.5, dy=13, color=GREY).encode(text=alt.Text("left:N")),
        labels.mark_text(align="right", dx=-34, fontSize=12, fontWeight=600, lineBreak="\n").encode(
            text=alt.Text("label:N"), color=colour
        ),
        source("heading")
        .mark_text(align="left", dx=-16, fontSize=11.5, color=INK)
        .encode(x=alt.XValue(0), y=alt.YValue(height + _TABLE_TOP - 20), text=alt.Text("text:N")),
    ]


def _risk_tables(
    curves: dict[str, KaplanMeier], ticks: Floats, height: int
) -> dict[str, pd.DataFrame]:
    pixels = height + _TABLE_TOP + _TABLE_ROW * np.arange(len(curves))
    cells = []
    for pixel, curve in zip(pixels, curves.values(), strict=True):
        counts = curve.counts_at(ticks)
        for time, at_risk, censored, events in counts.itertuples(index=False):
            cells.append((pixel, time, f"{at_risk:,.0f}", f"{events:,.0f} / {censored:,.0f}"))
    late = any(curve.y.entries.any() for curve in curves.values())
    heading = "Number at risk, with events / censored before then"
    heading += ". People enter late, so it can rise" * late
    labels = [wrapped(name, 22, max_lines=2) for name in curves]
    return {
        "risk": pd.DataFrame(cells, columns=["pixel", "time", "at_risk", "left"]),
        "labels": pd.DataFrame({"name": list(curves), "label": labels, "pixel": pixels}),
        "heading": pd.DataFrame({"text": [heading]}),
    }


def _model_curves(curves: SurvivalCurves, names: Sequence[str], end: float) -> pd.DataFrame:
    end = min(end, curves.follow_up)
    knots = curves.times[:: len(curves.times) // _MAX_POINTS + 1]
    times = np.r_[knots[knots < end], end]
    columns = {"name": np.repeat(names, len(times)), "time": np.tile(times, len(names))}
    return pd.DataFrame(columns | {"survival": curves.at(times).ravel()}).dropna()


def _stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"time": [], "name": []})
    )


def _ticks(end: float) -> Floats:
    power = 10 ** np.floor(np.log10(end / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if end / (power * factor) <= 8)
    return np.arange(0, end * (1 + 1e-9), step).round(12)
