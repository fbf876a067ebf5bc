"""The Score page's parts: the file, the scored list, drift and validation."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from kernet_core.analysis.predict.drift import drift, profile_of
from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.analysis.predict.predictor import Predictor
from kernet_core.charts.drift import drift_chart, drift_table
from kernet_core.charts.wording import risk_heading
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.data.read.table import Table, holds_dates
from kernet_core.models.threads import one_blas_thread
from kernet_core.phrases import counted
from kernet_core.progress import ProgressCallback
from kernet_core.report.command import predict_command
from kernet_core.storage.context import context_of
from kernet_core.storage.exports import table_bytes
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.views.data.outcome_form import date_choice
from kernet_core.ui.views.data.sources import UPLOAD_HELP
from kernet_core.ui.views.record.choice import hand_over
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, download, grid_card, table_card
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.shell import errors_shown, go_to
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of
from kernet_core.workflow.predict import Prediction, predict

_FROM_ZERO = "Time zero (a new record)"
_ROWS_AT_ONCE = 60_000


def choose_table(analysis: Analysis) -> Table | None:
    """An upload, or else the file that the model was trained on."""
    design, key = analysis.fit.design, analysis.choices.setdefault("uploader", new_key())
    file = st.file_uploader("Upload records to score", key=key, help=UPLOAD_HELP)
    if file:
        with errors_shown(), st.spinner(f"Reading {literal(file.name)}", show_time=True):
            options = reading_like_training(analysis.groups)
            new = load_table(Upload(file.name, file.getvalue()), options)
            analysis.fit.model.encoding_.read(new.frame.head(0))  # Names any missing column.
            analysis.to_score, analysis.choices["uploader"] = new, new_key()
            st.rerun()
    table = analysis.to_score or (design.cohort.table if design else None)
    if table:
        own = "" if analysis.to_score else ", the file that the model was trained on"
        st.markdown(f"Using **{literal(table.name)}**{own} ({len(table.frame):,} rows).")
    return table


def show_scores(analysis: Analysis, table: Table) -> None:
    predictor = _scorer(analysis, table)

    def score(progress: ProgressCallback) -> Prediction:
        options = {"at": predictor.horizons, "given": predictor.given, "as_of": predictor.as_of}
        with one_blas_thread():
            return predict(analysis.groups, table, options, progress)

    inputs = (table, predictor.groups, tuple(predictor.horizons), predictor.given, predictor.as_of)
    # A large file takes seconds, which should not start anew with every choice on the way.
    at_once = len(table.frame) <= _ROWS_AT_ONCE or analysis.has_job("scores", inputs)
    if not at_once and not st.button(f"Score all {len(table.frame):,} rows", type="primary"):
        return
    scored = result_of(analysis, "scores", inputs, score)
    if scored is None:
        return
    count, *remarks = scored.run.summary()
    with st.expander(
        literal(f"{count} {counted(len(remarks), 'remark')}"),
        expanded=scored.ranked.empty,
        type="compact",
    ):
        st.markdown("\n".join(f"- {literal(line)}" for line in remarks) or "Nothing to remark on.")
    with st.container(horizontal=True):
        for label, suffix in (
            ("All scores, in file order (CSV)", ".csv"),
            ("As Parquet", ".parquet"),
        ):
            download(label, partial(table_bytes, scored.forecasts, suffix), f"scores{suffix}")
    _ranked(analysis, table, predictor, scored.ranked)
    st.markdown("To repeat this from the command line, with the model file from the Report page:")
    st.code(predict_command(predictor, table.name), "bash", wrap_lines=True)


def show_drift(analysis: Analysis, table: Table) -> None:
    model = analysis.fit.model
    shifts = analysis.memo(("drift", table), lambda: drift(model, profile_of(model, table.frame)))
    chart_card(drift_chart(shifts), glossary.DRIFT)
    table_card("What changed most", drift_table(shifts.head(20)), shifts, text_columns=2)


def _scorer(analysis: Analysis, table: Table) -> Predictor:
    outcome = context_of(analysis.fit.model).origin.outcome
    columns = [_FROM_ZERO, *table.frame.columns]
    # People who are still being followed are forecast from where they are now.
    usual = next(
        (name for name in (*outcome.time[-1:], outcome.start) if name in columns), _FROM_ZERO
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        horizons_input(analysis)
        key = remembered(analysis, f"given {table.digest}", usual)
        given = st.selectbox("Forecast from", columns, key=key, help=glossary.GIVEN, width=260)
        as_of = None
        if given != _FROM_ZERO and holds_dates(table.frame[given]):
            # The training file's cut-off says nothing about when another file was taken.
            cutoff = None if analysis.to_score else outcome.cutoff
            name = f"as of {table.digest}"
            as_of = analysis.choices[name] = date_choice(
                st.container(width=180),
                "As of",
                analysis.choices.get(name, cutoff),
                f"{analysis.key} {name}",
                "The day the data was taken.",
            )
    return Predictor(
        analysis.groups, analysis.horizons, None if given == _FROM_ZERO else given, as_of
    )


def _score_columns(ranked: pd.DataFrame, predictor: Predictor, unit: str) -> dict[str, Any]:
    from_now = predictor.given is not None
    headings = {
        predictor.risk_column(horizon): risk_heading(horizon, unit, from_now)
        for horizon in predictor.horizons
    } | {"median": "Median from now" if from_now else "Median"}
    columns: dict[str, Any] = {}
    for name in ranked.columns[1:]:
        label = headings.get(name, name.replace("_", " ").capitalize())
        form = "percent" if name.startswith(("risk_", "share_")) else "%.1f"
        is_number = ranked[name].dtype.kind == "f"
        columns[name] = st.column_config.NumberColumn(label, format=form) if is_number else label
    return columns


def _ranked(analysis: Analysis, table: Table, predictor: Predictor, ranked: pd.DataFrame) -> None:
    unit = analysis.fit.unit
    risk = risk_heading(predictor.horizons[0], unit, predictor.given is not None)
    picked = grid_card(
        f"Still event-free, ranked by {risk.replace('Risk', 'risk', 1)}",
        ranked,
        "Each ID once. Those who had the event, or have a status that training never censored, are "
        "only in the full download.",
        column_config=_score_columns(ranked, predictor, unit),
        on_select="rerun",
        selection_mode="single-row",
    )
    if len(ranked):
        place = (picked.selection.rows or [0])[0]
        line = ranked.iloc[place]
        if st.button(
            f"Explain {literal(ranked.columns[0])} {literal(line.iloc[0])}",
            icon=":material/person_search:",
            help="Tick a row to explain that one.",
        ):
            hand_over(analysis, table, int(ranked.index[place]), line.get("time_survived"))
            go_to("record")
