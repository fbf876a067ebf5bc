"""Do the forecast risks come true? Calibration at a horizon, and over whole curves."""

import altair as alt
import pandas as pd

from kernet_core.charts.chart import ACCENT, GREY, INK, Chart, source, tooltips
from kernet_core.charts.lines import model_colour


def calibration_chart(calibration: pd.DataFrame, horizon: str) -> Chart:
    """Observed against forecast risk, with the first model's intervals."""
    points = calibration.rename(columns={"model": "name"})
    first = points[points["name"] == points["name"].iloc[0]]
    top = min(
        1.0, 1.05 * max(points[["predicted", "observed"]].max().max(), first["upper"].max(), 0.01)
    )
    scale, axis = alt.Scale(domain=[0, top], nice=False), alt.Axis(format="~%", tickCount=5)
    x = alt.X("predicted:Q", title=f"Forecast risk by {horizon}", scale=scale, axis=axis)
    y = alt.Y("observed:Q", title="Observed risk", scale=scale, axis=axis)
    colour = model_colour(points)
    tips = tooltips(name="Model", predicted="Forecast|.1%", observed="Observed|.1%", n="Rows|,")
    layers = [
        source("ideal").mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(x=x, y=y),
        source("first")
        .mark_rule()
        .encode(x=x, y=alt.Y("lower:Q"), y2=alt.Y2("upper:Q"), color=colour),
        source("points")
        .mark_line(point=True, strokeWidth=1.5)
        .encode(x=x, y=y, color=colour, tooltip=tips),
    ]
    ideal = pd.DataFrame({"predicted": [0, top], "observed": [0, top]})
    return Chart.of(
        f"Calibration at {horizon}", layers, 300, ideal=ideal, first=first, points=points
    )


def d_calibration_chart(bins: pd.DataFrame) -> Chart:
    """The first model's ten bins, each of which should hold a tenth of the rows."""
    own = bins[bins["model"] == bins["model"].iloc[0]]
    own = own.assign(label=[f"{10 * tenth}–{10 * tenth + 10}" for tenth in range(len(own))])
    title = "Forecast survival at the time of the event (%)"
    x = alt.X("label:N", sort=None, title=title, axis=alt.Axis(labelAngle=0, labelFontSize=11))
    y = alt.Y("share:Q", title="Share of rows", axis=alt.Axis(format="~%", tickCount=5))
    tips = tooltips(label="Bin", share="Share|.1%")
    layers = [
        source("bins").mark_bar(color=ACCENT, opacity=0.8).encode(x=x, y=y, tooltip=tips),
        source("bins").mark_rule(color=INK).encode(x=x, y=alt.Y("lower:Q"), y2=alt.Y2("upper:Q")),
        source("even").mark_rule(color=GREY, strokeDash=[4, 4], strokeWidth=1.5).encode(y=y),
    ]
    return Chart.of("D-calibration", layers, 330, bins=own, even=pd.DataFrame({"share": [0.1]}))
