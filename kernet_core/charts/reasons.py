"""Why a risk is what it is: a step per feature, from the cohort's average to the record's."""

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.record.reasons import Why
from kernet_core.analysis.record.words import points_text
from kernet_core.charts.bars import SPLIT_LINES
from kernet_core.charts.chart import (
    ACCENT,
    GREY,
    INK,
    SECOND,
    Chart,
    colour_by_name,
    source,
    tooltips,
    wrapped,
)
from kernet_core.charts.wording import percent_text

_MAX_STEPS = 8
_RAISES, _LOWERS = "Raises the risk", "Lowers the risk"


def why_chart(why: Why, heading: str) -> Chart:
    """`heading` names the risk, such as "Risk by 365 days"."""
    parts = why.largest(_MAX_STEPS)
    change = parts["contribution"].to_numpy()
    ends = why.average + np.r_[0, change.cumsum(), change.sum()]
    named = (parts["feature"] + " = " + parts["value"]).where(
        parts["value"] != "", parts["feature"]
    )
    labels = ["Whole cohort", *named, "This record"]
    steps = pd.DataFrame(
        {
            "label": labels,
            # Labels that are cut to the same text stay separate steps.
            "lines": [wrapped(text, 30, 2) + "\u200b" * n for n, text in enumerate(labels)],
            "start": np.r_[ends[0], ends[:-1]],
            "end": ends,
            "name": ["", *np.where(change > 0, _RAISES, _LOWERS), ""],
            "text": [percent_text(why.average), *map(_signed, change), percent_text(why.risk)],
        }
    )
    steps["right"] = steps[["start", "end"]].max(axis=1)
    names = two_line_axis(220)
    y = alt.Y("lines:N", scale=alt.Scale(domain=steps["lines"].tolist()), title=None, axis=names)
    room = max(np.ptp(ends), 0.2 * ends.max(), 1e-4)
    span = alt.Scale(domain=[ends.min() - 0.06 * room, ends.max() + 0.25 * room], nice=False)
    x = alt.X(
        "end:Q", title=heading, scale=span, axis=alt.Axis(format="~%", tickCount=5, labelFlush=True)
    )
    colour = colour_by_name([_RAISES, _LOWERS], [SECOND, ACCENT])
    tips = tooltips(label="Feature", text="Points", end="Risk so far|.1%")
    layers = [
        source("first").mark_rule(color=GREY, strokeDash=[3, 3]).encode(x=x),
        source("parts")
        .mark_bar(size=16)
        .encode(x=x, x2=alt.X2("start:Q"), y=y, color=colour, tooltip=tips),
        source("totals").mark_point(filled=True, size=90, opacity=1, color=INK).encode(x=x, y=y),
        source("steps")
        .mark_text(align="left", dx=8, color=INK)
        .encode(x=alt.X("right:Q", title=heading), y=y, text=alt.Text("text:N")),
    ]
    tables = {"first": steps[:1], "parts": steps[1:-1], "totals": steps.iloc[[0, -1]]}
    return Chart.of("Why this risk", layers, 300, steps=steps, **tables)


def two_line_axis(pixels: int) -> alt.Axis:
    """For labels that may hold a line break, each centred on its mark."""
    offset = alt.ExprRef(expr="indexof(datum.value, '\\n') < 0 ? 0 : -7")
    return alt.Axis(
        labelLimit=pixels,
        labelColor=INK,
        labelFlush=False,
        labelExpr=SPLIT_LINES,
        labelOffset=offset,
    )


def _signed(change: float) -> str:
    return points_text(change).removesuffix(" points")
