"""The Record page's parts: summary, ledger, similar records, what-if and second opinion."""

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.record.evidence import Evidence, explain
from kernet_core.analysis.record.second_opinion import compare
from kernet_core.analysis.record.support import SUPPORTED
from kernet_core.charts.chart import SECOND, THIRD
from kernet_core.charts.evidence import (
    drawn_times,
    evidence_chart,
    forecast_of,
    moved_chart,
    shares_chart,
)
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.ledger import ledger_table
from kernet_core.charts.lines import Forecast
from kernet_core.charts.wording import horizon_text, median_text, percent_text, risk_heading
from kernet_core.errors import NotComputable
from kernet_core.phrases import quoted_list
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters.findings import show_heatmap, show_outcomes
from kernet_core.ui.views.record.choice import edit_record
from kernet_core.ui.views.record.second_opinion import gaussian_process
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, grid_card, table_card
from kernet_core.ui.widgets.text import literal

_LEADING = 5
_CLEAR_TRAIT = 0.1
_SHADED = "Shaded: approximate 95% uncertainty band."
_THIN = "few similar records by then"


def show_summary(analysis: Analysis, evidence: Evidence, row: int | None) -> None:
    unit, horizons, groups = analysis.fit.unit, analysis.horizons, analysis.groups
    follow_up = horizon_text(evidence.curve.follow_up, unit)
    if (evidence.elapsed or 0) >= evidence.curve.follow_up:
        raise NotComputable(
            f"Training follow-up ends at {follow_up}, so nothing is known beyond it."
        )
    risks, usual = (
        curve.risk(horizons)[0] for curve in (evidence.curve, evidence.population_curve)
    )
    supported = evidence.supported_for
    with st.container(horizontal=True):
        for horizon, risk, average in zip(horizons, risks, usual, strict=True):
            label = risk_heading(horizon, unit, bool(evidence.elapsed))
            note = _THIN if horizon > supported else f"{percent_text(average)} overall"
            note = "past follow-up" if np.isnan(risk) else note
            _metric(label, percent_text(risk), note)
        median, overall = (
            median_text(c.median[0], unit) for c in (evidence.curve, evidence.population_curve)
        )
        thin = supported < evidence.curve.median[0] < np.inf
        note = _THIN if thin else f"{overall} overall"
        _metric("Median from now" if evidence.elapsed else "Median", median, note, glossary.MEDIAN)
        _metric(
            "Similar records",
            f"{evidence.similar_records:,.0f}",
            f"in {len(evidence.clusters) - 1:,} clusters",
            glossary.SIMILAR,
        )
    group = groups.label(evidence.point)[0]
    rule = analysis.descriptions(analysis.findings(analysis.fit.shown, groups.sets))[group].rule
    st.markdown(
        f"In **{literal(groups.names[group])}**, nearest to cluster {evidence.cluster}. "
        f"{literal(_history(analysis, row))}",
        help=f"The group's typical member: {literal(rule)}.",
    )
    traits = evidence.shared_traits.query(f"similar - overall >= {_CLEAR_TRAIT}").head(3)
    if len(traits):
        shared = "; ".join(
            f"**{literal(line.feature)}: {literal(line.value)}** ({line.similar:.0%} of them, "
            f"{line.overall:.0%} overall)"
            for line in traits.itertuples()
        )
        st.markdown(f"With its similar records it shares {shared}.", help=glossary.TRAITS)
    _show_support(evidence)


def show_evidence(analysis: Analysis, evidence: Evidence) -> None:
    unit = analysis.fit.unit
    left, right = st.columns(2)
    with left:
        chart_card(evidence_chart(evidence), glossary.BAND, _SHADED)
    with right:
        shown = ledger_table(evidence.clusters, analysis.groups, limit=8)
        table_card("Ledger", shown, evidence.ledger, glossary.LEDGER, text_columns=2)
    if analysis.fit.model.tuned_:
        st.caption("This model is fine-tuned: 'At risk' and the download are not head counts.")
    if leading := _leading(evidence):
        chart_card(shares_chart(evidence, leading, unit), glossary.SHARES)


def show_clusters(analysis: Analysis, evidence: Evidence) -> None:
    leading = _leading(evidence)
    if leading is None:
        st.info("No cluster is in reach of this record, so its forecast is the population's.")
        return
    findings = analysis.findings(analysis.fit.training, leading)
    st.caption("The clusters with the largest shares, as their training records describe them.")
    show_outcomes(analysis, findings, analysis.descriptions(findings))
    chart_card(findings_chart(findings, analysis.fit.unit), glossary.CURVES)
    show_heatmap(findings, lines=25)


def show_neighbours(analysis: Analysis, evidence: Evidence, row: int | None) -> None:
    training = analysis.fit.training
    if analysis.records is None or not isinstance(training, Placed):
        st.info("A saved model holds no rows. Train on the file to see its most similar records.")
        return
    neighbours = analysis.records.neighbours(training, evidence, without=row)
    config = {
        "similarity": st.column_config.NumberColumn(
            format="%.3f", help="The kernel weight: 1 is identical."
        )
    }
    grid_card(
        "Most similar training records",
        neighbours.records,
        glossary.LIKES,
        height=280,
        column_config=config,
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
    table_card(
        "Where this record differs from them",
        shown.head(20),
        differences,
        glossary.ALIKE,
        text_columns=3,
    )


def show_what_if(analysis: Analysis, evidence: Evidence, row: int | None) -> None:
    st.caption(
        "Edit any value to see the forecast for a record like that. It shows how such records "
        "fared, and not what would happen if the value were changed."
    )
    name = f"what if {row} {hash(tuple(evidence.record.iloc[0].astype(str)))}"
    edited = explain(evidence.model, edit_record(analysis, evidence.record, name), evidence.elapsed)
    _show_support(edited)
    horizons, unit = analysis.horizons, analysis.fit.unit
    before, after = (each.curve.risk(horizons)[0] for each in (evidence, edited))
    changes = [
        f"{percent_text(old)} → **{percent_text(new)}** at " + literal(horizon_text(horizon, unit))
        for horizon, old, new in zip(horizons, before, after, strict=True)
    ]
    unchanged = np.array_equal(evidence.point, edited.point)
    st.markdown(
        "No edit has moved the forecast yet." if unchanged else f"Risk: {'; '.join(changes)}."
    )
    left, right = st.columns(2)
    with left:
        other = forecast_of(edited, "What if", SECOND, drawn_times(evidence))
        chart_card(evidence_chart(evidence, other), glossary.BAND, _SHADED)
    with right:
        chart_card(moved_chart(evidence, edited), glossary.LEDGER)


def show_second_opinion(analysis: Analysis, evidence: Evidence) -> None:
    model = gaussian_process(analysis)
    if model is None:
        return
    times, credible = (
        drawn_times(evidence),
        model.predict_band(evidence.record, elapsed=evidence.elapsed),
    )
    survival, *band = (
        curves.at(times)[0] for curves in (credible.mean, credible.lower, credible.upper)
    )
    if apart := compare(evidence, credible, times).apart:
        start, end = (horizon_text(time, analysis.fit.unit) for time in apart)
        when = f"at {start}" if start == end else f"between {start} and {end}"
        st.warning(literal(f"The two models disagree {when}. Trust neither there."))
    else:
        st.success("The two models agree, within their uncertainty.")
    other = Forecast("Gaussian process", THIRD, survival, (band[0], band[1]))
    chart_card(evidence_chart(evidence, other), f"{glossary.BAND} {glossary.GAUSSIAN}", _SHADED)


def _leading(evidence: Evidence) -> ClusterSets | None:
    clusters = evidence.clusters.query("cluster >= 0")["cluster"].head(_LEADING).tolist()
    return ClusterSets.of_clusters(evidence.model, clusters) if clusters else None


def _metric(label: str, value: str, note: str, help: str | None = None) -> None:
    st.metric(
        literal(label),
        literal(value),
        literal(note),
        "off",
        help=help,
        border=True,
        delta_arrow="off",
    )


def _show_support(evidence: Evidence) -> None:
    if (support := evidence.support) != SUPPORTED:
        names = evidence.unfamiliar_features
        where = f" See {quoted_list(names)}." if names else ""
        if (start := evidence.supported_from) is not None:
            when = horizon_text(start, evidence.unit)
            where += f" Most similar records entered later: enough are at risk from {when} on."
        st.warning(
            literal(f"Weak support: {support}.{where} Read this forecast with caution."),
            icon=":material/warning:",
        )


def _history(analysis: Analysis, row: int | None) -> str:
    if analysis.records is None or row is None:
        return ""
    line = analysis.records.outcomes(np.array([row])).iloc[0]
    when = horizon_text(line["time"], analysis.fit.unit)
    outcome = (
        f"had the event at {when}"
        if line["outcome"] != "censored"
        else f"was still event-free at {when}"
    )
    if entry := line.get("entry"):
        outcome = f"entered at {horizon_text(entry, analysis.fit.unit)} and {outcome}"
    seen = (
        "It was held out, so the model never saw it."
        if not analysis.fit.has_seen(row)
        else "It is a training record, so its own outcome is part of the evidence."
    )
    return f"Row {line['row']:,} {outcome}. {seen}"
