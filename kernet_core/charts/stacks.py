"""What became of people: every cause's risk stacked, with the event-free above them."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.outcomes import Observed, Outcomes
from kernet_core.analysis.groups.outlines import risk_counts
from kernet_core.charts.at_risk import at_risk_layers, at_risk_tables, that_fit, time_channel
from kernet_core.charts.causes import CAUSE_COLOURS, FREE, FREE_COLOUR, cause_text
from kernet_core.charts.chart import (
    GREY,
    INK,
    Chart,
    colour_by_name,
    percent_axis,
    source,
    time_title,
    tooltips,
    wrapped,
)
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.wording import time_text

_KEY = KeyEntry("band", "Each band's height is the Aalen-Johansen estimate of that cause's risk")
_HEIGHT = 240
_ACROSS, _PANEL, _HEAD, _FOOT = 4, 190, 26, 28
_WIDTH_USED = 0.92


def stack_chart(title: str, everyone: Observed, unit: str) -> Chart:
    """One set's causes, over its numbers at risk."""
    bands, counts = _bands(everyone), that_fit(risk_counts(everyone.curves))
    x = time_channel(counts["time"].unique(), bands["time"].max(), unit, from_row=False)
    areas = source("bands").mark_area(interpolate="step-after", opacity=0.9)
    place = {"x": x, "y": percent_axis("low", "Share of people"), "y2": alt.Y2("high:Q")}
    layers = [
        areas.encode(color=_colour(everyone), **place),
        _hover(x=x, y=percent_axis("middle", "Share of people")),
        *at_risk_layers(x, alt.ColorValue(INK), _HEIGHT),
    ]
    tables = at_risk_tables(counts, {0: everyone.names[0]}, _HEIGHT, competing=True, of_rows=False)
    chart = Chart.of(title, layers, _HEIGHT, bands=bands, hover=_spread(bands), **tables)
    return chart.with_key(_KEY)


def fates_chart(findings: Findings, unit: str) -> Chart:
    """A panel per set. Vega's own facets cannot shrink to the page, so they are placed here."""
    outcomes, kind = findings.outcomes, "group" if findings.sets.are_groups else "cluster"
    bands, ticks = _bands(outcomes), outcomes.outlines().ticks
    sets = bands["set"].unique().astype(int)
    across = len(sets) if 0 < len(sets) <= _ACROSS + 1 else _ACROSS
    line, column = np.divmod(np.arange(len(sets)), across)
    top, start = _HEAD + line * (_HEAD + _PANEL + _FOOT), min(ticks, default=0)
    panels = pd.DataFrame({"set": sets, "left": column, "top": top})
    span = max(bands["time"], default=0) - start or 1

    def placed(table: pd.DataFrame, *shares: str) -> pd.DataFrame:
        table = table.merge(panels, how="inner" if "set" in table else "cross")
        pixels = {name: table["top"] + _PANEL * (1 - table[name]) for name in shares}
        return table.assign(
            x=table["left"] + _WIDTH_USED * (table["time"] - start) / span, **pixels
        )

    ticks = ticks[:: 1 + (len(ticks) > 4)]
    times = pd.DataFrame({"time": ticks, "y": -12 / _PANEL, "text": list(map(time_text, ticks))})
    shares = pd.DataFrame({"time": start, "y": np.linspace(0, 1, 5)})
    shares = placed(shares.assign(text=shares["y"].map("{:.0%}".format)), "y")
    names = [wrapped(outcomes.names[number], 110 // across, max_lines=1) for number in sets]
    tables = {
        "bands": placed(bands, "low", "high"),
        "hover": placed(_spread(bands), "middle"),
        "times": placed(times, "y"),
        "shares": shares.assign(x2=shares["x"] + _WIDTH_USED),
        "names": panels.assign(x=column, y=top - 12, text=names),
    }
    x = alt.X(
        "x:Q",
        title=time_title(unit, "from each row" * findings.is_history),
        scale=alt.Scale(domain=[0, across - 1 + _WIDTH_USED], nice=False),
        axis=alt.Axis(labels=False, ticks=False, domain=False, grid=False),
    )
    words = {"x": x, "y": _pixels("y"), "text": alt.Text("text:N")}
    areas = source("bands").mark_area(interpolate="step-after", opacity=0.9)
    place = {"x": x, "y": _pixels("low"), "y2": alt.Y2("high:Q"), "detail": alt.Detail("set:N")}
    grid = source("shares").mark_rule(color=GREY, opacity=0.3)
    percents = source("shares").transform_filter("datum.left == 0")
    layers = [
        areas.encode(color=_colour(outcomes), **place),
        grid.encode(x=x, x2=alt.X2("x2:Q"), y=_pixels("y")),
        percents.mark_text(align="right", dx=-6, fontSize=11, color=INK).encode(**words),
        source("times").mark_text(fontSize=11, color=INK).encode(**words),
        source("names")
        .mark_text(align="left", fontSize=12, fontWeight=600, color=INK)
        .encode(**words),
        _hover(x=x, y=_pixels("middle")),
    ]
    height = int(max(top, default=0)) + _PANEL + _FOOT - 6
    return Chart.of(
        f"What became of each {kind}, {findings.label}", layers, height, **tables
    ).with_key(_KEY)


def _bands(outcomes: Outcomes) -> pd.DataFrame:
    """Each cause's band from `low` to `high`, and then the band of the event-free."""
    risks = outcomes.stacked().reset_index(drop=True)
    high = risks.groupby(["set", "time"])["value"].cumsum()
    bands = risks.assign(low=high - risks["value"], high=high)
    last = bands[bands["cause"] == len(outcomes.causes) - 1]
    free = last.assign(cause=len(outcomes.causes), low=last["high"], high=1.0)
    bands = pd.concat([bands, free.assign(value=free["high"] - free["low"])], ignore_index=True)
    return bands.assign(name=np.take(_names(outcomes), bands["cause"].astype(int)))


def _spread(bands: pd.DataFrame) -> pd.DataFrame:
    """A few points in the middle of each band, to hover over."""
    slot = (bands["time"] / (bands["time"].max() or 1) * 12).round()
    few = bands[~bands.assign(slot=slot).duplicated(["set", "cause", "slot"], keep="last")]
    return few.assign(middle=(few["low"] + few["high"]) / 2)


def _hover(**place: Any) -> alt.Chart:
    tips = tooltips(name="Outcome", time="Time|,.4~r", value="Share|.1%")
    return (
        source("hover").mark_point(size=400, opacity=0, filled=True).encode(tooltip=tips, **place)
    )


def _pixels(field: str) -> alt.Y:
    return alt.Y(f"{field}:Q", scale=None, axis=None)


def _names(outcomes: Outcomes) -> list[str]:
    return [*(cause_text(outcomes.causes, cause) for cause in outcomes.causes), FREE]


def _colour(outcomes: Outcomes) -> alt.Color:
    return colour_by_name(
        _names(outcomes), [*CAUSE_COLOURS[: len(outcomes.causes)], FREE_COLOUR], 100
    )
