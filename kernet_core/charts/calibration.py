"""Do the forecast risks come true? Would acting on them help?."""

from itertools import cycle

import altair as alt
import pandas as pd

from kernet_core.analysis.accuracy.measures import TREAT_ALL, TREAT_NONE
from kernet_core.charts.chart import (
    ACCENT,
    GREY,
    INK,
    THIRD,
    Chart,
    colour_by_name,
    source,
    tooltips,
)
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.lines import MODEL_COLOURS

_SPARE_COLOURS = (THIRD, "#CC79A7", "#0072B2", "#999933")
_POLICY_COLOURS = {TREAT_ALL: GREY, TREAT_NONE: "#5B6670"}
_LEGEND_LETTERS = 62


def calibration_chart(
    groups: pd.DataFrame, horizon: str, smooth: pd.DataFrame | None = None
) -> Chart:
    """Observed against forecast risk: each model's smooth curve, and the first model's groups."""
    name = groups["model"].iloc[0]
    points = groups[groups["model"] == name].rename(columns={"model": "name"})
    curves = (points.head(0) if smooth is None else smooth).rename(columns={"model": "name"})
    highest = pd.concat([points["predicted"], points["upper"], curves["predicted"]]).max()
    top = min(1.0, 1.05 * max(highest, points["observed"].max(), 0.01))
    scale, axis = alt.Scale(domain=[0, top], nice=False), alt.Axis(format="~%", tickCount=5)
    x = alt.X("predicted:Q", title=f"Forecast risk by {horizon}", scale=scale, axis=axis)
    y = alt.Y("observed:Q", title="Observed risk", scale=scale, axis=axis)
    colour = _colour([name, *curves["name"]])
    limits = {"x": x, "y": alt.Y("lower:Q"), "y2": alt.Y2("upper:Q"), "color": colour}
    tips = tooltips(name="Model", predicted="Forecast|.1%", observed="Observed|.1%", n="Rows|,")
    layers = [
        source("ideal").mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(x=x, y=y),
        source("band").mark_area(opacity=0.15, clip=True).encode(**limits),
        source("curves").mark_line(strokeWidth=1.5, clip=True).encode(x=x, y=y, color=colour),
        source("band").mark_line(strokeWidth=2.5, clip=True).encode(x=x, y=y, color=colour),
        source("points").mark_rule().encode(**limits),
        source("points")
        .mark_point(filled=True, size=45, opacity=1)
        .encode(x=x, y=y, color=colour, tooltip=tips),
    ]
    ideal = pd.DataFrame({"predicted": [0, top], "observed": [0, top]})
    tables = {"ideal": ideal, "band": curves[curves["name"] == name], "curves": curves}
    return Chart.of(f"Calibration at {horizon}", layers, 320, points=points, **tables).with_key(
        KeyEntry("dashed", "Perfect calibration"),
        KeyEntry("line", "Smooth calibration curve"),
        KeyEntry("band", f"95% band for {name}"),
        KeyEntry("point", f"Rows grouped by {name}'s forecast, with 95% intervals"),
    )


def decision_chart(benefit: pd.DataFrame, horizon: str) -> Chart:
    """Net benefit by threshold, with the first model's band."""
    lines = benefit.rename(columns={"model": "name"})
    name, top = lines["name"].iloc[0], max(lines["net_benefit"].max(), 1e-3) * 1.1
    percent = alt.Axis(format="~%", tickCount=6)
    title = f"Act if the risk by {horizon} is at least"
    x = alt.X("threshold:Q", title=title, scale=alt.Scale(nice=False), axis=percent)
    scale = alt.Scale(domain=[-top / 5, top], nice=False)
    y = alt.Y("net_benefit:Q", title="Net benefit", scale=scale, axis=alt.Axis(tickCount=6))
    colour, policy = _colour(list(lines["name"])), lines["name"].isin(_POLICY_COLOURS)
    tips = tooltips(name="Policy", threshold="Threshold|.1%", net_benefit="Net benefit|.3f")
    layers = [
        source("band")
        .mark_area(opacity=0.15, clip=True)
        .encode(x=x, y=alt.Y("lower:Q"), y2=alt.Y2("upper:Q"), color=colour),
        source("policies")
        .mark_line(strokeWidth=1.5, strokeDash=[5, 4], clip=True)
        .encode(x=x, y=y, color=colour),
        source("models").mark_line(strokeWidth=1.5, clip=True).encode(x=x, y=y, color=colour),
        source("band").mark_line(strokeWidth=2.5, clip=True).encode(x=x, y=y, color=colour),
        source("models")
        .mark_point(size=200, opacity=0, filled=True, clip=True)
        .encode(x=x, y=y, tooltip=tips),
    ]
    tables = {"band": lines[lines["name"] == name], "policies": lines[policy]}
    chart = Chart.of(f"Decision curve at {horizon}", layers, 320, models=lines[~policy], **tables)
    return chart.with_key(
        KeyEntry("line", "Acting on the forecasts"),
        KeyEntry("band", f"95% band for {name}"),
        KeyEntry("dashed", "Acting on everyone, or on nobody"),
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
    chart = Chart.of("D-calibration", layers, 330, bins=own, even=pd.DataFrame({"share": [0.1]}))
    return chart.with_key(
        KeyEntry("dashed", "The share if the curves are right"), KeyEntry("whisker", "95% interval")
    )


def _colour(names: list[str]) -> alt.Color:
    known, spare = MODEL_COLOURS | _POLICY_COLOURS, cycle(_SPARE_COLOURS)
    colours = {name: known.get(name) or next(spare) for name in dict.fromkeys(names)}
    return colour_by_name(list(colours), list(colours.values()), _LEGEND_LETTERS)
