"""The model as it stands, tested on a file with outcomes."""

from dataclasses import replace

import streamlit as st

from kernet_core.analysis.accuracy.validation import validate
from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.data.read.table import Table
from kernet_core.report.report import validation_report
from kernet_core.storage.context import context_of
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.accuracy import show_accuracy
from kernet_core.ui.views.clusters.findings import show_curves, show_outcomes, show_replication
from kernet_core.ui.views.data.outcome_form import outcome_form
from kernet_core.ui.widgets.cards import download
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of


def show_validation(analysis: Analysis, table: Table) -> None:
    model, groups = analysis.fit.model, analysis.groups
    stored = context_of(model).origin.outcome
    # A later export has a later cut-off.
    stored = replace(stored, cutoff=None) if analysis.to_score else stored
    present = bool(stored.sources) and set(stored.sources) <= set(table.frame.columns)
    with st.expander("Outcome columns", expanded=not present):
        name = f"outcome {table.digest}"
        definition = outcome_form(
            table, analysis.choices.get(name, stored), f"{analysis.key} {name}"
        )
        analysis.choices[name] = definition
    if not definition.sources:
        st.info("If this file has outcomes, choose their columns to test the model on it.")
        return
    found = result_of(
        analysis,
        "validation",
        (table, definition),
        lambda progress: validate(model, table, definition, progress),
    )
    if found is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(literal(f"{found.cohort.sentence}. Nothing was refitted."), width="stretch")
        horizons = analysis.horizons
        download(
            "Validation report",
            lambda: validation_report(found, groups, horizons),
            "validation.html",
        )
    for caveat in set(found.cohort.caveats) - set(context_of(model).origin.caveats):
        st.warning(literal(caveat))
    show_accuracy(analysis, found.accuracy)
    st.subheader("The groups in this file", anchor=False)
    findings = analysis.findings(found.rows, groups.sets)
    show_replication(findings)
    rules = analysis.memo(
        ("rules", findings), lambda: Describer.of(found.rows).describe(groups.sets, found.rows)
    )
    show_outcomes(analysis, findings, rules)
    show_curves(analysis, findings)
