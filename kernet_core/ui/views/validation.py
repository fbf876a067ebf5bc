"""The model as it stands, tested on another file's outcomes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from kernet_core.analysis.accuracy.validation import Validation
from kernet_core.charts.drift import drift_table
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.questions import Question
from kernet_core.data.read.reading import Upload
from kernet_core.data.read.table import Table
from kernet_core.errors import KernetError
from kernet_core.phrases import counted, texts
from kernet_core.report.report import validation_report
from kernet_core.storage.context import context_of
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.views.accuracy_scores import score_choices, show_accuracy
from kernet_core.ui.views.clusters.controls import cause_choice
from kernet_core.ui.views.clusters.findings import show_curves, show_outcomes, show_replication
from kernet_core.ui.views.data.outcome_form import answer_form, define_outcome
from kernet_core.ui.views.data.question import show_question
from kernet_core.ui.views.data.sources import UPLOAD_HELP
from kernet_core.ui.views.score.backtest import show_backtest
from kernet_core.ui.widgets.cards import download, grid_card, table_card
from kernet_core.ui.widgets.shell import errors_shown, open_tab
from kernet_core.ui.widgets.text import literal, show_error
from kernet_core.ui.widgets.waiting import result_of
from kernet_core.workflow.predict import matched_table
from kernet_core.workflow.validate import validate

_PURPOSE = (
    "Test the model on records that it has never seen, such as another hospital's or a later "
    "year's. The file needs the same features and an outcome. Nothing is refitted."
)
_MOST_SHIFTS = 50


def choose_table(analysis: Analysis) -> Table | None:
    if analysis.to_validate:
        table = analysis.to_validate[1]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"Testing on **{literal(table.name)}**, with nothing refitted.", width="content"
            )
            st.button(
                "Use another file",
                on_click=_close,
                args=(analysis,),
                type="tertiary",
                icon=":material/upload:",
            )
        return table
    st.markdown(_PURPOSE)
    key = st.session_state.setdefault("validation uploader", new_key())
    if file := st.file_uploader("Upload a file with outcomes", key=key, help=UPLOAD_HELP):
        with errors_shown(), st.spinner(f"Reading {literal(file.name)}", show_time=True):
            upload = Upload(file.name, file.getvalue())
            analysis.to_validate = (
                upload,
                matched_table(analysis.groups, upload, {}),
            )
            del st.session_state["validation uploader"]  # A new key empties it.
            st.rerun()
    return None


def show_validation(analysis: Analysis, table: Table) -> None:
    if (cohort := _confirmed_cohort(analysis, table)) is None:
        return
    definition, groups, horizons = cohort.definition, analysis.groups, tuple(analysis.horizons)
    dated = ["Since a date"] * bool(cohort.layout.timeline)
    with open_tab(["Scores", *dated, "Groups", "Rows and features"]) as shown:
        if shown in dated:
            show_backtest(analysis, table, definition)
            return
        found = result_of(
            analysis,
            "validation",
            (table, definition, analysis.fit.unit),
            lambda progress: validate(groups, table, {"at": horizons}, progress, definition),
        )
        if found is None:
            return
        match shown:
            case "Scores":
                _show_scores(analysis, found)
            case "Groups":
                _show_groups(analysis, found)
            case "Rows and features":
                _show_rows(found)


def _confirmed_cohort(analysis: Analysis, table: Table) -> Cohort | None:
    """The outcome's form, which opens by itself when the training definition does not fit."""
    origin, name = context_of(analysis.fit.model).origin, f"outcome {table.digest}"
    start = analysis.memo(name, lambda: origin.definition_for(table))
    fits = isinstance(_cohort(analysis, table, start), Cohort)
    above = st.container()
    with st.expander("Outcome columns", expanded=not fits):
        definition = define_outcome(analysis, table, start, name)
    cohort = _cohort(analysis, table, definition)
    with above:
        if not definition.sources:
            st.info("Choose the columns that hold this file's outcome.")
        elif isinstance(cohort, Question):
            show_question(cohort, definition.unit, partial(_answer, analysis, definition, name))
        elif isinstance(cohort, KernetError):
            show_error(cohort)
        else:
            left_out = f" {counted(len(cohort.left_out), 'row')} left out: see Rows and features."
            st.markdown(literal(f"{cohort.sentence}.{left_out * bool(len(cohort.left_out))}"))
            for caveat in (each for each in cohort.caveats if each not in origin.caveats):
                st.warning(literal(caveat), icon=":material/warning:")
    return cohort if isinstance(cohort, Cohort) else None


def _cohort(
    analysis: Analysis, table: Table, definition: OutcomeDefinition
) -> Cohort | KernetError:
    def build() -> Cohort | KernetError:
        try:
            return build_cohort(table, definition, stored=True)
        except KernetError as error:
            return error.with_traceback(None)

    return analysis.memo(("cohort to validate", table, definition), build)


def _answer(
    analysis: Analysis, definition: OutcomeDefinition, name: str, options: Mapping[str, Any]
) -> None:
    if "blank" in options and analysis.to_validate:
        upload, table = analysis.to_validate
        blanks = (*texts(table.options.as_options()["blank"]), *texts(options["blank"]))
        analysis.to_validate = upload, matched_table(analysis.groups, upload, {"blank": blanks})
        name = f"outcome {analysis.to_validate[1].digest}"
    answer_form(analysis, definition, options, name)


def _close(analysis: Analysis) -> None:
    analysis.to_validate = None
    analysis.forget("validation")


def _show_scores(analysis: Analysis, found: Validation) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        choices = score_choices(analysis, found.cohort, "validation")

        def report() -> str:
            chosen = replace(found, accuracy=choices.applied(found.accuracy))
            return validation_report(
                chosen, analysis.groups, analysis.horizons, analysis.fit.describer
            )

        download("Validation report", report, "validation.html")
    show_accuracy(analysis, found.accuracy, choices, "validation")


def _show_groups(analysis: Analysis, found: Validation) -> None:
    sets = analysis.groups.sets
    findings, cause = analysis.findings(found.rows, sets), cause_choice(analysis)
    show_replication(findings)
    show_outcomes(analysis, findings, analysis.descriptions(findings), cause)
    show_curves(analysis, findings, cause)


def _show_rows(found: Validation) -> None:
    cohort = found.cohort
    for note in cohort.table.notes:
        st.caption(literal(note))
    table_card("Where the rows went", cohort.flow.set_axis(["Step", "Rows"], axis=1))
    if len(cohort.left_out):
        grid_card("Rows left out", cohort.left_out)
    shifts = drift_table(found.drift.head(_MOST_SHIFTS))
    table_card("How the features differ from training", shifts, found.drift, text_columns=2)
