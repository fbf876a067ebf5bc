"""The grid of columns, in which the user overrules the screening and sets types."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from kernet_core.data.features.screening import Selection, choose_features
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.read.options import ColumnType
from kernet_core.errors import FeatureError
from kernet_core.ui.state.draft import Draft
from kernet_core.ui.views.data.sources import read_again
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal, show_error

_IN_A_HISTORY = (
    "Use only what was known when its row starts. A value recorded later can give the outcome "
    "away. Tick or untick a column to overrule the screening."
)
_TICK_ALL = "Ticks the columns on show, except those that screening leaves out."
_ROWS_IN_VIEW = 10


def chosen_features(draft: Draft, cohort: Cohort, screened: dict[str, str]) -> Selection:
    overruled = {name: use for name, use in draft.overruled.items() if name in cohort.frame}
    roles = cohort.definition.sources
    keep = [
        name for name, use in overruled.items() if use and name in screened and name not in roles
    ]
    drop = [name for name, use in overruled.items() if not use and name not in screened]
    return choose_features(cohort, screened, keep, drop)


def show_features(draft: Draft, cohort: Cohort, screened: dict[str, str]) -> None:
    table = draft.table
    rows = table.columns[~table.columns["column"].isin(cohort.definition.sources)]
    rows = rows.assign(why=rows["column"].map(screened).fillna(""))
    # Columns that screening left out for a reason worth reading come first, empty ones last.
    order = (rows["why"] == "").astype(int) + 2 * (rows["distinct"] < 2)
    rows = rows.iloc[order.argsort(kind="stable")]
    rows = rows.assign(
        use=[draft.overruled.get(name, name not in screened) for name in rows["column"]]
    )
    with st.card(
        f"Features: {rows['use'].sum():,} of {len(rows):,} columns",
        caption=_IN_A_HISTORY if cohort.definition.is_history else glossary.FEATURES,
        height="content",
    ):
        if len(rows) > _ROWS_IN_VIEW:
            rows = _search(draft, rows)
        _grid(draft, cohort, screened, rows.reset_index(drop=True))
        if refusal := draft.choices.pop("refusal", None):
            show_error(refusal)
            st.toast(literal(refusal), icon=":material/error:")
    if types := draft.choices.pop("types", None):
        read_again(draft, replace(table.options, types=table.options.types | types))


def _search(draft: Draft, rows: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="center"):
        wanted = st.text_input(
            "Search the columns",
            key=remembered(draft, "column search", ""),
            type="search",
            placeholder="Search the columns",
            label_visibility="collapsed",
            live=True,
        )
        rows = rows[rows["column"].str.contains(wanted.strip(), case=False, regex=False)]
        ticks = dict.fromkeys(rows["column"][rows["why"] == ""], True)
        st.button("Tick all", help=_TICK_ALL, on_click=draft.overruled.update, args=(ticks,))
        unticks = dict.fromkeys(rows["column"], False)
        st.button("Untick all", on_click=draft.overruled.update, args=(unticks,))
    return rows


def _grid(draft: Draft, cohort: Cohort, screened: dict[str, str], rows: pd.DataFrame) -> None:
    """A grid that is rebuilt scrolls to the top, so it keeps its key while its edits hold."""
    state, stem = st.session_state, f"{draft.key} columns {hash(tuple(rows['column']))}"
    version = state.get(f"{stem} version", 0)
    edits = _edits(f"{stem} {version}")
    if any(rows.loc[row, field] != value for (row, field), value in edits.items()) and (
        "types" not in draft.choices
    ):
        version, edits = version + 1, {}
    state[f"{stem} version"], key = version, f"{stem} {version}"

    def take_edits() -> None:
        for (row, field), value in _edits(key).items() - edits.items():
            name = str(rows.loc[row, "column"])
            if field == "type":
                draft.choices.setdefault("types", {})[name] = value
            elif refusal := value and name in screened and _refusal(cohort, screened, name):
                draft.choices["refusal"] = refusal
            else:
                draft.overruled[name] = value

    config, longest = st.column_config, max(map(len, rows["column"]), default=0)
    labels = ["label"] if "label" in rows and rows["label"].any() else []
    fixed = [
        "column",
        "label",
        "why",
        "blanks",
        "distinct",
        "example",
        *["type"] * (draft.source is None),
    ]
    st.data_editor(
        rows,
        key=key,
        on_change=take_edits,
        hide_index=True,
        column_order=["use", "column", *labels, "type", "why", "blanks", "distinct", "example"],
        disabled=fixed,
        column_config={
            "use": config.CheckboxColumn("Use", width=60),
            "column": config.TextColumn("Column", width=min(60 + 8 * longest, 440)),
            "type": config.SelectboxColumn(
                "Type", options=get_args(ColumnType), required=True, width=90
            ),
            "label": config.TextColumn("Label", width=200),
            "why": config.TextColumn("Why screening leaves it out", width=460),
            "blanks": config.NumberColumn("Blanks", format="localized", width=70),
            "distinct": config.NumberColumn("Values", format="localized", width=70),
            "example": config.TextColumn("Example", width=130),
        },
    )


def _edits(key: str) -> dict[tuple[int, str], Any]:
    edited = st.session_state[key]["edited_rows"] if key in st.session_state else {}
    return {(row, field): value for row, cells in edited.items() for field, value in cells.items()}


def _refusal(cohort: Cohort, screened: dict[str, str], name: str) -> str:
    try:
        choose_features(cohort, screened, [name])
    except FeatureError as error:
        return str(error)
    return ""
