"""Choosing what the Clusters page shows: which groups or clusters, and on which rows."""

from dataclasses import replace

import streamlit as st

from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import ClusterSets, largest_clusters
from kernet_core.analysis.groups.populations import Population
from kernet_core.charts.chart import MAX_SETS
from kernet_core.charts.group_tables import thin_text
from kernet_core.charts.wording import horizon_text
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal

GROUPS, INSIDE, LARGEST, CHOSEN = "Groups", "Inside a group", "Largest clusters", "Chosen clusters"
_LINKAGES = {"ward": "Size-aware (Ward)", "complete": "Complete, as in the paper"}
_USUAL_CLUSTERS = 5
_GIVEN = (
    "People enter late, so few are at risk at first. Curves and estimates can start later, from "
    "those still event-free then. Times are still counted from zero."
)


def group_controls(analysis: Analysis) -> tuple[Population, ClusterSets]:
    fit = analysis.fit
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = remembered(analysis, "show", GROUPS)
        show = st.segmented_control(
            "Show", [GROUPS, INSIDE, LARGEST, CHOSEN], required=True, key=key, help=glossary.CLUSTER
        )
        count = analysis.groups.n_groups
        most = max(min(MAX_SETS, fit.model.n_clusters_), count)
        count = st.number_input(
            "Number of groups", 1, most, key=remembered(analysis, "count", count), width=140
        )
        rows = analysis.fit.shown
        if fit.held_out:
            key = remembered(analysis, "rows", "Held-out")
            side = st.segmented_control(
                "Rows", ["Held-out", "Training"], required=True, key=key, help=glossary.HELD_OUT
            )
            rows = rows if side == "Held-out" else fit.training
        naming = st.popover("Rename", icon=":material/edit:")
        with st.popover("Options", icon=":material/tune:"):
            key = remembered(analysis, "linkage", analysis.groups.linkage)
            linkage = st.radio(
                "Merge clusters by",
                list(_LINKAGES),
                format_func=_LINKAGES.__getitem__,
                key=key,
                help=glossary.LINKAGE,
            )
            horizons_input(analysis)
    analysis.regroup(count, linkage)
    with naming:
        _rename(analysis)
    if show == GROUPS:
        return rows, analysis.groups.sets
    return rows, ClusterSets.of_clusters(fit.model, _clusters(analysis, show))


def from_later(analysis: Analysis, findings: Findings) -> Findings:
    """Under late entry, the findings given survival to a time that the user chooses."""
    if not findings.has_late_entry:
        return findings
    unit, key = analysis.fit.unit, remembered(analysis, "given no event by", 0.0)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"Given no event by ({literal(unit)})" if unit else "Given no event by"
        given = st.number_input(label, 0.0, step=1.0, format="%g", key=key, width=200, help=_GIVEN)
        later = analysis.memo((findings, given), lambda: replace(findings, given=given))
        if (thin := later.thin_until) > given:
            st.warning(literal(thin_text(thin, unit)), icon=":material/warning:")
            st.button(
                f"Start after {literal(horizon_text(thin, unit))}",
                on_click=lambda: analysis.choices.update({"given no event by": thin}),
            )
    return later


def _rename(analysis: Analysis) -> None:
    groups = analysis.groups
    with st.form(f"{analysis.key} names {groups.linkage} {groups.n_groups}", border=False):
        names = [
            st.text_input(f"Name of group {number + 1}", name, max_chars=60)
            for number, name in enumerate(groups.names)
        ]
        if st.form_submit_button("Save names", type="primary"):
            with errors_shown():
                analysis.keep(groups.rename(names))
                st.rerun()


def _clusters(analysis: Analysis, show: str | None) -> list[int]:
    groups, model = analysis.groups, analysis.fit.model
    among = largest_clusters(model)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if show == CHOSEN:
            labels = {
                row.cluster: f"Cluster {row.cluster} ({row.people:,}{', outlier' * row.outlier})"
                for row in analysis.clusters.itertuples()
            }
            key = remembered(analysis, "chosen", among[:1].tolist())
            chosen = st.multiselect(
                "Clusters (training records in each)",
                list(labels),
                None,
                labels.__getitem__,
                key,
                max_selections=MAX_SETS,
            )
            return chosen or among[:1].tolist()
        if show == INSIDE:
            name = st.selectbox(
                "Group to open", groups.names, key=f"{analysis.key} open {groups.names}", width=260
            )
            among = groups.clusters_in(groups.names.index(name))
        count = st.number_input(
            "Clusters to show",
            1,
            MAX_SETS,
            key=remembered(analysis, "largest", _USUAL_CLUSTERS),
            width=140,
        )
        share = model.counts_.sizes[among[:count]].sum() / model.counts_.sizes[among].sum()
        st.caption(
            f"The largest {min(count, len(among))} of {len(among):,} clusters, with "
            f"{share:.0%} of their training records."
        )
    return among[:count].tolist()
