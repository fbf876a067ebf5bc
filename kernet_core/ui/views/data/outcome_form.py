"""Choosing the columns that make the outcome, and saying what a row is."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from kernet_core.data.outcome.definition import FIRST, HISTORY, SEPARATE, OutcomeDefinition
from kernet_core.data.outcome.selection import column_if_any, split_condition, value_labels
from kernet_core.data.read.table import Table
from kernet_core.phrases import quoted_list
from kernet_core.ui.state.memo import Home
from kernet_core.ui.views.data.fields import Form
from kernet_core.ui.views.data.status_form import status_choices
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.text import literal

UNITS = ["days", "weeks", "months", "years"]
_DURATION, _DATES = "A duration", "Start and end dates"
_REPEATS = {
    "": "Work it out",
    HISTORY: "One history, over time",
    SEPARATE: "Separate records",
    FIRST: "Use the first only",
}
_MAX_VALUES = 200
_TIME = "How long each record was followed."
_FURTHER = "Such as a last contact beside a death. Each row's status decides which column counts."
_ID = "Says whose row this is. One person's rows stay on one side of every split."
_ENTRY = (
    "The time or date from which a row was followed, if that is after time zero. In a history, "
    "when each row starts."
)
_COUNT = "How many units each row stands for."
_OBSERVED = "For an export that lacks those who left before some day: that day."


def define_outcome(
    home: Home, table: Table, start: OutcomeDefinition, name: str = "outcome"
) -> OutcomeDefinition:
    """The form, which shows `start` at first and keeps its choices in `home` under this name."""
    form = Form(home, name, table, home.choices.setdefault(f"{name}: base", start))
    base, kinds = form.base, [_DURATION, _DATES]
    key = form.key("kind", _DATES if base.start else _DURATION)
    dated = st.segmented_control("Time is given as", kinds, required=True, key=key) == _DATES
    left, right = st.columns(2)
    if dated:
        first = form.column(left, "Start date", base.start)
        end = form.column(left, "End date", next(iter(base.end), None))
        cutoff = form.day(right, "Cut-off date", base.cutoff, glossary.CUTOFF)
        new = OutcomeDefinition(start=first, end=(end,) * bool(end), cutoff=cutoff)
    else:
        time = form.column(left, "Time column", next(iter(base.time), None), _TIME)
        new = OutcomeDefinition(time=(time,) * bool(time))
    key = form.key("unit", base.unit or None)
    unit = right.selectbox(
        "Time unit",
        list(dict.fromkeys(filter(None, [*UNITS, base.unit, st.session_state[key]]))),
        None,
        key=key,
        accept_new_options=True,
        placeholder="Choose or type one",
        help="Every axis and horizon uses it.",
    )
    left, right = st.columns(2)
    optional = " With dates it is optional: a filled end date is then the event." * dated
    event = form.column(left, "Status column", base.event, glossary.STATUS + optional)
    person = form.column(right, "ID column (optional)", base.id, _ID)
    new = replace(new, event=event, id=person, unit=unit or "", declined=base.declined)
    new = status_choices(form, new) if event else new
    with st.expander("More about the rows: late entry, counts, histories, a subset"):
        return _shape_choices(form, new, dated)


def answer_form(
    home: Home, definition: OutcomeDefinition, options: Mapping[str, Any], name: str = "outcome"
) -> None:
    """Have the form show this definition with an answer's options on top."""
    for choice in [choice for choice in home.choices if choice.startswith(f"{name}: ")]:
        del home.choices[choice]
    home.choices[f"{name}: base"] = definition.updated(options)


def _shape_choices(form: Form, new: OutcomeDefinition, dated: bool) -> OutcomeDefinition:
    base = form.base
    left, right = st.columns(2)
    entry = form.column(left, "Entry column", base.entry, _ENTRY)
    new = replace(new, entry=entry, count=form.column(right, "Count column", base.count, _COUNT))
    left, right = st.columns(2)
    key = form.key("repeats", base.repeats or "")
    repeats = left.selectbox(
        "Rows that share an ID are", list(_REPEATS), format_func=_REPEATS.__getitem__, key=key
    )
    role = "end" if dated else "time"
    first, before = getattr(new, role), getattr(base, role)
    with right:
        further = form.several(
            f"Further {role} columns",
            [name for name in form.columns if name not in first],
            before[1:] if before[:1] == first else (),
            "".join(first),
            help=_FURTHER,
            placeholder="None",
        )
    columns: dict[str, Any] = {role: first + further}
    new = replace(new, repeats=repeats or None, where=_where(form), **columns)
    if dated:
        new = replace(
            new, observed_from=form.day(st, "Observed from", base.observed_from, _OBSERVED)
        )
    if base.declined:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                literal(f"You answered no about {quoted_list([*base.declined])}."), width="stretch"
            )
            ask = partial(answer_form, form.home, replace(new, declined=()), {}, form.name)
            st.button("Ask again", f"{form.name} ask again", on_click=ask)
    return new


def _where(form: Form) -> tuple[str, ...]:
    """Widgets for one condition, and for one more each time that a column is chosen."""
    frame = form.table.frame
    known: dict[str | None, list[str]] = {}
    for name, value in (split_condition(frame, text) for text in form.base.where):
        known.setdefault(column_if_any(frame, name), []).append(value)
    known.pop(None, None)
    where: list[str] = []
    for place, default in enumerate([*known, *[None] * 3]):
        left, right = st.columns(2)
        label = f"And where ({place + 1})" if place else "Use only rows where"
        if (name := form.column(left, label, default)) is None:
            break
        chosen = tuple(known.get(name, ()))
        values = list(dict.fromkeys([*chosen, *value_labels(frame[name].unique()[:_MAX_VALUES])]))
        with right:
            chosen = form.several("Is", values, chosen, f"{place} {name}", placeholder="Any value")
        where += [f"{name}={value}" for value in chosen]
        if not chosen:
            break
    return tuple(where)
