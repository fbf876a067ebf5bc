"""The Record page's tabs: forecast and ledger, course, clusters, similar records and what-if."""

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.record.course import Course
from kernet_core.analysis.record.evidence import explain
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import SECOND
from kernet_core.charts.course import course_chart
from kernet_core.charts.evidence import (
    evidence_chart,
    forecast_of,
    moved_chart,
    shares_chart,
    stacked_chart,
)
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.ledger import ledger_table, risk_title
from kernet_core.charts.reasons import why_chart
from kernet_core.charts.wording import horizon_text, percent_text, time_text
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters.findings import show_heatmap, show_outcomes
from kernet_core.ui.views.clusters.help import CURVES, INCIDENCE
from kernet_core.ui.views.record import hints
from kernet_core.ui.views.record.choice import HORIZON, Chosen, memo
from kernet_core.ui.views.record.editor import edit_record, reset_button
from kernet_core.ui.views.record.summary import explained, show_support
from kernet_core.ui.widgets.cards import chart_card, grid_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal

_LEADING = 5
_CLEAR_TRAIT = 0.1


def show_forecast(analysis: Analysis, chosen: Chosen) -> None:
    evidence, cause = chosen.evidence, chosen.cause
    _horizon_choice(analysis, "Explain the risk at")
    why, title = explained(analysis, chosen)
    left, right = st.columns(2)
    with left:
        chart = memo(analysis)(
            ("forecast", evidence, cause), lambda: evidence_chart(evidence, cause)
        )
        chart_card(chart, hints.BAND, hints.SHADED)
    with right:
        steps = memo(analysis)(("why chart", why), lambda: why_chart(why, title))
        chart_card(steps, hints.WHY, "Each value's part, in percentage points.")
    if evidence.has_competing:
        chart_card(
            memo(analysis)(("stack", evidence), lambda: stacked_chart(evidence)), hints.STACKED
        )
    groups = analysis.groups
    shown = memo(analysis)(
        ("ledger", why, groups), lambda: ledger_table(evidence, groups, why.horizon, cause)
    )
    table_card("Ledger", shown, evidence.ledger, hints.LEDGER)
    if evidence.model.clusters_.tuned:
        st.caption("This model is fine-tuned: 'At risk' and the download are not head counts.")


def show_course(analysis: Analysis, chosen: Chosen) -> None:
    if chosen.subject.row is None:
        st.info("A course needs a person's earlier rows. Find someone in the training file.")
        return
    horizon = _horizon_choice(analysis, "Risk within")
    course = Course(analysis.groups, chosen.visits, horizon, chosen.cause)
    chart_card(course_chart(course, chosen.visit), hints.COURSE)
    titles = {"risk": risk_title(chosen.evidence.model, horizon, chosen.cause, from_now=True)}
    titles |= {"lower": "95% lower", "upper": "95% upper"}
    config = {
        name: st.column_config.NumberColumn(title, format="percent", step=0.001)
        for name, title in titles.items()
    }
    grid_card("Values at each visit", course.table, hints.COURSE, column_config=config)


def show_clusters(analysis: Analysis, chosen: Chosen) -> None:
    evidence, unit = chosen.evidence, analysis.fit.unit
    clusters = evidence.clusters.query("cluster >= 0")["cluster"].head(_LEADING).tolist()
    if not clusters:
        st.info("No cluster is in reach of this record, so its forecast is the population's.")
        return
    traits = evidence.shared_traits.query(f"similar - overall >= {_CLEAR_TRAIT}").head(3)
    if len(traits):
        shared = "; ".join(
            f"**{literal(line.feature)}: {literal(line.value)}** ({line.similar:.0%} of them, "
            f"{line.overall:.0%} overall)"
            for line in traits.itertuples()
        )
        st.markdown(f"With its similar records it shares {shared}.", help=hints.TRAITS)
    leading = ClusterSets.of_clusters(evidence.model, clusters)
    findings = analysis.findings(analysis.fit.training, leading)
    st.caption("The clusters with the largest shares, as their training records describe them.")
    show_outcomes(analysis, findings, analysis.descriptions(findings), cause=chosen.cause)
    curves = findings_chart(findings, unit, cause=chosen.cause)
    chart_card(curves, INCIDENCE if evidence.has_competing else CURVES)
    chart_card(shares_chart(evidence, leading, unit), hints.SHARES)
    show_heatmap(findings, lines=25)


def show_neighbours(analysis: Analysis, chosen: Chosen) -> None:
    training = analysis.fit.training
    if analysis.records is None or not isinstance(training, Placed):
        st.info("A saved model holds no rows. Train on the file to see its most similar records.")
        return
    neighbours = analysis.records.neighbours(training, chosen.evidence, chosen.subject.row)
    weight = st.column_config.NumberColumn(format="%.3f", help="The kernel weight: 1 is identical.")
    grid_card(
        "Most similar training records",
        neighbours.records,
        hints.NEIGHBOURS,
        height=280,
        column_config={"similarity": weight},
    )
    differences = neighbours.differences
    shown = pd.DataFrame(
        {
            "Feature": differences["feature"],
            "This record": differences["record"],
            "Usual among the similar records": differences["usual"],
            "Share of them like it": differences["alike"].map("{:.0%}".format),
        }
    )
    title = "Where this record differs from them"
    table_card(title, shown.head(20), differences, hints.ALIKE, text_columns=3)


def show_what_if(analysis: Analysis, chosen: Chosen) -> None:
    evidence, cause, name = chosen.evidence, chosen.cause, f"what if {chosen.name}"
    st.caption(
        "Edit any value to see the forecast for a record like that. It shows how such records "
        "fared, and not what would happen if the value were changed."
    )
    why = explained(analysis, chosen)[0]
    strongest = [feature for feature in why.table["feature"] if feature in why.features]
    record = edit_record(analysis, evidence.record, name, strongest)
    edited = explain(evidence.model, record, evidence.elapsed, evidence.horizons)
    reset_button(analysis, name, "Reset")
    if (edited.support, edited.unfamiliar_features) != (
        evidence.support,
        evidence.unfamiliar_features,
    ):
        show_support(edited)
    if np.array_equal(evidence.point, edited.point):
        st.markdown("No edit has moved the forecast yet.")
    else:
        causes = evidence.model.causes_
        for each in causes:
            before, after = (e.curve.risk(e.horizons, each)[0] for e in (evidence, edited))
            changes = "; ".join(
                f"{percent_text(old)} → **{percent_text(new)}** at "
                + literal(horizon_text(horizon, evidence.unit))
                for horizon, old, new in zip(evidence.horizons, before, after, strict=True)
            )
            of = f" of {literal(cause_text(causes, each))}" * evidence.has_competing
            st.markdown(f"Risk{of}: {changes}.")
    left, right = st.columns(2)
    with left:
        other = forecast_of(edited, "What if", SECOND, cause)
        chart_card(evidence_chart(evidence, cause, other), hints.BAND, hints.SHADED)
    with right:
        chart_card(moved_chart(evidence, edited), hints.LEDGER)


def _horizon_choice(analysis: Analysis, label: str) -> float:
    horizons, unit = analysis.horizons, analysis.fit.unit
    if len(horizons) == 1:
        return horizons[0]
    chosen = st.segmented_control(
        label,
        horizons,
        format_func=lambda time: literal(time_text(time, unit)),
        required=True,
        key=remembered(analysis, HORIZON, horizons[0], horizons),
    )
    return chosen or horizons[0]
