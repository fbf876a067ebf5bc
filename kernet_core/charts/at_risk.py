"""A time axis, and the table of numbers at risk that hangs under it."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.charts.chart import GREY, INK, source, time_title, wrapped

_TOP, _ROW = 98, 32
_LETTERS_ACROSS, _LETTERS_ON_HALF = 150, 85


def time_channel(ticks: Floats, end: float, unit: str, from_row: bool) -> alt.X:
    start = float(min(ticks, default=0))
    return alt.X(
        "time:Q",
        title=time_title(unit, "from each row" * from_row),
        scale=alt.Scale(domain=[start, end if end > start else start + 1], nice=False, zero=False),
        axis=alt.Axis(values=list(map(float, ticks)), grid=False, labelFlush=False),
    )


def that_fit(counts: pd.DataFrame, narrow: bool = False) -> pd.DataFrame:
    """The counts at fewer times, if long numbers would run into each other."""
    ticks, largest = counts["time"].unique(), counts[["events", "competing", "censored"]].max()
    letters = sum(len(f"{count:,.0f} / ") for count in largest if count > 0)
    every = letters * len(ticks) // (_LETTERS_ON_HALF if narrow else _LETTERS_ACROSS) + 1
    return counts[counts["time"].isin(ticks[::every])]


def at_risk_layers(x: alt.X, colour: Any, height: int) -> list[Any]:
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
        .encode(x=alt.XValue(0), y=alt.YValue(height + _TOP - 20), text=alt.Text("text:N")),
    ]


def at_risk_tables(
    counts: pd.DataFrame, names: Mapping[int, str], height: int, competing: bool, of_rows: bool
) -> dict[str, pd.DataFrame]:
    """From `Outlines.counts`, for the sets that `names` holds."""
    counts, ways = counts[counts["set"].isin(names)], ["events", *["competing"] * competing]
    ways.append("censored")
    pixels = height + _TOP + _ROW * np.arange(len(names))
    cells = {
        "pixel": counts["set"].map(dict(zip(names, pixels, strict=True))),
        "time": counts["time"],
        "at_risk": counts["at_risk"].map("{:,.0f}".format),
        "left": [" / ".join(f"{n:,.0f}" for n in row) for row in counts[ways].to_numpy()],
    }
    heading = f"{'Rows' if of_rows else 'Number'} at risk, with {' / '.join(ways)} before then"
    heading += ". Late entry can make it rise" * bool(counts["to_enter"].any())
    labels = [wrapped(name, 22, max_lines=2) for name in names.values()]
    return {
        "risk": pd.DataFrame(cells),
        "labels": pd.DataFrame({"name": list(names.values()), "label": labels, "pixel": pixels}),
        "heading": pd.DataFrame({"text": [heading]}),
    }
