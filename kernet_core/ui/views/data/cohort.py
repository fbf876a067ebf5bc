"""The Data page once a table is open: its outcome, its features and how it was read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from kernet_core.analysis.design import Design
from kernet_core.charts.kaplan_meier import cohort_chart
from kernet_core.charts.wording import horizon_text, median_text
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.questions import Question
from kernet_core.errors import KernetError
from kernet_core.phrases import counted, texts
from kernet_core.ui.state.draft import Draft
from kernet_core.ui.views.clusters.help import CURVES, INCIDENCE
from kernet_core.ui.views.data.features import chosen_features, show_features
from kernet_core.ui.views.data.outcome_form import answer_form, define_outcome
from kernet_core.ui.views.data.question import show_question
from kernet_core.ui.views.data.sources import read_again, reading_form
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, grid_card, preview, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import errors_shown, go_to
from kernet_core.ui.widgets.text import literal, show_error

_DATE_ORDERS = {"Work it out": None, "Day first (31/12)": True, "Month first (12/31)": False}
_GIVEN = "With late entry few are at risk at first. A curve that starts later is steadier."


def show_draft(draft: Draft) -> None:
    table = draft.table
    if blanks := draft.choices.pop("further blanks", None):
        read_again(draft, replace(table.options, blanks=table.options.blanks + blanks))
    st.subheader(literal(table.name), anchor=False)
    size = f"{len(table.frame):,} rows and {table.frame.shape[1]:,} columns."
    st.caption(literal(" ".join([size, draft.credit, *table.notes])))
    form, summary = st.columns(2, gap="medium")
    with form.card("Outcome", height="content"):
        definition = draft.definition = define_outcome(draft, table, draft.definition)
        if definition.start and draft.source:
            _date_order(draft)
        confirmation = st.container()
    cohort, design = None, None
    try:
        with confirmation, st.spinner("Checking the outcome and screening the columns"):
            cohort = draft.memo(
                ("cohort", table, definition), lambda: build_cohort(table, definition)
            )
            screened = draft.memo(("screen", cohort.digest), partial(screen, cohort))
    except Question as question:
        with summary:
            show_question(question, definition.unit, partial(_answer, draft))
    except KernetError as error:
        with confirmation:
            show_error(error)
    else:
        with confirmation, errors_shown():
            _statement(cohort)
            design = Design(cohort, chosen_features(draft, cohort, screened), seed=0)
    draft.design = design
    if design and confirmation.button(
        "Confirm and continue", type="primary", icon=":material/check:"
    ):
        draft.confirmed = design.cohort.digest
        go_to("train")
    if cohort:
        with summary:
            _summary(draft, cohort)
        show_features(draft, cohort, screened)
    _reading(draft, cohort)


def _answer(draft: Draft, options: Mapping[str, Any]) -> None:
    for option, use in (("keep", True), ("drop", False)):
        draft.overruled |= dict.fromkeys(texts(options.get(option)), use)
    if blanks := texts(options.get("blank")):
        draft.start_over(draft.definition, draft.overruled)
        draft.choices["further blanks"] = blanks
    answer_form(draft, draft.definition, options)


def _date_order(draft: Draft) -> None:
    options = draft.table.options
    now = next(label for label, order in _DATE_ORDERS.items() if order == options.day_first)
    chosen = st.selectbox("Order in dates", list(_DATE_ORDERS), key=remembered(draft, "dates", now))
    read_again(draft, replace(options, day_first=_DATE_ORDERS[chosen]))


def _statement(cohort: Cohort) -> None:
    lost = len(cohort.left_out)
    left_out = f" Left out: {counted(lost, 'row')} (see below)." * bool(lost)
    st.info(f"**{literal(cohort.sentence)}.**{left_out}", icon=":material/fact_check:")
    for caveat in cohort.caveats:
        st.warning(literal(caveat))
    if not cohort.definition.unit:
        st.caption("Name the time unit above, so that every axis and horizon can show it.")


def _summary(draft: Draft, cohort: Cohort) -> None:
    outcome, unit = cohort.outcome, cohort.definition.unit
    who = "Units" if cohort.definition.count else "People" if outcome.has_repeats else "Records"
    median = literal(median_text(cohort.curve.event_free.median, unit))
    with st.container(horizontal=True):
        st.metric(who, f"{outcome.n_people:,}", border=True)
        st.metric("Events", f"{outcome.n_events:,}", border=True, help=glossary.EVENT)
        if outcome.has_competing:
            st.metric("Competing", f"{outcome.n_competing:,}", border=True)
        else:
            st.metric("Median", median, border=True, help=glossary.MEDIAN)
    figure, given = st.container(), _given(draft, cohort)
    chart = draft.memo(
        ("curve", cohort, given), lambda: cohort_chart(cohort.curve_given(given), unit)
    )
    if given:
        chart = chart.labelled(f"{chart.title}, given survival to {horizon_text(given, unit)}")
    with figure:
        chart_card(chart, INCIDENCE if outcome.has_competing else CURVES)


def _given(draft: Draft, cohort: Cohort) -> float:
    """The time from which the curve starts."""
    curve, unit = cohort.curve.event_free, cohort.definition.unit
    if curve.y.entry is None:
        return 0.0
    name = f"given {cohort.digest}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"Given survival to ({literal(unit)})" if unit else "Given survival to"
        key = remembered(draft, name, 0.0)
        given = st.number_input(label, 0.0, step=1.0, format="%g", key=key, help=_GIVEN, width=220)
        if thin := curve.thin_until:
            label = f"Start at {literal(horizon_text(thin, unit))}"
            st.button(label, on_click=draft.choices.update, args=({name: thin},))
    if given >= curve.follow_up:
        st.caption("Nobody is followed past that time.")
        return 0.0
    return given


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
    if cohort and len(cohort.conflicts):
        kept = "These rows are kept, and their status decides. Row 1 is the first row of data."
        grid_card("Rows whose columns disagree", cohort.conflicts, kept, height=180)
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
            reading_form(draft)
