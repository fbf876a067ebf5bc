"""The Data page once a table is open: its outcome, its features and how it was read."""

from dataclasses import replace
from typing import get_args

import pandas as pd
import streamlit as st

from kernet_core.analysis.training import Design
from kernet_core.charts.kaplan_meier import cohort_chart
from kernet_core.charts.wording import median_text
from kernet_core.data.features.screening import choose_features, screen
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.read.options import ColumnType
from kernet_core.errors import KernetError
from kernet_core.ui.state.workspace import Draft
from kernet_core.ui.views.data.outcome_form import date_order_choice, outcome_form
from kernet_core.ui.views.data.sources import read_again, reading_choices
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, grid_card, preview, table_card
from kernet_core.ui.widgets.shell import errors_shown, go_to, show_error
from kernet_core.ui.widgets.text import literal


def show_draft(draft: Draft) -> None:
    table = draft.table
    st.subheader(literal(table.name), anchor=False)
    size = f"{len(table.frame):,} rows and {table.frame.shape[1]:,} columns."
    st.caption(literal(" ".join([size, draft.credit, *table.notes])))
    form, summary = st.columns(2, gap="medium")
    with form.card("Outcome", height="content"):
        draft.definition = outcome_form(table, draft.definition, draft.key)
        if draft.definition.start and draft.source:
            read_again(draft, date_order_choice(table.options, draft.key))
        confirmation = st.container()
    cohort, draft.design = None, None
    try:
        with confirmation, st.spinner("Checking the outcome and screening the columns"):
            cohort = draft.memo(
                ("cohort", table, draft.definition), lambda: build_cohort(table, draft.definition)
            )
            screened = draft.memo(("screen", cohort), lambda: screen(cohort))
    except KernetError as error:
        with confirmation:
            show_error(error)
    if cohort:
        with summary:
            _summary(cohort, draft)
        _columns(draft, screened)
        with confirmation, errors_shown():
            _confirm(draft, cohort, screened)
    _reading(draft, cohort)


def _summary(cohort: Cohort, draft: Draft) -> None:
    curve, unit = (
        cohort.curve.event_free,
        cohort.definition.unit,
    )
    with st.container(horizontal=True):
        st.metric("Records", f"{curve.n:,}", border=True)
        st.metric("Events", f"{curve.n_events:,}", border=True, help=glossary.EVENT)
        st.metric(
            "Median", literal(median_text(curve.median, unit)), border=True, help=glossary.MEDIAN
        )
    chart_card(cohort_chart(curve, unit), glossary.CURVES)


def _confirm(draft: Draft, cohort: Cohort, screened: dict[str, str]) -> None:
    left_out = f" {len(cohort.left_out):,} rows are left out (see below)." * bool(
        len(cohort.left_out)
    )
    st.info(f"**{literal(cohort.sentence)}.**{left_out}", icon=":material/fact_check:")
    for caveat in cohort.caveats:
        st.warning(literal(caveat))
    if not cohort.definition.unit:
        st.caption("Name the time unit above, so that every axis and horizon can show it.")
    overruled = {
        name: use for name, use in draft.overruled.items() if name not in cohort.definition.sources
    }
    keep = [name for name, use in overruled.items() if use and name in screened]
    drop = [name for name, use in overruled.items() if not use and name not in screened]
    draft.design = Design(cohort, choose_features(cohort, screened, keep, drop), seed=0)
    if st.button("Confirm and continue", type="primary", icon=":material/check:"):
        draft.confirmed = cohort.digest
        go_to("train")


def _columns(draft: Draft, screened: dict[str, str]) -> None:
    table = draft.table
    columns = table.columns[~table.columns["column"].isin(draft.definition.sources)]
    shown = columns.assign(
        use=[draft.overruled.get(name, name not in screened) for name in columns["column"]],
        why=columns["column"].map(screened).fillna(""),
    )
    # Columns that screening left out for a reason worth reading come first, empty ones last.
    order = (shown["why"] == "").astype(int) + 2 * (shown["distinct"] < 2)
    shown = shown.iloc[order.argsort(kind="stable")].reset_index(drop=True)
    card = st.card(
        f"Features: {shown['use'].sum():,} of {len(shown):,} columns",
        caption=glossary.FEATURES,
        height="content",
    )
    config, longest = st.column_config, max(map(len, shown["column"]), default=0)
    edited = card.data_editor(
        shown,
        key=f"{draft.key} columns {hash((table.digest, *shown['use'], *shown['column']))}",
        hide_index=True,
        column_order=["use", "column", "type", "why", "blanks", "distinct", "example"],
        disabled=[
            "column",
            "why",
            "blanks",
            "distinct",
            "example",
            *["type"] * (draft.source is None),
        ],
        column_config={
            "use": config.CheckboxColumn("Use", width=60),
            "column": config.TextColumn("Column", width=min(60 + 8 * longest, 440)),
            "type": config.SelectboxColumn(
                "Type", options=get_args(ColumnType), required=True, width=90
            ),
            "why": config.TextColumn("Why screening leaves it out", width=460),
            "blanks": config.NumberColumn("Blanks", format="localized", width=70),
            "distinct": config.NumberColumn("Values", format="localized", width=70),
            "example": config.TextColumn("Example", width=130),
        },
    )
    retyped, toggled = (
        edited[edited[name] != shown[name]].set_index("column")[name] for name in ("type", "use")
    )
    read_again(draft, replace(table.options, types=table.options.types | retyped.to_dict()))
    if len(toggled):
        draft.overruled |= toggled.to_dict()
        st.rerun()


def _reading(draft: Draft, cohort: Cohort | None) -> None:
    table = draft.table
    if cohort and len(cohort.left_out):
        flow, rows = st.columns(2, gap="medium")
        with flow:
            table_card("Where the rows went", cohort.flow.set_axis(["Step", "Rows"], axis=1))
        with rows:
            grid_card(
                "Rows left out", cohort.left_out, "Row 1 is the first row of data.", height=180
            )
    if table.strays:
        strays = [
            (name, word, count)
            for name, words in table.strays.items()
            for word, count in words.items()
        ]
        shown = pd.DataFrame(strays, columns=["Column", "Text", "Cells"])
        table_card("Text read as blank in columns of numbers or dates", shown, text_columns=2)
    with st.card("First rows", height="content"):
        st.dataframe(
            preview(table.frame.iloc[:, :300], 20), hide_index=True, height=250, placeholder=""
        )
        if draft.source:
            read_again(draft, reading_choices(table.options, table.sheets, draft.key))
