"""A file's totals, the list to act on, and how the file differs from the training data."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from kernet_core.analysis.predict.ranking import MOST_EXPLAINED, USUAL_TOP
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.charts.causes import cause_text
from kernet_core.charts.drift import drift_chart, drift_table
from kernet_core.charts.forecasts import (
    coverage_sentences,
    events_heading,
    expected_texts,
    totals_table,
    within_text,
)
from kernet_core.data.levels import level_label
from kernet_core.data.read.table import Table
from kernet_core.phrases import counted
from kernet_core.report.command import MODEL_NAME, command_line, file_argument
from kernet_core.storage.exports import table_bytes
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.views.record.choice import hand_over
from kernet_core.ui.views.score.controls import choose_request
from kernet_core.ui.views.score.file import with_levels, with_status
from kernet_core.ui.views.score.list_view import list_view
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, download, show_command, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import go_to
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of
from kernet_core.workflow.predict import Prediction, predict

ROWS_AT_ONCE = 60_000
_INTERVAL = (
    "What the model expects, with a 95% interval. That allows for chance and for the model's own "
    "error, but not for a change in the world since training."
)
_COVERAGE = (
    "Nothing is known past the longest follow-up in training. A record that passes it gets its "
    'risk up to there, marked "at least". One that is there already, or whose time is blank, '
    "gets none."
)
_LIST = (
    "Each active ID once. A forecast that rests on few similar records ranks below its risk, "
    "because chance alone puts some of those at the top. Tick a row to explain it."
)


def forecast(analysis: Analysis, table: Table) -> Prediction | None:
    """The choices, and then their result once nothing is left to ask."""
    request = choose_request(analysis, table)
    request = request and with_status(analysis, table, request)
    request = request and with_levels(analysis, table, request)
    if request is None:
        return None
    inputs = (table, analysis.groups, request)
    # A large file takes seconds, which should not start anew with every choice on the way.
    at_once = len(table.frame) <= ROWS_AT_ONCE or analysis.has_job("scores", inputs)
    if not at_once and not st.button(f"Score all {len(table.frame):,} rows", type="primary"):
        return None
    return result_of(
        analysis, "scores", inputs, partial(predict, analysis.groups, table, vars(request))
    )


def show_list(analysis: Analysis, table: Table, prediction: Prediction) -> None:
    run = prediction.run
    _tiles(run, analysis.fit.unit)
    if sentences := coverage_sentences(run):
        st.caption(literal(" ".join(sentences)), help=_COVERAGE)
    count = _ranked(analysis, table, prediction)
    table_card("Expected events by group", totals_table(run), run.totals, _INTERVAL)
    scored, *remarks = run.summary()
    heading = literal(f"{scored} {counted(len(remarks), 'remark')}")
    with st.expander(heading, expanded=not len(run.ranking), type="compact"):
        st.markdown("\n".join(f"- {literal(line)}" for line in remarks) or "Nothing to remark on.")
    with st.container(horizontal=True):
        download(
            "Everyone active, by rank (CSV)", lambda: table_bytes(prediction.ranked), "ranked.csv"
        )
        for label, suffix in (
            ("All scores, in file order (CSV)", ".csv"),
            ("As Parquet", ".parquet"),
        ):
            download(label, partial(table_bytes, prediction.forecasts, suffix), f"scores{suffix}")
    st.markdown("To repeat this from the command line, with the model file from the Report page:")
    show_command(_command(run, table, count))


def show_drift(prediction: Prediction) -> None:
    shifts = prediction.drift
    chart_card(drift_chart(shifts), glossary.DRIFT)
    table_card("What changed most", drift_table(shifts.head(20)), shifts, text_columns=2)


def _tiles(run: PredictionRun, unit: str) -> None:
    lines = run.overall.to_dict("records")
    figures = [(events_heading(run), line, False) for line in lines]
    figures += [("Value at risk", lines[0], True)] * bool(run.request.value)
    style: Any = {"delta_color": "off", "delta_arrow": "off", "border": True}
    with st.container(horizontal=True):
        among = f"of {counted(run.n_read, 'row')}"
        st.metric("Still active", f"{lines[0]['active']:,}", among, **style)
        for what, line, valued in figures:
            label = literal(f"{what} {within_text(line['horizon'], unit, run.from_now)}")
            figure, interval = expected_texts(line, valued)
            st.metric(label, figure, interval, help=_INTERVAL, **style)


def _ranked(analysis: Analysis, table: Table, prediction: Prediction) -> int:
    """The list. Gives the length that was chosen for it."""
    run, unit = prediction.run, analysis.fit.unit
    key = remembered(analysis, "top", USUAL_TOP)
    if not len(run.ranking):
        st.info("Nobody in this file is active and has a forecast at the first horizon.")
        return 0
    causes = run.groups.model.causes_
    of_cause = f" of {cause_text(causes)}" * (len(causes) > 1)
    risk = f"risk{of_cause} {within_text(run.request.at[0], unit, run.from_now)}"
    basis = f"{risk}, times {run.request.value}" if run.request.value else risk
    card = st.card(literal(f"Still event-free, ranked by {basis}"), help=_LIST, height="content")
    card.caption("A record with thin evidence ranks lower than its risk alone would put it.")
    bar = card.container(horizontal=True, vertical_alignment="bottom")
    count = bar.number_input("Top", 1, MOST_EXPLAINED, step=10, key=key, width=150)
    inputs = ("top", table.digest, analysis.groups, run.request, count)
    top, grid_key = analysis.memo(inputs, lambda: (prediction.top(count), new_key()))
    with card.header_extras:
        download("CSV", lambda: table_bytes(top), "list.csv", type="tertiary")
    shown, columns = list_view(top, run, unit)
    picked = card.dataframe(
        shown,
        hide_index=True,
        placeholder="",
        alt="The list",
        column_config=columns,
        key=f"list {grid_key}",
        on_select="rerun",
        selection_mode="single-row",
    )
    place = (picked.selection.rows or [0])[0]
    name = f"{top.columns[0]} {level_label(top.iloc[place, 0])}"
    if bar.button(f"Explain {literal(name)}", icon=":material/person_search:"):
        record, elapsed = run.ranking.features.iloc[[place]], run.ranking.elapsed[place]
        hand_over(analysis, table, int(top.index[place]), elapsed, record, name, run.request.at[0])
        go_to("record")
    bar.caption(literal(top["reasons"].iloc[place]), width="stretch")
    return count


def _command(run: PredictionRun, table: Table, top: int) -> str:
    """It accepts only what would stop it, and names no ID, which the model knows."""
    needless = {unseen.feature.name for unseen in run.unseen if not unseen.stops}
    needless |= set(run.groups.model.encoding_.columns) - {u.feature.name for u in run.unseen}
    accept = tuple(name for name in run.request.accept if name not in needless)
    options = replace(run.request, id=None, top=top or None, accept=accept).as_options()
    words = ["predict", MODEL_NAME, file_argument(table.name)]
    return command_line(words, options | {"output": "list.csv" if top else "scores.csv"})
