"""Named lines over time with optional bands: forecasts, scores and effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.charts.chart import (
    ACCENT,
    FADING_LINE,
    GREY,
    SECOND,
    THIRD,
    Chart,
    colour_by_name,
    hover_layer,
    hover_points,
    percent_axis,
    source,
    split_where_sparse,
    time_title,
    tooltips,
)
from kernet_core.charts.figure import KeyEntry

MODEL_COLOURS = {"Kernet": ACCENT, "No features": GREY, "Cox": "#E69F00", "XGBoost": SECOND}


# A forecast's band matters most where it is thin, so it fades less than a group's does.
_BAND_OPACITY = alt.FillOpacity(
    "sparse:N", scale=alt.Scale(domain=[False, True], range=[0.18, 0.1]), legend=None
)
_BAND_KEY = KeyEntry("band", "Approximate 95% band at each time")
_FADED_KEY = KeyEntry("faded", "Fewer than 10 similar records are at risk")


@dataclass(frozen=True, eq=False)
class Forecast:
    """One curve to draw, on times shared with the others. It fades after `solid_until`."""

    name: str
    colour: str
    values: Floats
    band: tuple[Floats, Floats] | None = None
    solid_until: float = np.inf


def forecast_chart(
    times: Floats, forecasts: Sequence[Forecast], unit: str, from_now: bool, risk_of: str = ""
) -> Chart:
    """The chances of being event-free, or the risks of the cause that `risk_of` names."""
    table = pd.concat(_points(times, forecast, rising=bool(risk_of)) for forecast in forecasts)
    colour = colour_by_name([f.name for f in forecasts], [f.colour for f in forecasts])
    x_title = time_title(unit, "from now" if from_now else "")
    y = percent_axis("estimate", f"Risk of {risk_of}" if risk_of else "Chance of being event-free")
    chart = _line_chart("Forecast", table, x_title, y, ".1%", colour)
    return chart.with_key(_BAND_KEY, *[_FADED_KEY] * bool(table["sparse"].any()))


def score_chart(scores: pd.DataFrame, measure: str, unit: str) -> Chart:
    """A measure over time for each model, with the band of the first."""
    table = scores.rename(columns={"model": "name"})
    table.loc[table["name"] != table["name"].iloc[0], ["lower", "upper"]] = np.nan
    y = alt.Y("estimate:Q", title=measure, scale=alt.Scale(zero=False))
    title, key = f"{measure} over time", KeyEntry("band", "95% interval, for the first model")
    return _line_chart(title, table, time_title(unit), y, ".3f", model_colour(table)).with_key(key)


def effect_chart(effects: pd.DataFrame, unit: str) -> Chart:
    """One input's hazard ratio over time. Under proportional hazards it would be flat."""
    name = str(effects["input"].iloc[0])
    ratios = np.exp(effects[["effect", "lower", "upper"]]).rename(columns={"effect": "estimate"})
    flat = pd.DataFrame(
        {"name": "No effect", "time": effects["time"].iloc[[0, -1]], "estimate": 1.0}
    )
    table = pd.concat([ratios.assign(name="Estimate", time=effects["time"]), flat])
    y = alt.Y("estimate:Q", title="Hazard ratio", scale=alt.Scale(type="log", nice=False))
    colour = colour_by_name(["Estimate", "No effect"], [THIRD, GREY])
    chart = _line_chart(name, table, time_title(unit), y, ".2f", colour, height=190)
    return chart.with_key(KeyEntry("band", "Approximate 95% credible band"))


def time_axis(title: str, **scale: Any) -> alt.X:
    axis = alt.Axis(tickCount=7, grid=False)
    return alt.X("time:Q", title=title, scale=alt.Scale(nice=False, **scale), axis=axis)


def model_colour(table: pd.DataFrame) -> alt.Color:
    names = table["name"].unique().tolist()
    return colour_by_name(names, [MODEL_COLOURS.get(name, THIRD) for name in names], 80)


def _points(times: Floats, forecast: Forecast, rising: bool) -> pd.DataFrame:
    lower, upper = forecast.band or (np.nan, np.nan)
    # Survival cannot rise and a risk cannot fall, so one limit holds for every later time too.
    if forecast.band and rising:
        lower = np.maximum.accumulate(lower)
    elif forecast.band:
        upper = np.minimum.accumulate(upper)
    columns = {"time": times, "estimate": forecast.values, "lower": lower, "upper": upper}
    return split_where_sparse(pd.DataFrame(columns | {"name": forecast.name}), forecast.solid_until)


def _line_chart(
    title: str,
    table: pd.DataFrame,
    x_title: str,
    y: alt.Y,
    form: str,
    colour: alt.Color,
    height: int = 300,
) -> Chart:
    x = time_axis(x_title)
    lines = source("lines").encode(x=x, color=colour, detail=alt.Detail("sparse:N"))
    tips = tooltips(
        name="Curve",
        time="Time|,.4~r",
        estimate=f"Value|{form}",
        lower=f"95% lower|{form}",
        upper=f"95% upper|{form}",
    )
    band_floor = y.copy()
    band_floor.shorthand = "lower:Q"
    layers = [
        lines.mark_area(opacity=1).encode(
            y=band_floor, y2=alt.Y2("upper:Q"), fillOpacity=_BAND_OPACITY
        ),
        lines.mark_line(strokeWidth=2).encode(y=y, strokeOpacity=FADING_LINE),
        hover_layer(x=x, y=y, tooltip=tips),
    ]
    table = table.assign(sparse=table.get("sparse", False)).reset_index(drop=True)
    return Chart.of(title, layers, height, lines=table, hover=hover_points(table))
