"""A box for each of a record's values, for a typed record and for a what-if."""

import pandas as pd
import streamlit as st

from kernet_core.analysis.record.words import value_texts
from kernet_core.data.features.kinds import BLANK, Feature, NumberFeature, number_label
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal

_UNSCROLLED_BOXES, _MAX_BOXES = 18, 42


def edit_record(
    analysis: Analysis, record: pd.DataFrame, name: str, first: list[str] | None = None
) -> pd.DataFrame:
    """The record as edited. Of a wide table's features, only the `first` have a box at first."""
    features = {feature.name: feature for feature in analysis.fit.model.encoding_.features}
    shown = list(features)
    if len(shown) > _MAX_BOXES:
        key = remembered(analysis, f"{name}/editable", (first or shown)[:6])
        shown = st.multiselect("Features to edit", shown, key=key)
    edited = record.copy()
    # Many boxes scroll, so that the forecast stays in view while they are edited.
    pane = st.container(height=300) if len(shown) > _UNSCROLLED_BOXES else st.container()
    with pane.grid(min_column_width=180, vertical_alignment="bottom"):
        for column in shown:
            box = f"{name}/value {column}"
            edited[column] = [_value_box(analysis, features[column], record[column], box)]
    return edited


def reset_button(analysis: Analysis, name: str, label: str, disabled: bool = False) -> None:
    """Puts the boxes of `edit_record` back to the record's own values."""

    def forget() -> None:
        for choice in [key for key in analysis.choices if key.startswith(f"{name}/value ")]:
            del analysis.choices[choice]

    st.button(label, icon=":material/restart_alt:", on_click=forget, disabled=disabled)


def _value_box(analysis: Analysis, feature: Feature, column: pd.Series, name: str) -> object:
    label = literal(feature.name)
    if isinstance(feature, NumberFeature):
        value = float(feature.read(column)[0])
        key = remembered(analysis, name, None if pd.isna(value) else value)
        span = f"From {number_label(feature.low)} to {number_label(feature.high)} in training."
        step = 1.0 if feature.scale > 2 or feature.listed else 0.1
        typed = st.number_input(label, value=None, step=step, format="%.8g", key=key, help=span)
        return float("nan") if typed is None else typed
    (own,) = value_texts(feature, column)
    levels = list(dict.fromkeys([*feature.levels, own, BLANK]))
    chosen = st.selectbox(label, levels, key=remembered(analysis, name, own, levels))
    return None if chosen == BLANK else chosen
