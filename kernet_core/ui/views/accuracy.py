"""Accuracy results, for held-out rows, cross-validation and another file alike."""

import streamlit as st

from kernet_core.analysis.accuracy.comparison import Accuracy
from kernet_core.analysis.accuracy.review import (
    fit_accuracy,
    middle_horizon,
    needs_cross_validation,
)
from kernet_core.analysis.importance import MAX_ROWS, permutation_importance
from kernet_core.charts.accuracy_tables import capture_table, differences_table, scores_table
from kernet_core.charts.bars import importance_chart
from kernet_core.charts.calibration import calibration_chart, d_calibration_chart
from kernet_core.charts.lines import score_chart
from kernet_core.charts.wording import horizon_text
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.record import second_opinion
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, grid_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of

_HELD_OUT, _FOLDS = "Held-out rows", "Cross-validation"


def accuracy_controls(analysis: Analysis) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.segmented_control(
            "Score on",
            [_HELD_OUT, _FOLDS],
            required=True,
            key=remembered(analysis, "score on", _usual_way(analysis)),
            help="Cross-validation refits everything five times and scores every row once. It is "
            "the default when there are under 100 held-out events, which make one split noisy.",
        )
        wanted = st.toggle(
            "Include the Gaussian process", analysis.wants_second_opinion, help=glossary.GAUSSIAN
        )
        analysis.wants_second_opinion = wanted


def current_accuracy(analysis: Analysis) -> Accuracy | None:
    folds = analysis.choices.get("score on", _usual_way(analysis)) == _FOLDS
    second = analysis.wants_second_opinion

    def score(progress: ProgressCallback) -> Accuracy:
        others: dict[str, SurvivalModel] = (
            {second_opinion.NAME: second_opinion.unfitted(analysis)} if second else {}
        )
        return fit_accuracy(analysis.fit, folds, others, progress)

    return result_of(analysis, f"accuracy {folds} {second}", None, score)


def show_accuracy(analysis: Analysis, accuracy: Accuracy) -> None:
    unit = analysis.fit.unit
    st.info(f"**{literal(accuracy.verdict)}**", icon=":material/balance:")
    scored = f"Scored on {accuracy.n_rows:,} rows with {accuracy.n_events:,} events."
    st.caption(literal(" ".join([scored, *accuracy.notes])))
    table_card("Scores", scores_table(accuracy), accuracy.scores, glossary.SCORES)
    if len(accuracy.differences):
        table_card(
            "Paired differences",
            differences_table(accuracy),
            accuracy.differences,
            glossary.DIFFERENCES,
        )
    over_time = [
        (accuracy.brier, "Brier score", glossary.BRIER),
        (accuracy.auc, "AUC", glossary.AUC),
    ]
    for column, (scores, measure, help) in zip(st.columns(2), over_time, strict=True):
        if len(scores):
            with column:
                chart_card(score_chart(scores, measure, unit), help)
    usual = middle_horizon(accuracy, analysis.horizons)
    label = "Horizon for calibration and capture" + f" ({literal(unit)})" * bool(unit)
    horizon = st.number_input(
        label, 0.0, accuracy.follow_up, usual, format="%g", step=1.0, width=320
    )
    when = horizon_text(horizon, unit)
    left, right = st.columns(2)
    with left, errors_shown():
        chart_card(calibration_chart(accuracy.calibration(horizon), when), glossary.CALIBRATION)
    if len(accuracy.d_calibration):
        with right:
            chart_card(d_calibration_chart(accuracy.d_calibration), glossary.D_CALIBRATION)
    with errors_shown():
        capture = accuracy.capture(horizon)
        table_card(
            f"Events by {when} among the highest risks",
            capture_table(capture),
            capture,
            glossary.CAPTURE,
        )


def show_importance(analysis: Analysis) -> None:
    rows = analysis.fit.held_out
    if rows is None:
        st.info("There are no held-out rows to measure importance on.")
        return
    importance = result_of(
        analysis,
        "importance",
        None,
        lambda progress: permutation_importance(rows.model, rows.frame, rows.y, progress=progress),
    )
    if importance is not None:
        chart_card(
            importance_chart(importance),
            glossary.IMPORTANCE,
            f"On up to {MAX_ROWS:,} held-out rows, with 95% intervals.",
        )
        grid_card("Importance of every column", importance)


def _usual_way(analysis: Analysis) -> str:
    return _FOLDS if needs_cross_validation(analysis.fit) else _HELD_OUT
