"""Choosing the columns that make the outcome."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import streamlit as st

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.suggestions import status_counts
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.phrases import texts
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.text import literal

UNITS = ["days", "weeks", "months", "years"]
_DURATION, _DATES = "A duration", "Start and end dates"
_MAX_STATUSES, _MAX_ASKED = 200, 8


def outcome_form(table: Table, old: OutcomeDefinition, key: str) -> OutcomeDefinition:
    columns = list(table.frame.columns)
    kind = st.segmented_control(
        "Time is given as",
        [_DURATION, _DATES],
        default=_DATES if old.start else _DURATION,
        required=True,
        key=f"{key} kind",
    )
    left, right = st.columns(2)
    if kind == _DURATION:
        chosen = [name for name in old.time if name in columns]
        time = left.multiselect(
            "Time column", columns, chosen, key=f"{key} time", help=glossary.TIME
        )
        new = OutcomeDefinition(time=tuple(time))
    else:
        start = _column(left, "Start date", columns, old.start, key)
        end = _column(left, "End date", columns, next(iter(old.end), None), key)
        cutoff = date_choice(right, "Cut-off date", old.cutoff, key, glossary.CUTOFF)
        new = OutcomeDefinition(start=start, end=texts(end), cutoff=cutoff)
    units = list(dict.fromkeys([*UNITS, *filter(None, [old.unit])]))
    unit = right.selectbox(
        "Time unit",
        units,
        units.index(old.unit) if old.unit else None,
        key=f"{key} unit",
        accept_new_options=True,
        placeholder="Choose or type one",
        help="Every axis and horizon uses it.",
    )
    left, right = st.columns(2)
    optional = " With dates it is optional: a filled end date is then the event." * (kind == _DATES)
    event = _column(left, "Status column", columns, old.event, key, glossary.STATUS + optional)
    person = _column(right, "ID column (optional)", columns, old.id, key, glossary.ID)
    with st.expander("Late entry and counts", expanded=bool(old.entry or old.count)):
        left, right = st.columns(2)
        entry = _column(left, "Entry column", columns, old.entry, key)
        count = _column(right, "Count column", columns, old.count, key)
    new = replace(
        new,
        event=event,
        id=person,
        unit=unit or "",
        entry=entry,
        count=count,
        repeats=old.repeats,
        where=old.where,
        observed_from=old.observed_from,
        declined=old.declined,
    )
    if event is None:
        return new
    kept = old if old.event == event else OutcomeDefinition()
    events, excluded = _statuses(status_counts(table.frame, event), kept, f"{key} {event}")
    others = [
        v
        for v in status_counts(table.frame, event)
        if v not in (*events, *excluded, *kept.competing_values)
    ]
    return replace(
        new,
        event_values=events,
        excluded_values=excluded,
        competing_values=kept.competing_values,
        censored_values=tuple(others) * (len(others) > 1),
    )


def date_order_choice(options: ReadOptions, key: str) -> ReadOptions:
    orders = {None: "Work it out", True: "Day first (31/12)", False: "Month first (12/31)"}
    place = list(orders).index(options.day_first)
    order = st.selectbox("Order in dates", list(orders), place, orders.__getitem__, f"{key} order")
    return replace(options, day_first=order)


def date_choice(place: Any, label: str, old: str | None, key: str, help: str) -> str | None:
    value = date.fromisoformat(old) if old else None
    limits = date(1800, 1, 1), date(2200, 1, 1)
    chosen = place.date_input(
        label, value, *limits, key=f"{key} {label}", help=help, format="YYYY-MM-DD"
    )
    return chosen.isoformat() if chosen else None


def _column(
    place: Any,
    label: str,
    columns: Sequence[str],
    old: str | None,
    key: str,
    help: str | None = None,
) -> str | None:
    # Starting from state, with no default, gives the box a button that clears it.
    st.session_state.setdefault(f"{key} {label}", old if old in columns else None)
    chosen: str | None = place.selectbox(
        label, columns, None, key=f"{key} {label}", help=help, placeholder="Choose a column"
    )
    return chosen


def _statuses(
    counts: dict[str, int], old: OutcomeDefinition, key: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The statuses that are the event, and those that are left out."""
    values = list(counts)[:_MAX_STATUSES]

    def pick(label: str, among: list[str], chosen: tuple[str, ...], help: str) -> tuple[str, ...]:
        default = [value for value in chosen if value in among]
        return tuple(
            st.multiselect(
                label, among, default, lambda v: f"{v} ({counts[v]:,})", f"{key} {label}", help
            )
        )

    if not 3 <= len(values) <= _MAX_ASKED:
        events = pick("Values that mean the event", values, old.event_values, glossary.EVENT)
        if len(values) < 3:
            return events, ()
        return events, pick(
            "Values to leave out", values, old.excluded_values, "The rest are censored."
        )
    st.markdown(
        "What does each status mean?",
        help=f"**Event**: {glossary.EVENT} **Censored**: {glossary.CENSORED}",
    )
    roles = {}
    for value in values:
        role = (
            "Event"
            if value in old.event_values
            else "Left out"
            if value in old.excluded_values
            else "Censored"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            label = f"{literal(value)} ({counts[value]:,})"
            st.markdown(label, width="stretch")
            roles[value] = st.segmented_control(
                label,
                ["Event", "Censored", "Left out"],
                default=role,
                required=True,
                key=f"{key} = {value}",
                label_visibility="collapsed",
            )
    events, excluded = (
        tuple(v for v in values if roles[v] == role) for role in ("Event", "Left out")
    )
    return events, excluded
