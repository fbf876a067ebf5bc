"""A record's forecast, and the clusters that it rests on over time or after a what-if."""

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.record.members import describe_members
from kernet_core.arrays import Floats
from kernet_core.charts.causes import CAUSE_COLOURS, FREE, FREE_COLOUR, cause_text
from kernet_core.charts.chart import (
    ACCENT,
    GREY,
    SECOND,
    Chart,
    colour_by_name,
    hover_layer,
    hover_points,
    percent_axis,
    set_colours,
    source,
    time_title,
    tooltips,
    wrapped,
)
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.lines import Forecast, forecast_chart, time_axis
from kernet_core.charts.reasons import two_line_axis
from kernet_core.charts.wording import POPULATION_LABEL, cluster_labels
from kernet_core.models.kernet.clusters import POPULATION

_REST = "Other clusters"
_MAX_STEPS = 150


def evidence_chart(
    evidence: Evidence, cause: object = None, other: Forecast | None = None
) -> Chart:
    """The forecast with its band, beside the cohort's curve or another on `drawn_times`.

    With competing events it shows the risk of one cause, and otherwise survival.
    """
    times, cohort = drawn_times(evidence), evidence.population_curve
    own = forecast_of(evidence, "This record", ACCENT, cause)
    usual = cohort.risk(times, cause) if evidence.has_competing else cohort.at(times)
    other = other or Forecast("Whole cohort", GREY, usual[0])
    risk_of = cause_text(cohort.causes, cause) * evidence.has_competing
    return forecast_chart(times, [own, other], evidence.unit, evidence.from_now, risk_of)


def stacked_chart(evidence: Evidence) -> Chart:
    """Every cause's risk, with the chance of being event-free above them."""
    times, curve = drawn_times(evidence), evidence.curve
    names = [*(cause_text(curve.causes, cause) for cause in curve.causes), FREE]
    shares = np.vstack([*(curve.risk(times, cause) for cause in curve.causes), curve.at(times)])
    tops = shares.cumsum(axis=0)
    bands = pd.concat(
        pd.DataFrame({"time": times, "name": name, "share": share, "low": top - share, "high": top})
        for name, share, top in zip(names, shares, tops, strict=True)
    )
    x = time_axis(time_title(evidence.unit, "from now" * evidence.from_now))
    colour = colour_by_name(names, [*CAUSE_COLOURS[: len(curve.causes)], FREE_COLOUR], 120)
    tips = tooltips(name="Outcome", time="Time|,.4~r", share="Chance|.1%")
    layers = [
        source("bands")
        .mark_area(opacity=0.9)
        .encode(x=x, y=percent_axis("low", "Chance"), y2=alt.Y2("high:Q"), color=colour),
        hover_layer(x=x, y=percent_axis("middle", "Chance"), tooltip=tips),
    ]
    hover = hover_points(bands.assign(middle=(bands["low"] + bands["high"]) / 2))
    chart = Chart.of("Every outcome", layers, 200, bands=bands, hover=hover)
    return chart.with_key(KeyEntry("band", "Each band's height is the chance of that outcome"))


def forecast_of(evidence: Evidence, name: str, colour: str, cause: object = None) -> Forecast:
    times, curve = drawn_times(evidence), evidence.curve
    if evidence.has_competing:
        values, band = curve.risk(times, cause), evidence.risk_band(times, cause)
    else:
        values, band = curve.at(times), evidence.band(times)
    return Forecast(name, colour, values[0], band, evidence.supported_for)


def drawn_times(evidence: Evidence) -> Floats:
    """From now to the end of follow-up, through the curve's own corners so that spikes show."""
    knots = evidence.curve.times - (evidence.elapsed or 0)
    corners = knots[knots > 0][:: len(knots) // 300 + 1]
    return np.union1d(corners, np.linspace(0, knots[-1], 60))


def shares_chart(evidence: Evidence, leading: ClusterSets, unit: str) -> Chart:
    """The leading clusters' shares of the people at risk, step by step."""
    ledger = evidence.ledger[evidence.ledger["step_end"] >= (evidence.elapsed or 0)]
    ends = ledger["step_end"].unique()
    ledger = ledger[ledger["step_end"].isin(ends[:: len(ends) // _MAX_STEPS + 1])]
    names = [*leading.names, _REST, POPULATION_LABEL]
    place = np.r_[
        np.where(leading.of_cluster < 0, len(leading), leading.of_cluster), len(leading) + 1
    ]
    table = ledger.groupby([ledger["step_start"].rename("time"), place[ledger["cluster"]]])["share"]
    steps = table.sum().rename_axis(["time", "place"]).reset_index()
    closing = steps[steps["time"] == steps["time"].max()].assign(time=ends.max(initial=0))
    steps = pd.concat([steps, closing]).drop_duplicates(["time", "place"])
    steps = steps.assign(name=np.array(names)[steps["place"]])
    area = (
        source("steps")
        .mark_area(interpolate="step-after", opacity=0.9)
        .encode(
            x=time_axis(time_title(unit), zero=False),
            y=alt.Y(
                "share:Q",
                stack="normalize",
                title="Share of the forecast",
                axis=alt.Axis(format="%"),
            ),
            order=alt.Order("place:Q"),
            color=colour_by_name(names, [*set_colours(leading), "#B9C1C8", "#5B6670"], 150),
            tooltip=tooltips(name="Source"),
        )
    )
    return Chart.of("Shares over time", [area], 240, steps=steps)


def moved_chart(before: Evidence, after: Evidence) -> Chart:
    """Each leading cluster's share before and after the edit."""
    names = ["This record", "What if"]
    shares = pd.concat(
        [evidence.clusters.set_index("cluster")["share"] for evidence in (before, after)],
        axis=1,
        keys=["before", "after"],
    ).fillna(0.0)
    shares = shares.loc[shares.max(axis=1).nlargest(8).index].sort_values("before", ascending=False)
    real = shares.index[shares.index != POPULATION]
    who = dict(zip(real, describe_members(before.model, real.to_numpy(), most=1), strict=True))
    labels = [
        "\n".join([name, wrapped(who.get(number, ""), 44, max_lines=1)]).strip()
        for number, name in zip(shares.index, cluster_labels(shares.index), strict=True)
    ]
    pairs = shares.assign(label=labels).reset_index(drop=True)
    dots = pairs.rename(columns=dict(zip(["before", "after"], names, strict=True)))
    dots = dots.melt("label", var_name="name", value_name="share")
    y = alt.Y("label:N", sort=None, title=None, axis=two_line_axis(260))
    x = alt.X("share:Q", title="Share of the forecast", axis=alt.Axis(format="~%", tickCount=5))
    layers = [
        source("pairs")
        .mark_rule(color=GREY)
        .encode(x=alt.X("before:Q"), x2=alt.X2("after:Q"), y=y),
        source("dots")
        .mark_point(filled=True, size=110, opacity=0.9)
        .encode(
            x=x,
            y=y,
            color=colour_by_name(names, [ACCENT, SECOND]),
            tooltip=tooltips(label="Source", name="Forecast", share="Share|.1%"),
        ),
    ]
    return Chart.of("How the evidence moved", layers, 300, pairs=pairs, dots=dots)
