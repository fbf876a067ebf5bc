"""Choosing the record to explain: one from the file, one from a scored list, or one typed in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.record.evidence import Evidence
from kernet_core.analysis.record.records import Records
from kernet_core.analysis.record.subjects import Subject
from kernet_core.charts.causes import cause_text
from kernet_core.charts.wording import horizon_text, time_text
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import Memo, new_key
from kernet_core.ui.views.record import hints
from kernet_core.ui.views.record.editor import edit_record, reset_button
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import grid_card
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.text import literal

_ID, _ROW, _WORST, _LISTED, _NEW = "ID", "Row", "Worst predicted", "From the list", "New record"
HORIZON = "explained horizon"


@dataclass(frozen=True, eq=False)
class Chosen:
    """The record on show. `name` tells its choices from other records', and `cause` is a status.

    `visits` are all of its person's rows.
    """

    name: str
    subject: Subject
    visits: list[Subject]
    evidence: Evidence
    cause: str | None

    @property
    def visit(self) -> int:
        return [visit.label for visit in self.visits].index(self.subject.label)


def memo(analysis: Analysis) -> Memo:
    """The page's own results, so that looking through records pushes out no other page's."""
    return analysis.memo("record page", lambda: Memo(32))


def choose_record(analysis: Analysis) -> Chosen:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        finder, survived, settings = (
            st.container(horizontal=True, vertical_alignment="bottom", width="content")
            for _ in range(3)
        )
    with settings:
        horizons_input(analysis)
        cause = _cause(analysis)
    name, subject = _find(analysis, finder)
    visits = [subject]
    if analysis.records and subject.row is not None:
        subjects = analysis.records.subjects
        visits = memo(analysis)(("visits", name), lambda: subjects.visits(subject))
        subject = _visit(analysis, subject, visits, finder)
        name = subject.label
    with survived:
        elapsed = _elapsed(analysis, name, subject)
    # Typed values change under one name, so only they are part of the key.
    typed = tuple(subject.features.iloc[0].astype(str)) if name == _NEW else ()
    evidence = memo(analysis)(
        ("evidence", name, typed, elapsed, *analysis.horizons, analysis.fit),
        lambda: subject.explain(analysis.fit, elapsed, analysis.horizons),
    )
    return Chosen(f"{name} {typed}" if typed else name, subject, visits, evidence, cause)


def hand_over(
    analysis: Analysis,
    table: Table,
    row: int,
    elapsed: float | None,
    record: pd.DataFrame | None = None,
    name: str | None = None,
    horizon: float | None = None,
) -> None:
    """Have the Record page open on a row of a scored table, and leave a typed record as it is.

    `record` is the row as it was scored, `name` says whose it is, and `horizon` is the list's.
    """
    elapsed = None if elapsed is None or pd.isna(elapsed) else float(elapsed) or None
    records, choices = analysis.records, analysis.choices
    if records and records.design.cohort.table is table and records.subjects.has(row):
        label = records.subjects.find(row + 1, by_id=False).label
        choices.update({"find": _ROW, _ROW: str(row + 1), f"elapsed {label}": elapsed})
        choices.pop(f"visit {label}", None)
    else:
        values = table.frame.iloc[[row]] if record is None else record
        label = f"{name or f'Row {row + 1:,}'} in {table.name}"
        listed = Subject(values[analysis.fit.model.encoding_.columns], label, survived=elapsed)
        choices.update({"find": _LISTED, _LISTED: (new_key(), listed)})
    if horizon is not None:
        choices[HORIZON] = horizon
    choices.pop("record cause", None)


def _find(analysis: Analysis, place: Any) -> tuple[str, Subject]:
    records, held_out, listed = (
        analysis.records,
        analysis.fit.held_out,
        analysis.choices.get(_LISTED),
    )
    has_ids = bool(records and records.design.cohort.definition.id)
    offered = {_ID: has_ids, _ROW: records, _WORST: held_out, _LISTED: listed, _NEW: True}
    ways = [way for way, there in offered.items() if there]
    way = ways[0]
    if len(ways) > 1:
        key = remembered(analysis, "find", way, ways)
        way = place.segmented_control("Find by", ways, required=True, key=key)
    if way == _LISTED and listed:
        return listed[0], listed[1]
    if way == _NEW or records is None:
        with st.expander("The record's values", expanded=True):
            st.caption("An empty box is a blank value.")
            typed = edit_record(analysis, analysis.fit.model.encoding_.typical_row(), _NEW)
            reset_button(analysis, _NEW, "Back to typical values")
        return _NEW, Subject(typed, "")
    if way == _WORST:
        subject = records.subjects.at(_worst(analysis, records, place))
        return subject.label, subject
    first = records.outcomes(held_out.positions[:1] if held_out else np.zeros(1, int)).iloc[0]
    key = remembered(analysis, way, str(first["ID" if way == _ID else "row"]))
    hint = None if way == _ID else "Row 1 is the first row of data."
    text = place.text_input(way, key=key, width=150, help=hint)
    subject = memo(analysis)((way, text), lambda: records.subjects.find(text, by_id=way == _ID))
    return subject.label, subject


def _worst(analysis: Analysis, records: Records, place: Any) -> int:
    held_out, unit = analysis.fit.held_out, analysis.fit.unit
    assert held_out is not None
    worst = analysis.memo("worst", lambda: records.worst_predicted(held_out))
    labels = {
        row: f"Row {line['row']}: {line['outcome']} at {time_text(line['time'], unit)}"
        for row, line in worst.iterrows()
    }
    key = remembered(analysis, "worst", int(worst.index[0]), labels)
    row: int = place.selectbox(
        "Record", list(labels), format_func=labels.__getitem__, key=key, width=260
    )
    with st.expander(f"The {len(worst)} records that most surprised a model that never saw them"):
        grid_card("Worst-predicted records", worst, "Ranked by the size of the deviance residual.")
    return row


def _visit(analysis: Analysis, found: Subject, visits: list[Subject], place: Any) -> Subject:
    if len(visits) == 1:
        return found
    history = CLOCK in found.features
    labels = [f"{n + 1} of {len(visits)}" for n in range(len(visits))]
    if history:
        times = (time_text(visit.features[CLOCK].iloc[0], analysis.fit.unit) for visit in visits)
        labels = [f"{label}, at {time}" for label, time in zip(labels, times, strict=True)]
    usual = labels[[visit.label for visit in visits].index(found.label)]
    key = remembered(analysis, f"visit {found.label}", usual, labels)
    title = "Visit" if history else "Row of this ID"
    return visits[labels.index(place.selectbox(title, labels, key=key, width=210))]


def _cause(analysis: Analysis) -> str | None:
    causes = analysis.fit.model.causes_
    if len(causes) == 1:
        return None
    key = remembered(analysis, "record cause", causes[0], causes)
    return st.selectbox(
        "Risk of", causes, format_func=lambda cause: cause_text(causes, cause), key=key, width=190
    )


def _elapsed(analysis: Analysis, record: str, subject: Subject) -> float | None:
    """Each record has a time survived of its own. A censored one is offered its follow-up."""
    name, unit, model = f"elapsed {record}", analysis.fit.unit, analysis.fit.model
    history = CLOCK in model.encoding_.columns
    label = "Since that visit" if history else "Already survived"
    elapsed = st.number_input(
        f"{label} ({literal(unit)})" if unit else label,
        0.0,
        value=None,
        step=1.0,
        format="%g",
        key=remembered(analysis, name, subject.survived),
        help=hints.SINCE_VISIT if history else glossary.ELAPSED,
        placeholder="No time" if history else "From time zero",
        width=190,
    )
    # Nothing is known past the longest follow-up, and a history has later rows to start from.
    known = subject.followed_for
    if known and not history and known < model.clusters_.follow_up and elapsed != known:
        st.button(
            f"Use its {literal(horizon_text(known, unit))}",
            help="This record is still event-free. Forecast from when it was last seen.",
            on_click=analysis.choices.update,
            args=({name: known},),
        )
    return elapsed
