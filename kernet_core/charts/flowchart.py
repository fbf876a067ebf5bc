"""The groups' rule tree as a flowchart, read from left to right."""

from typing import Any

import altair as alt
import pandas as pd

from kernet_core.analysis.groups.outcomes import OUTLIER_PEOPLE
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.charts.chart import GREY, INK, Chart, set_colours, source, tooltips, wrapped
from kernet_core.charts.figure import KeyEntry
from kernet_core.charts.kaplan_meier import Drawing, curves_chart, curves_title
from kernet_core.storage.summary import Rule

_LINE, _PITCH = 14, 74
# Shares of the width. Each question has a band to itself, so it can be wider than a step.
_STEP, _FORK, _QUESTION_WIDTH, _LEAF_WIDTH = 9, 3, 34, 26
_QUESTION_LETTERS, _LEAF_LETTERS = 31, 24
_KEY = (
    "A blank answers no. Each end counts those who reach it, and how many the model puts there too"
)


def flowchart(found: RuleFindings) -> Chart:
    tree, colours = found.tree, set_colours(found.sets)
    leaves_at = (_depth(tree.root) - 1) * _STEP + _QUESTION_WIDTH + _FORK
    ends = iter(found.leaves.itertuples())
    boxes: list[dict[str, Any]] = []
    links: list[dict[str, Any]] = []
    bottom = 0.0

    def place(rule: Rule, x: float) -> tuple[float, float]:
        """Add the boxes from here on, and give the point at which a link reaches this one."""
        nonlocal bottom
        if not (rule.question and rule.yes and rule.no):
            name, y = found.sets.names[rule.group], bottom + _PITCH / 2
            text = f"{wrapped(name, _LEAF_LETTERS, 2)}\n{_tally(next(ends), found.noun)}"
            boxes.append(_box(leaves_at, _LEAF_WIDTH, y, text, name, colours[rule.group]))
            bottom += _PITCH
            return leaves_at, y
        yes = place(rule.yes, x + _STEP)
        y, question = bottom, f"{tree.words([rule.question])}?"
        no, text = place(rule.no, x + _STEP), wrapped(question, _QUESTION_LETTERS, 2)
        boxes.append(box := _box(x, _QUESTION_WIDTH, y, text, question, GREY))
        for answer, (end, to), edge in (("yes", yes, box["top"]), ("no", no, box["bottom"])):
            links.append({"x": x + _FORK, "x2": x + _FORK, "y": edge, "y2": to, "text": ""})
            links.append({"x": x + _FORK, "x2": end, "y": to, "y2": to, "text": answer})
        return x, y

    place(tree.root, 0)
    x = alt.X("x:Q", scale=alt.Scale(domain=[0, leaves_at + _LEAF_WIDTH], nice=False), axis=None)
    y, top = (alt.Y(f"{field}:Q", scale=None, axis=None) for field in ("y", "top"))
    words = alt.Text("text:N")
    layers = [
        source("links")
        .mark_rule(color=GREY, strokeWidth=1.5)
        .encode(x=x, x2=alt.X2("x2:Q"), y=y, y2=alt.Y2("y2:Q")),
        source("links")
        .mark_text(align="left", dx=6, dy=-8, fontSize=11, fontStyle="italic", color=INK)
        .encode(x=x, y=y, text=words),
        source("boxes")
        .mark_rect(cornerRadius=6, fillOpacity=0.14, strokeWidth=1.5)
        .encode(
            x=x,
            x2=alt.X2("x2:Q"),
            y=top,
            y2=alt.Y2("bottom:Q"),
            fill=alt.Fill("colour:N", scale=None, legend=None),
            stroke=alt.Stroke("colour:N", scale=None, legend=None),
            tooltip=tooltips(whole="In full"),
        ),
        source("words")
        .mark_text(fontSize=11.5, baseline="top", dy=6, lineBreak="\n", lineHeight=_LINE, color=INK)
        .encode(x=x, y=top, text=words),
    ]
    table = pd.DataFrame(boxes)
    tables = {
        "boxes": table,
        "words": table.assign(x=(table["x"] + table["x2"]) / 2),
        "links": pd.DataFrame(links, columns=["x", "x2", "y", "y2", "text"]),
    }
    chart = Chart.of(f"Rules for the groups, {found.label}", layers, int(bottom), **tables)
    return chart.with_key(KeyEntry("none", _KEY))


def rule_curves_chart(found: RuleFindings, drawing: Drawing) -> Chart:
    title = f"{curves_title(found.outcomes, drawing.cause)} by the rules alone, {found.label}"
    return curves_chart(title, found.outcomes, set_colours(found.sets), drawing)


def _depth(rule: Rule) -> int:
    return 1 + max(_depth(rule.yes), _depth(rule.no)) if rule.yes and rule.no else 0


def _box(x: float, width: float, y: float, text: str, whole: str, colour: str) -> dict[str, Any]:
    half = (text.count("\n") + 1) * _LINE / 2 + 5
    place = {"x": x, "x2": x + width, "top": y - half, "bottom": y + half}
    return place | {"text": text, "whole": whole, "colour": colour}


def _tally(leaf: Any, noun: str) -> str:
    if leaf.rows < OUTLIER_PEOPLE:
        return f"under {OUTLIER_PEOPLE} {noun}"
    return f"{leaf.rows:,.0f} {noun}, {leaf.agreeing / leaf.rows:.0%} agree"
