"""The Clusters page's tabs. The Record and Score pages show some of the same parts."""

import numpy as np
import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.findings import Comparison, Findings
from kernet_core.analysis.groups.stability import stability
from kernet_core.charts.chart import MAX_SETS, set_colours
from kernet_core.charts.features import contrast_chart, heatmap_chart
from kernet_core.charts.group_tables import features_table, outcome_table
from kernet_core.charts.interactive import dendrogram_figure, map_figure
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.wording import horizon_text, time_text
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters.controls import CHOSEN
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.cards import chart_card, figure_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal
from kernet_core.ui.widgets.waiting import result_of

_MOST_LINES = 600


def show_replication(findings: Findings) -> None:
    replication = findings.replication
    if replication.replicates:
        st.success(literal(replication.sentence), icon=":material/verified:")
    else:
        st.warning(literal(replication.sentence), icon=":material/warning:")


def show_outcomes(analysis: Analysis, findings: Findings, descriptions: list[Description]) -> None:
    horizons, sets = analysis.horizons, findings.sets
    table = findings.table(horizons)
    shown = outcome_table(table, sets, descriptions, horizons, analysis.fit.unit)
    data = table.join(pd.DataFrame(descriptions))
    table_card(f"Outcomes, {findings.label}", shown, data, glossary.GROUP_TABLE, text_columns=2)


def show_curves(analysis: Analysis, findings: Findings) -> None:
    overlays = [
        "None",
        *["Forecast"] * bool(analysis.records),
        *["Fine-tuned"] * bool(analysis.fit.model.tuned_),
    ]
    chart = st.container()
    overlay: str | None = None
    if len(overlays) > 1:
        overlay = st.segmented_control(
            "Dashed curves beside the observed ones",
            overlays,
            required=True,
            key=remembered(analysis, "overlay", "None"),
            help=glossary.DASHED,
        )
    dashed = (
        findings.predicted
        if overlay == "Forecast"
        else findings.fine_tuned
        if overlay == "Fine-tuned"
        else None
    )
    with chart:
        caption = f"Dashed: {str(overlay).lower()}." if dashed else None
        chart_card(findings_chart(findings, analysis.fit.unit, dashed), glossary.CURVES, caption)


def show_heatmap(findings: Findings, lines: int = 60) -> None:
    profiles, chart = findings.profiles, st.container()
    more = (profiles.counts[-1] > 0).sum() > lines and st.toggle("Show more features")
    with chart:
        chart_card(
            heatmap_chart(findings, profiles, _MOST_LINES if more else lines), glossary.HEATMAP
        )


def show_table_one(findings: Findings) -> None:
    table = findings.profiles.table_one()
    title = f"Table 1: features, {findings.population.label}"
    table_card(title, features_table(table.head(400)), table, glossary.STANDARDISED, text_columns=2)


def show_comparison(analysis: Analysis, findings: Findings) -> None:
    names, unit = findings.sets.names, analysis.fit.unit
    if len(names) < 2:
        st.info("Show at least two groups or clusters to compare them.")
        return
    with st.container(horizontal=True):
        first = st.selectbox("Compare", names, 0, key=f"first {names}", width=280)
        others = [name for name in names if name != first]
        second = st.selectbox("With", others, len(others) - 1, key=f"second {others}", width=280)
    pair = [names.index(first), names.index(second)]
    comparison = findings.compare(pair[0], pair[1], max(analysis.horizons))
    if comparison is None:
        st.info(f"One of the two has no members among the {findings.population.label}.")
        return
    st.info(
        literal(_comparison_text(comparison, first, second, unit)), icon=":material/compare_arrows:"
    )
    left, right = st.columns(2)
    with left:
        chart_card(findings_chart(findings, unit, only=pair), glossary.CURVES)
    with right:
        colours = [set_colours(findings.sets)[number] for number in pair]
        chart_card(
            contrast_chart(comparison.features, [first, second], colours), glossary.STANDARDISED
        )


def show_map(analysis: Analysis, findings: Findings) -> None:
    def select() -> None:
        points = st.session_state["plotly-map-of-the-clusters"]["selection"]["points"]
        if points:
            analysis.choices.update(
                show=CHOSEN,
                chosen=[int(point["customdata"]) for point in points][:MAX_SETS],
            )

    groups, sets = analysis.groups, findings.sets
    chosen = [] if sets.are_groups else (sets.of_cluster >= 0).nonzero()[0].tolist()
    st.caption(
        "Click a cluster to see its curve, and to show it in every tab. Shift-click adds another."
    )
    left, right = st.columns(2)
    with left:
        figure = map_figure(analysis.clusters, groups, chosen)
        figure_card(
            "Map of the clusters", figure, glossary.MAP, on_select=select, selection_mode="points"
        )
    with right:
        if sets.are_groups:
            clusters = analysis.clusters.assign(
                group=lambda table: np.take(groups.names, table["group"])
            )
            shown = (
                clusters[["cluster", "group", "people", "events"]].head(12).astype({"cluster": str})
            )
            table_card(
                "Largest clusters, training rows",
                shown.rename(columns=str.capitalize),
                clusters,
                text_columns=2,
            )
        else:
            chart_card(findings_chart(findings, analysis.fit.unit), glossary.CURVES)


def show_tree(analysis: Analysis) -> None:
    tree = analysis.tree(analysis.groups.linkage)
    if tree.n_leaves < 2:
        st.info("There is only one cluster, so there is nothing to join.")
    else:
        figure_card("Dendrogram", dendrogram_figure(tree, analysis.groups), glossary.DENDROGRAM)


def show_stability(analysis: Analysis) -> None:
    design, groups = analysis.fit.design, analysis.groups
    if design is None or analysis.fit.held_out is None:
        st.info("Refitting needs the training rows, which a saved model does not hold.")
        return
    st.markdown(glossary.STABILITY)
    inputs = (groups.linkage, groups.n_groups)
    if not analysis.has_job("stability", inputs) and not st.button(
        "Check stability", type="primary"
    ):
        return
    found = result_of(
        analysis, "stability", inputs, lambda progress: stability(design, groups, progress)
    )
    if found:
        low, high = min(found.agreement), max(found.agreement)
        mean = sum(found.agreement) / len(found.agreement)
        st.metric(
            "Agreement with the refits (adjusted Rand index)",
            f"{mean:.2f} ({low:.2f} to {high:.2f})",
        )
        table = found.groups.assign(group=groups.names)
        shown = table.assign(overlap=table["overlap"].map("{:.0%}".format)).rename(
            columns=str.capitalize
        )
        table_card("Stability of each group", shown, table)


def _comparison_text(comparison: Comparison, first: str, second: str, unit: str) -> str:
    gap = comparison.difference
    sign, way = (1, "longer") if gap.estimate >= 0 else (-1, "shorter")
    low, high = map(time_text, sorted(sign * limit for limit in gap.interval))
    means = (
        f"Up to {horizon_text(comparison.horizon, unit)}, the mean event-free time is "
        f"{time_text(abs(gap.estimate), unit)} {way} in {first} than in {second} "
        f"(95% interval {low} to {high})."
    )
    if comparison.crossings:
        when = " and ".join(horizon_text(time, unit) for time in comparison.crossings)
        return f"{means} Their curves cross at about {when}: which does better depends on when."
    if comparison.ever_apart:
        return f"{means} Their curves do not clearly cross."
    return f"{means} Their curves are never clearly apart."
