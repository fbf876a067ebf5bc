"""An Altair chart with its tables, and the colours and parts that all charts share.

Charts read fixed column names from named tables, so users' text is only ever data. Encodings are
channel objects, such as `alt.XValue(0)`: Altair scans its whole schema for a string or dict.
"""

import textwrap
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.charts.figure import FONT as FONT
from kernet_core.charts.figure import KeyEntry, draw_svg, svg_to_pdf, svg_to_png
from kernet_core.errors import FileError
from kernet_core.storage.atomic import atomic_write

# Checking every part against the Vega-Lite schema takes longer than the rest of a page.
alt.utils.schemapi.disable_debug_mode()

# Okabe and Ito's colours, then Tol's: both stay apart for colour-blind readers.
GROUP_COLOURS = (
    *("#D55E00", "#E69F00", "#CC79A7", "#009E73", "#0072B2", "#56B4E9"),
    *("#8F7EE5", "#999933", "#AA4499", "#44AA99", "#A6761D", "#808A93"),
)
CLUSTER_COLOURS = (
    *("#EE6677", "#4477AA", "#228833", "#CCBB44", "#66CCEE", "#AA3377"),
    *("#EE8866", "#77AADD", "#44BB99", "#AAAA00", "#B07AA1", "#9C755F"),
)
MAX_SETS = len(GROUP_COLOURS)
ACCENT, SECOND, THIRD, GREY = "#0F8B8D", "#D55E00", "#8F7EE5", "#8A949E"
INK = "currentColor"  # The page's text colour in either theme, and dark in a download.

_HOVER_POINTS = 25


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A Vega-Lite specification, the tables that it names, and the key that its files carry."""

    title: str
    spec: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    key: tuple[KeyEntry, ...] = ()

    @classmethod
    def of(cls, title: str, layers: Sequence[Any], height: int, **tables: pd.DataFrame) -> "Chart":
        # `alt.layer` would first copy every layer several times over.
        parts = [layer.to_dict(validate=False, context={"top_level": False}) for layer in layers]
        autosize = {"type": "fit-x", "contains": "padding"}
        spec = {"$schema": alt.SCHEMA_URL, "layer": parts, "height": height, "autosize": autosize}
        # A chart is described as a whole. Wording each point slows the browser badly.
        return cls(title, spec | {"config": {"aria": False}}, tables)

    def with_key(self, *entries: KeyEntry) -> "Chart":
        return replace(self, key=(*self.key, *entries))

    def axis_label(self, axis: str) -> str:
        """The label of "x" or "y", or an empty string if it has none."""
        labels = (layer.get("encoding", {}).get(axis, {}).get("title") for layer in self._layers)
        return next((label for label in labels if isinstance(label, str)), "")

    def labelled(
        self, title: str | None = None, x: str | None = None, y: str | None = None
    ) -> "Chart":
        """The chart with your own title or axis labels."""
        layers = deepcopy(self._layers)
        for layer in layers:
            for axis, label in (("x", x), ("y", y)):
                if label is not None and (channel := layer.get("encoding", {}).get(axis)):
                    channel |= {"title": label} if channel.get("title") else {}
        title = self.title if title is None else title
        return replace(self, title=title, spec=self.spec | {"layer": layers})

    def svg(self, titled: bool = True) -> str:
        return draw_svg(self.spec, self.tables, self.title * titled, self.key)

    def png(self) -> bytes:
        """At 300 dots per inch."""
        return svg_to_png(self.svg())

    def pdf(self) -> bytes:
        return svg_to_pdf(self.svg())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the figure as SVG, PNG or PDF, by the end of the file's name."""
        formats = {".svg": lambda: self.svg().encode(), ".png": self.png, ".pdf": self.pdf}
        if (suffix := Path(path).suffix.lower()) not in formats:
            raise FileError(f"Cannot tell the format of '{path}'. End it in .svg, .png or .pdf.")
        with atomic_write(Path(path)) as file:
            file.write(formats[suffix]())

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        """A finished picture, since a notebook would fetch Vega from the network to draw one."""
        return {"image/svg+xml": self.svg(), "text/plain": repr(self)}

    @property
    def _layers(self) -> list[dict[str, Any]]:
        layers: list[dict[str, Any]] = self.spec["layer"]
        return layers


def source(table: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(name=table))


def set_colours(sets: ClusterSets) -> list[str]:
    """The one map from a group or cluster on show to its colour."""
    palette = GROUP_COLOURS if sets.are_groups else CLUSTER_COLOURS
    return [palette[number % len(palette)] for number in range(len(sets))]


def wrapped(text: str, width: int, max_lines: int) -> str:
    """A label on several lines. If it must be cut, its end stays: long names often differ there."""
    lines = textwrap.wrap(text, width)
    if len(lines) > max_lines:
        rest, kept = " ".join(lines[max_lines - 1 :]), width // 3
        lines[max_lines - 1 :] = [f"{rest[: width - kept - 1]}…{rest[-kept:]}"]
    return "\n".join(lines)


def colour_by_name(names: Sequence[str], colours: Sequence[str], letters: int = 70) -> alt.Color:
    """`letters` is the room on one line of the legend, which Vega does not wrap by itself."""
    longest = max(map(len, names), default=0)
    legend = alt.Legend(
        orient="top",
        title=None,
        labelLimit=420,
        columns=max(letters // (longest + 4), 1),
        symbolOpacity=1,
        symbolType="circle",
    )
    return alt.Color(
        "name:N", scale=alt.Scale(domain=list(names), range=list(colours)), legend=legend
    )


def split_where_sparse(points: pd.DataFrame, time: float) -> pd.DataFrame:
    """Mark a curve's points after this time as `sparse`. The two parts share a point, and join."""
    solid = int((points["time"] <= time).sum())
    parts = [points[:solid].assign(sparse=False), points[max(solid - 1, 0) :].assign(sparse=True)]
    return pd.concat(parts[: 1 + (solid < len(points))])


def _faded(channel: Any, usual: float, sparse: float) -> Any:
    return channel(
        "sparse:N", scale=alt.Scale(domain=[False, True], range=[usual, sparse]), legend=None
    )


# Opacities for the two parts of a curve from `split_where_sparse`.
FADING_BAND, FADING_LINE = _faded(alt.FillOpacity, 0.15, 0.05), _faded(alt.StrokeOpacity, 1, 0.35)


def hover_points(curves: pd.DataFrame) -> pd.DataFrame:
    """A few points of each named curve, spread over time. A line's own tooltip never changes."""
    slot = (curves["time"] / (curves["time"].max() or 1) * _HOVER_POINTS).round()
    return curves[~curves.assign(slot=slot).duplicated(["name", "slot"], keep="last")]


def hover_layer(**encoding: Any) -> alt.Chart:
    """Invisible targets at the table of `hover_points` that is named "hover"."""
    return source("hover").mark_point(size=260, opacity=0, filled=True).encode(**encoding)


def time_title(unit: str, since: str = "") -> str:
    return " ".join(filter(None, ["Time", since, f"({unit})" if unit else ""]))


def percent_axis(field: str, title: str) -> alt.Y:
    axis = alt.Axis(format="%", tickCount=5)
    return alt.Y(f"{field}:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=axis)


def tooltips(**titles: str) -> list[alt.Tooltip]:
    """Tooltips from `field="Title"` for text, or `field="Title|format"` for numbers."""
    parts = {field: text.rpartition("|") for field, text in titles.items()}
    return [
        alt.Tooltip(f"{field}:Q", title=title, format=last)
        if bar
        else alt.Tooltip(f"{field}:N", title=last)
        for field, (title, bar, last) in parts.items()
    ]
