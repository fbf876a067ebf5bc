"""A bar per feature, with optional intervals."""

import altair as alt
import pandas as pd

from kernet_core.charts.chart import (
    ACCENT,
    INK,
    Chart,
    source,
    tooltips,
    wrapped,
)
from kernet_core.charts.figure import KeyEntry

MAX_BARS = 20
SPLIT_LINES = "split(datum.label, '\\n')"
_BAR_PIXELS = 30


def importance_chart(importance: pd.DataFrame) -> Chart:
    top = importance.sort_values("importance", ascending=False).head(MAX_BARS)
    bars = top.rename(columns={"feature": "label", "importance": "value"})
    axis = "Rise in the integrated Brier score when the column is shuffled"
    return bar_chart("Permutation importance", bars, axis, ".3~r", alt.ColorValue(ACCENT))


def bar_chart(title: str, bars: pd.DataFrame, axis: str, form: str, colour: object) -> Chart:
    lines = [wrapped(label, 40, max_lines=2) for label in bars["label"]]
    # Labels that are cut to the same text stay separate bars.
    bars = bars.assign(lines=[text + "\u200b" * number for number, text in enumerate(lines)])
    names = alt.Axis(
        labelLimit=300,
        labelColor=INK,
        labelFlush=False,
        labelExpr=SPLIT_LINES,
        labelOffset=alt.ExprRef(expr="indexof(datum.value, '\\n') < 0 ? 0 : -7"),
    )
    y = alt.Y("lines:N", sort=None, title=None, axis=names)
    x = alt.X("value:Q", title=axis, axis=alt.Axis(format=form, tickCount=6))
    tips = tooltips(label="Feature", value=f"Value|{form}")
    layers = [source("bars").mark_bar(size=16).encode(x=x, y=y, color=colour, tooltip=tips)]
    if "lower" in bars:
        layers.append(
            source("bars")
            .mark_rule(color=INK)
            .encode(x=alt.X("lower:Q"), x2=alt.X2("upper:Q"), y=y)
        )
    chart = Chart.of(title, layers, _BAR_PIXELS * max(len(bars), 2), bars=bars)
    return chart.with_key(KeyEntry("whisker", "95% interval")) if "lower" in bars else chart
