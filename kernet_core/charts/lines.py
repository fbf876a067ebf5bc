"""Named lines over time with optional bands: forecasts, scores and effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.charts.chart import (
    ACCENT,
    FADING_BAND,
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

MODEL_COLOURS = {"Kernet": ACCENT, "No features": GREY, "Cox": "#E69F00", "XGBoost": SECOND}


@dataclass(frozen=True, eq=False)
class Forecast:
    """One curve to draw, on times shared with the others. It fades after `solid_until`."""

    name: str
    colour: str
    survival: Floats
    band: tuple[Floats, Floats] | None = None
    solid_until: float = np.inf


def forecast_chart(
    times: Floats, forecasts: Sequence[Forecast], unit: str, from_now: bool
) -> Chart:
    table = pd.concat(_points(times, forecast) for forecast in forecasts)
    colour = colour_by_name([f.name for f in forecasts], [f.colour for f in forecasts])
    x_title = time_title(unit, "from now" if from_now else "")
    y = percent_axis("estimate", "Chance of being event-free")
    return _line_chart("Forecast", table, x_title, y, ".1%", colour)


def score_chart(scores: pd.DataFrame, measure: str, unit: str) -> Chart:
    """A measure over time for each model, with the band of the first."""
    table = scores.rename(columns={"model": "name"})
    table.loc[table["name"] != table["name"].iloc[0], ["lower", "upper"]] = np.nan
    y = alt.Y("estimate:Q", title=measure, scale=alt.Scale(zero=False))
    return _line_chart(
        f"{measure} over time", table, time_title(unit), y, ".3f", model_colour(table)
    )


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
    return _line_chart(name, table, time_title(unit), y, ".2f", colour, height=190)


def model_colour(table: pd.DataFrame) -> alt.Color:
    names = table["name"].unique().tolist()
    return colour_by_name(names, [MODEL_COLOURS.get(name, THIRD) for name in names], 80)


def _points(times: Floats, forecast: Forecast) -> pd.DataFrame:
    lower, upper = forecast.band or (np.nan, np.nan)
    columns = {"time": times, "estimate": forecast.survival, "lower": lower, "upper": upper}
    table = pd.DataFrame(columns).assign(name=forecast.name)
    # Survival cannot rise, so an upper limit holds for every later time too.
    table["upper"] = table["upper"].cummin()
    return split_where_sparse(table, forecast.solid_until)


def _line_chart(
    title: str,
    table: pd.DataFrame,
    x_title: str,
    y: alt.Y,
    form: str,
    colour: alt.Color,
    height: int = 300,
) -> Chart:
    axis = alt.Axis(tickCount=7, grid=False)
    x = alt.X("time:Q", title=x_title, scale=alt.Scale(nice=False), axis=axis)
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
            y=band_floor, y2=alt.Y2("upper:Q"), fillOpacity=FADING_BAND
        ),
        lines.mark_line(strokeWidth=2).encode(y=y, strokeOpacity=FADING_LINE),
        hover_layer(x=x, y=y, tooltip=tips),
    ]
    table = table.assign(sparse=table.get("sparse", False)).reset_index(drop=True)
    return Chart.of(title, layers, height, lines=table, hover=hover_points(table))
