"""Did an earlier forecast hold? It is checked against a later export."""

from functools import partial

import streamlit as st

from kernet_core.analysis.predict.ranking import USUAL_TOP
from kernet_core.analysis.predict.request import Request
from kernet_core.charts.forecasts import backtest_table, backtest_verdict, hits_sentences
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.report.command import MODEL_NAME, command_line, file_argument
from kernet_core.storage.context import context_of
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.score.controls import day_input
from kernet_core.ui.views.score.file import with_levels
from kernet_core.ui.widgets.cards import show_command, table_card
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of
from kernet_core.workflow.predict import backtest

_SINCE = "The day of the forecast. It is made for those who were active then, by their values then."


def show_backtest(analysis: Analysis, table: Table, definition: OutcomeDefinition) -> None:
    """`definition` is the outcome in the later export, with that file's own cut-off."""
    origin = context_of(analysis.fit.model).origin
    with st.container(horizontal=True, vertical_alignment="bottom"):
        since = day_input(
            analysis, "Since", table, origin.last_day or origin.outcome.cutoff, _SINCE
        )
        horizons_input(analysis)
        top = st.number_input(
            "Top", 1, step=10, key=remembered(analysis, "top", USUAL_TOP), width=150
        )
    if since is None:
        st.info("Under Since, choose the day of the forecast that you want to check.")
        return
    request = with_levels(analysis, table, Request(analysis.horizons, top=top))
    if request is None:
        return
    outcome = definition.as_options() | {"drop": definition.declined, "since": since}
    work = partial(backtest, analysis.groups, table, vars(request) | outcome)
    found = result_of(
        analysis, "backtest", (table, analysis.groups, definition, since, request), work
    )
    if found is None:
        return
    (st.success if found.held and not found.knows_the_future else st.warning)(
        literal(backtest_verdict(found))
    )
    st.markdown("\n".join(f"- {literal(sentence)}" for sentence in hits_sentences(found)))
    table_card("Expected against actual", backtest_table(found), found.totals, text_columns=2)
    for note in found.notes:
        st.caption(literal(note))
    words = ["validate", MODEL_NAME, file_argument(table.name)]
    show_command(command_line(words, request.as_options() | outcome))
