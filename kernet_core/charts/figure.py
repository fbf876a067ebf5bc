"""A chart as a figure for print: light, with its title and key, as SVG, PNG or PDF."""

import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from kernet_core.charts.drawing import Drawer
from kernet_core.errors import KernetError

FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
DOTS_PER_INCH = 300
DRAWER = Drawer()

_WIDTH, _INK, _KEY_INK = 720, "#17262B", "#4A565E"
_KEY_LINE, _KEY_LETTERS, _TITLE_LETTERS = 16, 118, 90
_STYLE = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {"gridColor": "#E8EBEE", "labelFontSize": 12, "titleFontSize": 12},
    "legend": {"labelFontSize": 12},
    "concat": {"spacing": 16},
}
_STROKE = {"type": "rule", "x": 0, "x2": 24, "strokeWidth": 2}
_POINT = {"type": "point", "x": 12, "filled": True, "opacity": 1, "size": 60}
_SAMPLES: dict[str, dict[str, Any]] = {
    "line": _STROKE,
    "dashed": _STROKE | {"strokeDash": [5, 4], "strokeWidth": 1.5},
    "faded": _STROKE | {"opacity": 0.35},
    "band": _STROKE | {"strokeWidth": 11, "opacity": 0.2},
    "whisker": _STROKE | {"strokeWidth": 1},
    "point": _POINT,
    "diamond": _POINT | {"shape": "diamond"},
    "tick": _POINT | {"shape": "M0,-1V1", "filled": False, "size": 90},
    "none": _STROKE | {"opacity": 0},
}
_FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class DrawingError(KernetError):
    """A figure could not be turned into a file."""


@dataclass(frozen=True)
class KeyEntry:
    """One line of a figure's key: a sample of a mark, and what it means."""

    mark: Literal["line", "dashed", "faded", "band", "whisker", "point", "diamond", "tick", "none"]
    meaning: str


def draw_svg(
    spec: dict[str, Any], tables: dict[str, pd.DataFrame], title: str, key: Sequence[KeyEntry]
) -> str:
    plot = {name: part for name, part in spec.items() if name not in ("$schema", "config")}
    plot.pop("autosize", None)
    figure = {
        "$schema": spec["$schema"],
        "vconcat": [plot | {"width": _WIDTH}, *([_key(key)] if key else [])],
        "padding": 12,
        "background": "white",
        "config": spec["config"] | _STYLE,
        "datasets": {
            name: table.replace([np.nan, np.inf, -np.inf], None).to_dict("records")
            for name, table in tables.items()
        },
    }
    if title:
        lines = textwrap.wrap(title, _TITLE_LETTERS)
        figure["title"] = {"text": lines, "anchor": "start", "offset": 12}
    svg: str = _drawn("vegalite_to_svg", json.dumps(_printable(figure)), allowed_base_urls=[])
    # Text that takes its colour from a dark page or notebook would be lost on the white.
    return svg.replace('="currentColor"', f'="{_INK}"')


def svg_to_png(svg: str) -> bytes:
    png: bytes = _drawn("svg_to_png", svg, ppi=DOTS_PER_INCH)
    return png


def svg_to_pdf(svg: str) -> bytes:
    pdf: bytes = _drawn("svg_to_pdf", svg)
    return pdf


def _drawn(function: str, content: str, **options: Any) -> Any:
    result = DRAWER(function, content, **options)
    if isinstance(result, Exception):
        raise DrawingError("This figure could not be drawn, by a fault in Kernet.") from result
    if result is None:
        raise DrawingError(
            "This figure could not be drawn. The usual cause is a limit on address space, such as "
            "ulimit -v: drawing reserves about 70 GB of it, though it uses little memory. Lift "
            "the limit, or try on another machine."
        )
    return result


def _key(entries: Sequence[KeyEntry]) -> dict[str, Any]:
    marks, y = [], _KEY_LINE // 2
    for entry in entries:
        marks.append(_SAMPLES[entry.mark] | {"y": y, "color": _KEY_INK})
        for line in textwrap.wrap(entry.meaning, _KEY_LETTERS):
            place = {"x": 32, "y": y, "align": "left", "fontSize": 11.5, "color": _KEY_INK}
            marks.append({"type": "text", "text": line, **place})
            y += _KEY_LINE
    layers = [{"mark": mark, "encoding": {"y": {"value": mark["y"]}}} for mark in marks]
    return {"data": {"values": [{}]}, "layer": layers, "width": _WIDTH, "height": y - _KEY_LINE / 2}


def _printable(part: Any) -> Any:
    """With each control character spelled out, so that names which differ in one stay apart."""
    if isinstance(part, str):
        return _FORBIDDEN_IN_XML.sub(lambda found: ascii(found[0])[1:-1], part)
    if isinstance(part, dict):
        return {name: _printable(value) for name, value in part.items()}
    return list(map(_printable, part)) if isinstance(part, list | tuple) else part
