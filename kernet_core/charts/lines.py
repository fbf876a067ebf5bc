"""Named lines over time with optional bands: forecasts, scores and effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.arrays import Floats
from kernet_core.charts.chart import (
    ACCENT,
    GREY,
    SECOND,
    THIRD,
    Chart,
    colour_by_name,
    percent_axis,
    source,
    time_title,
    tooltips,
)

MODEL_COLOURS = {"Kernet": ACCENT, "No features": GREY, "Cox": "#E69F00", "XGBoost": SECOND}


@dataclass(frozen=True, eq=False)
class Forecast:
    """One curve to draw, on times shared with the others."""

    name: str
    colour: str
    survival: Floats
    band: tuple[Floats, Floats] | None = None


def forecast_chart(
    times: Floats, forecasts: Sequence[Forecast], unit: str, from_now: bool
) -> Chart:
    table = pd.concat(
        pd.DataFrame({"name": f.name, "time": times, "estimate": f.survival}).assign(
            lower=f.band[0] if f.band else np.nan, upper=f.band[1] if f.band else np.nan
        )
        for f in forecasts
    )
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
    table = pd.concat([ratios.assign(name=name, time=effects["time"]), flat])
    y = alt.Y("estimate:Q", title="Hazard ratio", scale=alt.Scale(type="log", nice=False))
    colour = colour_by_name([name, "No effect"], [THIRD, GREY])
    return _line_chart(name, table, time_title(unit), y, ".2f", colour, height=190)


def model_colour(table: pd.DataFrame) -> alt.Color:
    names = table["name"].unique().tolist()
    return colour_by_name(names, [MODEL_COLOURS.get(name, THIRD) for name in names], 5)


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
    lines = source("lines").encode(x=x, color=colour)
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
        lines.mark_area(opacity=0.16).encode(y=band_floor, y2="upper:Q"),
        lines.mark_line(strokeWidth=2).encode(y=y, tooltip=tips),
    ]
    return Chart.of(title, layers, height, lines=table.reset_index(drop=True))
