"""A few people's follow-up as bars, to show how an answer would read their rows."""

import altair as alt
import pandas as pd

from kernet_core.charts.chart import ACCENT, GREY, SECOND, Chart, source, time_title
from kernet_core.charts.figure import KeyEntry

_ROW_HEIGHT = 22


def follow_up_chart(spans: pd.DataFrame, unit: str) -> Chart:
    """`spans` has a row per stretch of follow-up: person, entry, time and ended."""
    spans = spans.astype({"person": str})
    waits = spans.groupby("person", sort=False)["entry"].min().reset_index().assign(zero=0.0)
    order = {name: place for place, name in enumerate(waits["person"])}
    spans, waits = (table.assign(place=table["person"].map(order)) for table in (spans, waits))
    axis = alt.Axis(ticks=False, domain=False, labelLimit=150, labelPadding=8)
    y = alt.Y("person:N", title=None, sort=alt.EncodingSortField("place", "min"), axis=axis)

    def at(table: str, field: str) -> alt.Chart:
        x = alt.X(f"{field}:Q", title=time_title(unit), axis=alt.Axis(tickCount=6))
        return source(table).encode(x=x, y=y)

    layers = [
        at("waits", "zero").mark_rule(color=GREY, strokeDash=[2, 3]).encode(x2=alt.X2("entry:Q")),
        at("spans", "entry").mark_rule(color=ACCENT, strokeWidth=4).encode(x2=alt.X2("time:Q")),
        at("spans", "entry").mark_tick(color=ACCENT, thickness=2, size=12, opacity=1),
        at("ends", "time").mark_point(color=SECOND, filled=True, size=90, opacity=1),
    ]
    height = 60 + _ROW_HEIGHT * len(waits)
    tables = {"waits": waits, "spans": spans, "ends": spans[spans["ended"]]}
    return Chart.of("A few people's follow-up", layers, height, **tables).with_key(
        KeyEntry("line", "Followed"),
        KeyEntry("tick", "A row begins"),
        KeyEntry("dashed", "Not yet followed"),
        KeyEntry("point", "An event"),
    )
