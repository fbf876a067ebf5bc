"""Plotly figures to zoom into and click: the cluster map, the dendrogram and the live loss."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.cluster import hierarchy

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.linkage import Tree
from kernet_core.charts.chart import ACCENT, FONT, GREY, SECOND, set_colours
from kernet_core.progress import Progress

_DENDROGRAM_LEAVES = 40
_HIDDEN_AXIS = {"showticklabels": False, "showgrid": False, "zeroline": False}


def map_figure(
    clusters: pd.DataFrame, groups: Groups, chosen: Sequence[int], rows: str = "records"
) -> go.Figure:
    """A bubble per cluster, with its area in proportion to its members. Outliers are crosses."""
    largest, traces = clusters["people"].max() or 1, []
    for number, (name, colour) in enumerate(
        zip(groups.names, set_colours(groups.sets), strict=True)
    ):
        own = clusters[clusters["group"] == number]
        marker = {
            "size": np.maximum(46 * np.sqrt(own["people"] / largest), 7),
            "color": colour,
            "opacity": 0.75,
            "symbol": np.where(own["outlier"], "x", "circle"),
            "line": {"width": np.where(own["cluster"].isin(chosen), 4, 0.5), "color": GREY},
        }
        notes = np.where(own["outlier"], " (outlier)", "")
        traces.append(
            go.Scatter(
                x=own["x"],
                y=own["y"],
                mode="markers+text",
                text=own["cluster"].astype(str).where(own["cluster"].isin(chosen), "").tolist(),
                textposition="top center",
                name=_as_text(name),
                marker=marker,
                unselected={"marker": {"opacity": 0.75}},
                customdata=own["cluster"].tolist(),
                hoverinfo="text",
                hovertext=[
                    f"Cluster {cluster}{note}<br>{people:,} {rows}, {events:,} events"
                    for cluster, note, people, events in zip(
                        own["cluster"], notes, own["people"], own["events"], strict=True
                    )
                ],
            )
        )
    return _figure(
        traces,
        520,
        xaxis=_HIDDEN_AXIS,
        yaxis=_HIDDEN_AXIS | {"scaleanchor": "x"},
        clickmode="event+select",
    )


def dendrogram_figure(tree: Tree, groups: Groups) -> go.Figure:
    """The top of the tree. Branches below the cut take their group's colour."""
    n = tree.n_leaves
    group, size = np.zeros(2 * n - 1, dtype=int), np.r_[tree.leaf_sizes, np.zeros(n - 1)]
    group[tree.leaf_of_cluster] = groups.of_cluster
    for node, (a, b) in enumerate(tree.merges[:, :2].astype(int), start=n):
        group[node], size[node] = group[a] if group[a] == group[b] else -1, size[a] + size[b]
    colours = [*set_colours(groups.sets), GREY]
    drawn = hierarchy.dendrogram(
        tree.merges,
        p=_DENDROGRAM_LEAVES,
        truncate_mode="lastp",
        no_plot=True,
        link_color_func=lambda node: colours[group[node]],
    )
    traces = []
    for colour in dict.fromkeys(drawn["color_list"]):
        links = [number for number, own in enumerate(drawn["color_list"]) if own == colour]
        x, y = (
            [v for n in links for v in (*drawn[axis][n], None)] for axis in ("icoord", "dcoord")
        )
        line = {"color": colour, "width": 1.5}
        traces.append(
            go.Scatter(x=x, y=y, mode="lines", line=line, showlegend=False, hoverinfo="skip")
        )
    leaves = np.array(drawn["leaves"])
    for number, name in enumerate(groups.names):
        places = np.flatnonzero(group[leaves] == number)
        traces.append(
            go.Scatter(
                x=5 + 10 * places,
                y=np.zeros(len(places)),
                mode="markers",
                name=_as_text(name),
                marker={"color": colours[number], "size": 8},
                hoverinfo="text",
                hovertext=[f"{count:,.0f} records in the model" for count in size[leaves[places]]],
            )
        )
    return _figure(traces, 400, xaxis=_HIDDEN_AXIS, yaxis={"title": "Distance at which they join"})


def loss_figure(reports: Sequence[Progress], stage: str) -> go.Figure:
    """The losses of one stage of training."""
    traces = [
        go.Scatter(
            x=np.arange(1, len(losses) + 1),
            y=losses,
            name=name,
            mode="lines",
            line={"color": colour},
        )
        for name, colour, losses in (
            ("Training rows", ACCENT, [report.loss for report in reports]),
            ("Validation rows", SECOND, [report.validation_loss for report in reports]),
        )
        if any(loss is not None for loss in losses)
    ]
    return _figure(
        traces,
        280,
        xaxis={"title": f"{stage}: checks so far"},
        yaxis={"title": "Loss (lower is better)"},
    )


def _figure(traces: list[go.Scatter], height: int, **layout: Any) -> go.Figure:
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"}
    margin = {"l": 10, "r": 10, "t": 30, "b": 10}
    # A download lacks the page's own font, and labels measured in that one would be clipped.
    style = {"font": {"family": FONT}, "legend": legend, "showlegend": True, "margin": margin}
    return go.Figure(traces, {"height": height, **style, **layout})


def _as_text(text: str) -> str:
    """Plotly reads HTML in labels, and maths between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")
