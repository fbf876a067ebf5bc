"""Charts with a line per feature: the groups' heatmap, and the contrast of two groups."""

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.profiles import MEAN, Profiles
from kernet_core.charts.bars import SPLIT_LINES, bar_chart
from kernet_core.charts.chart import (
    GREY,
    INK,
    Chart,
    colour_by_name,
    source,
    tooltips,
    wrapped,
)
from kernet_core.charts.wording import median_text

_LINE_PIXELS, _LETTER_PIXELS = 19, 6.6
_LEVEL_HEADINGS = 7
SHADE = alt.Color(
    "share:Q",
    scale=alt.Scale(domain=[0, 1], range=["#F3F8F8", "#075E60"], interpolate="lab"),
    legend=None,
)
ON_SHADE = alt.ExprRef(expr="datum.share > 0.55 ? 'white' : '#17262B'")


def heatmap_chart(findings: Findings, profiles: Profiles, max_rows: int) -> Chart:
    cells, names = profiles.heatmap(max_rows), [*profiles.names, profiles.whole]
    medians = [*findings.outcomes.outlines().medians[list(profiles.numbers)], np.nan]
    headings = [
        # Names that are cut short to the same text stay separate columns.
        _heading(name, size, median, len(names)) + "\u200b" * number
        for number, (name, size, median) in enumerate(
            zip(names, profiles.sizes, medians, strict=True)
        )
    ]
    # Many columns leave each no room for a level heading.
    slanted = len(names) > _LEVEL_HEADINGS
    cells = cells.assign(
        line=np.arange(len(cells)) // len(names),
        heading=np.array(headings)[cells["set"]],
        name=np.array(names)[cells["set"]],
    )
    lines = cells.drop_duplicates("line")[["line", "feature", "level"]]
    lines["label"] = [wrapped(level, 30, max_lines=1) for level in lines["level"]]
    firsts = lines.drop_duplicates("feature")
    room = lines["feature"].value_counts()
    firsts = firsts.assign(label=[wrapped(name, 32, room[name]) for name in firsts["feature"]])
    indent = max(map(len, lines["label"]), default=0) * _LETTER_PIXELS
    tallest = max(heading.count("\n") for heading in headings)
    top = alt.Axis(
        orient="top",
        labelAngle=-50 if slanted else 0,
        labelAlign="left" if slanted else "center",
        labelLimit=320,
        labelFlush=False,
        labelOverlap=False,
        labelExpr=SPLIT_LINES,
        labelPadding=6 + 14 * tallest,
        labelLineHeight=14,
        labelColor=INK,
        ticks=False,
        domain=False,
    )
    y = alt.Y("line:O", axis=None)
    grid = source("cells").encode(x=alt.X("heading:N", sort=headings, title=None, axis=top), y=y)
    tips = tooltips(
        name="Set",
        feature="Feature",
        level="Value",
        people="Rows|," if findings.is_history else "People|,",
        share="Share|.1%",
    )
    margin = {"x": alt.XValue(0), "y": y}
    layers = [
        grid.mark_rect().encode(color=SHADE, tooltip=tips),
        grid.mark_text(fontSize=11, color=ON_SHADE)
        .encode(text=alt.Text("share:Q", format=".0%"))
        .transform_filter("isValid(datum.share)"),
        source("lines")
        .mark_text(align="right", dx=-8, fontSize=12, color=INK)
        .encode(text=alt.Text("label:N"), tooltip=tooltips(level="Value"), **margin),
        source("firsts")
        .mark_text(
            align="right", dx=-indent - 22, fontSize=12, fontWeight=700, lineBreak="\n", color=INK
        )
        .encode(text=alt.Text("label:N"), tooltip=tooltips(feature="Feature"), **margin),
        source("firsts")
        .mark_rule(color=GREY, yOffset=-_LINE_PIXELS / 2, xOffset=-indent - 14)
        .encode(x2=alt.X2Value("width"), **margin),
    ]
    tables = {"cells": cells, "lines": lines, "firsts": firsts}
    title = f"Share of each column's members with each value, {findings.population.label}"
    return Chart.of(title, layers, _LINE_PIXELS * len(lines), **tables)


def _heading(name: str, size: int, median: float, columns: int) -> str:
    if columns > _LEVEL_HEADINGS:
        return f"{wrapped(name, 28, max_lines=1)} (n = {size:,})"
    middle = " " if np.isnan(median) else f"median {median_text(median)}"
    return "\n".join([wrapped(name, 100 // columns, max_lines=4), f"n = {size:,}", middle])


def contrast_chart(contrast: pd.DataFrame, names: list[str], colours: list[str]) -> Chart:
    """Bars toward the set that has more of each feature."""
    top = contrast.head(12)
    finite = top["difference"].abs().replace(np.inf, np.nan).max()
    longest = 1.2 * finite if finite > 0 else 3.0
    sides = [f"Higher in {wrapped(name, 30, max_lines=1)}" for name in names]
    sides[1] += "\u200b"  # Two names may be cut to the same text.
    bars = pd.DataFrame(
        {
            "label": np.where(
                top["level"] == MEAN, top["feature"], top["feature"] + ": " + top["level"]
            ),
            "value": top["difference"].clip(-longest, longest),
            "name": np.where(top["difference"] > 0, *sides),
        }
    )
    colour = colour_by_name(sides, colours, 45)
    return bar_chart("What sets the two apart", bars, "Standardised difference", ".2f", colour)
