"""Which clusters a forecast rests on, and how that shifts over time or with a what-if."""

import altair as alt
import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.record.evidence import Evidence
from kernet_core.arrays import Floats
from kernet_core.charts.chart import (
    ACCENT,
    GREY,
    INK,
    SECOND,
    Chart,
    colour_by_name,
    set_colours,
    source,
    time_title,
    tooltips,
)
from kernet_core.charts.lines import Forecast, forecast_chart
from kernet_core.charts.wording import POPULATION_LABEL, cluster_labels

_REST = "Other clusters"
_MAX_STEPS = 150


def evidence_chart(evidence: Evidence, other: Forecast | None = None) -> Chart:
    """The forecast with its band, beside the cohort's curve or another on `drawn_times`."""
    times = drawn_times(evidence)
    own = forecast_of(evidence, "This record", ACCENT, times)
    other = other or Forecast("Everyone in training", GREY, evidence.population_curve.at(times)[0])
    return forecast_chart(times, [own, other], evidence.unit, bool(evidence.elapsed))


def forecast_of(evidence: Evidence, name: str, colour: str, times: Floats) -> Forecast:
    survival = evidence.curve.at(times)[0]
    return Forecast(name, colour, survival, evidence.band(times), evidence.supported_for)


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
    axis = alt.Axis(tickCount=7, grid=False)
    area = (
        source("steps")
        .mark_area(interpolate="step-after", opacity=0.9)
        .encode(
            x=alt.X(
                "time:Q", title=time_title(unit), scale=alt.Scale(nice=False, zero=False), axis=axis
            ),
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
    shares = shares.loc[shares.max(axis=1).nlargest(10).index].sort_values(
        "before", ascending=False
    )
    pairs = shares.assign(label=cluster_labels(shares.index)).reset_index(drop=True)
    dots = pairs.rename(columns=dict(zip(["before", "after"], names, strict=True)))
    dots = dots.melt("label", var_name="name", value_name="share")
    y = alt.Y("label:N", sort=None, title=None, axis=alt.Axis(labelColor=INK, labelLimit=200))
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
