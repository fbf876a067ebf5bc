"""The tabs on how the groups are made: their rules, the map, the dendrogram and stability."""

import numpy as np
import streamlit as st

from kernet_core.analysis.groups.findings import THE_REST, Findings
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.analysis.groups.saved import stability_of
from kernet_core.charts.chart import MAX_SETS
from kernet_core.charts.flowchart import flowchart, rule_curves_chart
from kernet_core.charts.group_tables import outcome_table
from kernet_core.charts.interactive import dendrogram_figure, map_figure
from kernet_core.charts.kaplan_meier import Drawing
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters import help
from kernet_core.ui.views.clusters.controls import CHOSEN, GROUPS, clusters_of
from kernet_core.ui.views.clusters.findings import curves_card, curves_help, marks_on, table_help
from kernet_core.ui.widgets.cards import chart_card, figure_card, table_card
from kernet_core.ui.widgets.text import literal

_MAP = "plotly-map-of-the-clusters"


def show_rules(analysis: Analysis, findings: Findings, cause: str | None) -> None:
    if not findings.sets.are_groups:
        st.info("The rules are for the groups. Choose Groups above to see them.")
        return
    found = analysis.memo(("rule tree", findings), lambda: RuleFindings.of(analysis.fit, findings))
    if found is None:
        st.info("These groups were saved without rules. Open the model's data file to find some.")
        return
    unit, horizons = analysis.fit.unit, analysis.horizons
    st.info(literal(found.sentence), icon=":material/account_tree:")
    chart_card(flowchart(found), help.RULES)
    drawing = Drawing(unit, cause, findings.is_history, marks=marks_on(analysis))
    chart_card(rule_curves_chart(found, drawing), curves_help(findings))
    table = found.outcomes.table(horizons, cause)
    shown = outcome_table(table, findings.sets, (), horizons, unit)
    table_card(f"Outcomes by the rules alone, {found.label}", shown, table, table_help(findings))


def show_map(analysis: Analysis, findings: Findings, cause: str | None) -> None:
    def select() -> None:
        # A redrawn figure forgets its selection, so each click reports only its own point.
        clicked = [int(p["customdata"]) for p in st.session_state[_MAP]["selection"]["points"]]
        before = analysis.choices["chosen"] if analysis.choices["show"] == CHOSEN else []
        after = [
            cluster
            for cluster in (*before, *clicked)
            if (cluster in before) != (cluster in clicked)
        ]
        analysis.choices.update(show=CHOSEN if after else GROUPS, chosen=after[-MAX_SETS:])

    groups, sets, rows = analysis.groups, findings.sets, findings.population
    clusters = clusters_of(analysis, rows)
    singles = [n for n, name in enumerate(sets.names) if name != THE_REST and not sets.are_groups]
    chosen = np.flatnonzero(np.isin(sets.of_cluster, singles)).tolist()
    st.caption(
        "Click a cluster to show it here and in every tab. Click others to add them, or a chosen "
        "one to remove it."
    )
    left, right = st.columns(2)
    with left:
        figure = map_figure(clusters, groups, chosen, rows.label)
        figure_card(
            "Map of the clusters", figure, help.MAP, on_select=select, selection_mode="points"
        )
    with right:
        if not sets.are_groups:
            curves_card(analysis, findings, cause, narrow=True)
            return
        clusters = clusters.assign(group=np.take(groups.names, clusters["group"]))
        largest = clusters.nlargest(12, "people")[["cluster", "group", "people", "events"]]
        shown = largest.astype({"cluster": str}).rename(columns=str.capitalize)
        if findings.is_history:
            shown = shown.rename(columns={"People": "Rows", "Events": "Ending in the event"})
        table_card(f"Largest clusters, {rows.label}", shown, clusters, text_columns=2)


def show_tree(analysis: Analysis) -> None:
    tree = analysis.groups.tree
    if tree.n_leaves < 2:
        st.info("There is only one cluster, so there is nothing to join.")
    else:
        figure_card("Dendrogram", dendrogram_figure(tree, analysis.groups), help.DENDROGRAM)


def show_stability(analysis: Analysis) -> None:
    found = stability_of(analysis.fit, analysis.groups)
    if found is None:
        st.info("These groups were saved without their stability. Open the model's data file too.")
        return
    st.markdown(literal(found.sentence or "There is only one group."))
    if not found.agreement or len(found.groups) < 2:
        return
    low, mean, high = min(found.agreement), np.mean(found.agreement), max(found.agreement)
    agreement = f"{mean:.2f}" + f" ({low:.2f} to {high:.2f})" * (len(found.agreement) > 1)
    st.metric("Agreement with the refits (adjusted Rand index)", agreement, help=help.STABILITY)
    table = found.groups
    shown = table.assign(overlap=table["overlap"].map("{:.0%}".format))
    table_card(
        "Stability of each group", shown.rename(columns=str.capitalize), table, help.STABILITY
    )
