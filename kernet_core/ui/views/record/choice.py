"""Choosing the record to explain: one from the file, one typed in, or an edited copy."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.record.records import Records
from kernet_core.charts.wording import time_text
from kernet_core.data.features.kinds import BLANK, Feature, NumberFeature, number_label
from kernet_core.data.levels import level_label
from kernet_core.data.read.table import Table
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import grid_card
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.text import literal

_ID, _ROW, _WORST, _NEW = "ID", "Row", "Worst predicted", "New record"
_UNSCROLLED_BOXES, _MAX_BOXES = 18, 42


def choose_record(analysis: Analysis) -> tuple[pd.DataFrame, int | None, float | None]:
    """The record's features, its place in the cohort if it has one, and its time survived."""
    records, model = analysis.records, analysis.fit.model
    with st.container(horizontal=True, vertical_alignment="bottom"):
        finder = st.container(horizontal=True, vertical_alignment="bottom", width="content")
        survived = st.container(horizontal=True, vertical_alignment="bottom", width="content")
        horizons_input(analysis)
    row = _find(analysis, records, finder) if records else None
    if records and row is not None:
        y = records.design.rows.y[row]
        followed_for = None if y.ended[0] else float(y.time[0])
        with survived:
            elapsed = _elapsed(analysis, row, records.survived(row), followed_for)
        return records.features(row), row, elapsed
    name, start = analysis.choices.get("typed record", ("typical", model.encoding_.typical_row()))
    with survived:
        elapsed = _elapsed(analysis, name, None, None)
    with st.expander("The record's values", expanded=True):
        st.caption("An empty box is a blank value.")
        return edit_record(analysis, start, name), None, elapsed


def hand_over(analysis: Analysis, table: Table, row: int, elapsed: float | None) -> None:
    """Have the Record page open on a row of a scored table."""
    records, name = analysis.records, new_key()
    cohort = records.design.cohort if records else None
    if records and cohort and cohort.table is table and row in cohort.source_rows:
        name = str(records.find(str(row + 1), by_id=False))
        analysis.choices.update({"find": _ROW, _ROW: str(row + 1)})
    else:
        record = table.frame.iloc[[row]][analysis.fit.model.encoding_.columns]
        analysis.choices.update({"find": _NEW, "typed record": (name, record)})
    analysis.choices[f"elapsed {name}"] = None if pd.isna(elapsed) else elapsed


def _elapsed(
    analysis: Analysis, record: int | str, usual: float | None, followed_for: float | None
) -> float | None:
    """Each record has a time survived of its own. A censored one is offered its follow-up."""
    name, unit = f"elapsed {record}", analysis.fit.unit
    elapsed = st.number_input(
        f"Already survived ({literal(unit)})" if unit else "Time already survived",
        0.0,
        value=None,
        step=1.0,
        format="%g",
        key=remembered(analysis, name, usual),
        help=glossary.ELAPSED,
        placeholder="From time zero",
        width=190,
    )
    if followed_for is not None and elapsed in (None, usual):
        st.button(
            f"Use its {literal(time_text(followed_for, unit))}",
            help="This record is still event-free. Forecast from when it was last seen.",
            on_click=analysis.choices.update,
            args=({name: followed_for},),
        )
    return elapsed


def edit_record(analysis: Analysis, record: pd.DataFrame, name: str) -> pd.DataFrame:
    """A box per feature, starting from this record's values."""
    features = {feature.name: feature for feature in analysis.fit.model.encoding_.features}
    shown = list(features)
    if len(shown) > _MAX_BOXES:
        shown = st.multiselect(
            "Features to edit", shown, key=remembered(analysis, "editable", shown[:6])
        )
    edited = record.copy()
    # Many boxes scroll, so that the forecast stays in view while they are edited.
    pane = st.container(height=300) if len(shown) > _UNSCROLLED_BOXES else st.container()
    with pane.grid(min_column_width=180, vertical_alignment="bottom"):
        for column in shown:
            edited[column] = [
                _value_box(analysis, features[column], record[column], f"{name} {column}")
            ]
    return edited


def _value_box(analysis: Analysis, feature: Feature, column: pd.Series, name: str) -> object:
    label = literal(feature.name)
    if isinstance(feature, NumberFeature):
        value = float(feature.read(column)[0])
        key = remembered(analysis, name, None if pd.isna(value) else value)
        span = f"From {number_label(feature.low)} to {number_label(feature.high)} in training."
        step = 1.0 if feature.scale > 2 or feature.listed else 0.1
        typed = st.number_input(label, value=None, step=step, format="%.8g", key=key, help=span)
        return float("nan") if typed is None else typed
    code = int(feature.read(column)[0])
    own = level_label(column.iloc[0]) if code == len(feature.levels) else feature.bin_labels[code]
    levels = list(dict.fromkeys([*feature.levels, own, BLANK]))
    chosen = st.selectbox(label, levels, key=remembered(analysis, name, own))
    return None if chosen == BLANK else chosen


def _find(analysis: Analysis, records: Records, place: Any) -> int | None:
    held_out, has_ids = analysis.fit.held_out, bool(records.design.cohort.definition.id)
    ways = [*[_ID] * has_ids, _ROW, *[_WORST] * bool(held_out), _NEW]
    way = place.segmented_control(
        "Find by", ways, required=True, key=remembered(analysis, "find", ways[0])
    )
    if way == _NEW:
        return None
    if way == _WORST and held_out:
        worst = analysis.memo("worst", lambda: records.worst_predicted(held_out))
        unit = analysis.fit.unit
        labels = {
            row: f"Row {line['row']}: {line['outcome']} at {time_text(line['time'], unit)}"
            for row, line in worst.iterrows()
        }
        key = remembered(analysis, "worst", int(worst.index[0]))
        row: int = place.selectbox(
            "Held-out record", list(labels), format_func=labels.__getitem__, key=key, width=260
        )
        with st.expander(f"The {len(worst)} held-out records that surprised the model most"):
            grid_card(
                "Worst-predicted records", worst, "Ranked by the size of the deviance residual."
            )
        return row
    first = records.outcomes(held_out.positions[:1] if held_out else np.zeros(1, int)).iloc[0]
    key = remembered(analysis, way, str(first["ID" if way == _ID else "row"]))
    typed = place.text_input(
        way, key=key, width=170, help=None if way == _ID else "Row 1 is the first row of data."
    )
    return records.find(typed, by_id=way == _ID)
