"""Saying what each status means: the event, competing, censored or left out."""

from dataclasses import replace
from typing import Any

import streamlit as st

from kernet_core.data.levels import level_key
from kernet_core.data.outcome.definition import ROLES, OutcomeDefinition
from kernet_core.data.outcome.statuses import Statuses, reads_as_censored
from kernet_core.ui.views.data.fields import Form
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.text import literal

_MEANINGS = dict(zip(("Event", "Competing", "Censored", "Left out"), ROLES, strict=True))
_COMPETING = "Rules the event out, as death from another cause does."
_MAX_LISTED, _MAX_ASKED = 200, 8


def status_choices(form: Form, definition: OutcomeDefinition) -> OutcomeDefinition:
    statuses = Statuses.of(form.table.frame[definition.event])
    base = form.base if form.base.event == definition.event else OutcomeDefinition()
    known = {role: statuses.spelled(getattr(base, role)) for role in ROLES}
    counts = dict(list(statuses.counts().items())[:_MAX_LISTED])
    one_by_one = (len(counts) > 2 or known["competing_values"]) and len(counts) <= _MAX_ASKED
    chosen = (_one_by_one if one_by_one else _by_role)(form, statuses.name, counts, known)
    named = {value for values in chosen.values() for value in values}
    recoded = set(chosen["event_values"]) != set(known["event_values"]) & set(counts)
    roles: dict[str, Any] = {}
    for role, values in known.items():
        # A model's statuses stay, in its order and spelling, even if this file lacks them.
        now = chosen.get(role, [value for value in values if value not in named and not recoded])
        keys = {level_key(value) for value in (*now, *statuses.absent(values) * (not recoded))}
        kept = [value for value in getattr(base, role) if level_key(value) in keys]
        roles[role] = (*kept, *(value for value in now if value not in values))
    return replace(definition, **roles)


def _by_role(
    form: Form, column: str, counts: dict[str, int], known: dict[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    lists = {"event_values": ("Values that mean the event", glossary.EVENT)}
    if len(counts) > _MAX_ASKED:
        lists["competing_values"] = "Competing events", _COMPETING
        lists["excluded_values"] = "Values to leave out", "Their rows are not analysed."
    return {
        role: form.several(
            label,
            [*counts],
            known[role],
            column,
            help=help,
            format_func=lambda v: f"{v} ({counts[v]:,})",
        )
        for role, (label, help) in lists.items()
    }


def _one_by_one(
    form: Form, column: str, counts: dict[str, int], known: dict[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    st.markdown(
        "What does each status mean?",
        help=f"**Event**: {glossary.EVENT} **Competing**: {_COMPETING} "
        f"**Censored**: {glossary.CENSORED}",
    )
    meanings = {}
    for value, rows in counts.items():
        meaning = next((name for name, role in _MEANINGS.items() if value in known[role]), None)
        if not (meaning or known["censored_values"]):
            evident = known["competing_values"] or reads_as_censored(value)
            meaning = "Censored" if evident else None
        with st.container(horizontal=True, vertical_alignment="center"):
            label = f"{literal(value)} ({rows:,})"
            st.markdown(label, width="stretch")
            meanings[value] = st.segmented_control(
                label,
                list(_MEANINGS),
                key=form.key(f"{column} = {value}", meaning),
                required=True,
                label_visibility="collapsed",
            )
    if "Competing" in meanings.values() and None in meanings.values():
        st.caption("A status with no choice is censored.")
    return {
        role: tuple(value for value in counts if meanings[value] == name)
        for name, role in _MEANINGS.items()
    }
