"""Choosing what the Clusters page shows: which groups or clusters, and on which rows."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.cluster_map import cluster_table
from kernet_core.analysis.groups.findings import Findings, with_the_rest
from kernet_core.analysis.groups.grouping import ClusterSets, largest_clusters
from kernet_core.analysis.groups.linkage import LINKAGES, SETTLED
from kernet_core.analysis.groups.populations import Population
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import MAX_SETS
from kernet_core.charts.group_tables import thin_text
from kernet_core.charts.wording import horizon_text
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters import help
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.choices import horizons_input, remembered
from kernet_core.ui.widgets.shell import errors_shown
from kernet_core.ui.widgets.text import literal

GROUPS, INSIDE, LARGEST, CHOSEN = "Groups", "Inside a group", "Largest clusters", "Chosen clusters"
_LINKAGES = {
    SETTLED: "Ward, then left to settle",
    "ward": "Size-aware (Ward)",
    "complete": "Complete, as in the paper",
}
_USUAL_CLUSTERS = 5
_UNSEEN = "Out of sample"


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
            key = remembered(analysis, "rows", _UNSEEN)
            side = st.segmented_control(
                "Rows", [_UNSEEN, "Training"], required=True, key=key, help=help.ROWS
            )
            rows = rows if side == _UNSEEN else fit.training
        naming = st.popover("Rename", icon=":material/edit:")
        with st.popover("Options", icon=":material/tune:"):
            key = remembered(analysis, "linkage", analysis.groups.linkage)
            linkage = st.radio(
                "Merge clusters by",
                list(LINKAGES),
                format_func=lambda name: _LINKAGES.get(name, LINKAGES[name]),
                key=key,
                help=help.LINKAGE,
            )
            horizons_input(analysis)
    analysis.regroup(count, linkage)
    with naming:
        _rename(analysis)
    if show == GROUPS or not (chosen := _clusters(analysis, rows, show)):
        return rows, analysis.groups.sets
    return rows, with_the_rest(ClusterSets.of_clusters(fit.model, chosen))


def cause_choice(analysis: Analysis) -> str | None:
    causes = analysis.fit.model.causes_
    if len(causes) == 1:
        return None
    return st.segmented_control(
        "Cause",
        causes,
        format_func=lambda cause: literal(cause_text(causes, cause)),
        required=True,
        key=remembered(analysis, "cause of the groups", causes[0]),
        help=help.CAUSE,
    )


def set_choice(
    analysis: Analysis, label: str, names: dict[int, str], default: int, of: str = ""
) -> int:
    """The choice is kept by number, so that it outlasts a change of name. `of` sets it apart."""
    key = _labelled_choice(analysis, f"{label.lower()} {of}".strip(), default, names)
    return st.selectbox(label, list(names), format_func=names.__getitem__, key=key, width=260)


def clusters_of(analysis: Analysis, rows: Population) -> pd.DataFrame:
    groups = analysis.groups
    return analysis.memo(("clusters", rows, groups.sets.key), lambda: cluster_table(groups, rows))


def from_later(analysis: Analysis, findings: Findings) -> Findings:
    """Under late entry, the findings given survival to a time that the user chooses."""
    if not findings.has_late_entry:
        return findings
    unit, key = analysis.fit.unit, remembered(analysis, "given no event by", 0.0)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = f"Given no event by ({literal(unit)})" if unit else "Given no event by"
        given = st.number_input(
            label, 0.0, step=1.0, format="%g", key=key, width=200, help=help.GIVEN
        )
        later = analysis.memo((findings, given), lambda: replace(findings, given=given))
        if (thin := later.thin_until) > given:
            st.warning(literal(thin_text(thin, unit)), icon=":material/warning:")
            st.button(
                f"Start after {literal(horizon_text(thin, unit))}",
                on_click=lambda: analysis.choices.update({"given no event by": thin}),
            )
    return later


def _labelled_choice(analysis: Analysis, name: str, default: Any, labels: dict[int, str]) -> str:
    """The browser holds a choice as its label, so it must be told again when labels change."""
    key, state = remembered(analysis, name, default, among=labels), st.session_state
    if state.get(f"{key} labels") != labels:
        state[f"{key} labels"], state[key] = labels, state[key]
    return key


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


def _clusters(analysis: Analysis, rows: Population, show: str | None) -> list[int]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        return _chosen(analysis, rows) if show == CHOSEN else _largest(analysis, show == INSIDE)


def _chosen(analysis: Analysis, rows: Population) -> list[int]:
    labels = {
        row.cluster: f"Cluster {row.cluster} ({row.people:,}{', outlier' * row.outlier})"
        for row in clusters_of(analysis, rows).itertuples()
    }
    chosen = st.multiselect(
        f"Clusters ({rows.label} in each)",
        list(labels),
        format_func=labels.__getitem__,
        key=_labelled_choice(analysis, "chosen", list(labels)[:1], labels),
        max_selections=MAX_SETS,
    )
    if not chosen:
        st.caption("No cluster is chosen, so the groups are shown.")
    return chosen


def _largest(analysis: Analysis, inside: bool) -> list[int]:
    groups, model = analysis.groups, analysis.fit.model
    among = largest_clusters(model)
    if inside:
        among = groups.clusters_in(
            set_choice(analysis, "Group to open", dict(enumerate(groups.names)), 0)
        )
    key = remembered(analysis, "largest", _USUAL_CLUSTERS)
    count = st.number_input("Clusters at a time", 1, MAX_SETS, key=key, width=140)
    pages = {
        first: f"{first + 1} to {min(first + count, len(among))} of {len(among):,}"
        for first in range(0, len(among), count)
    }
    first = set_choice(analysis, "Largest first", pages, 0) if len(pages) > 1 else 0
    chosen, sizes = among[first : first + count], model.counts_.sizes
    if len(chosen):
        whole = "this group's" if inside else "all"
        st.caption(f"These hold {sizes[chosen].sum() / sizes[among].sum():.0%} of {whole} records.")
    else:
        st.caption("No cluster has its centre in this group, so the groups are shown.")
    return chosen.tolist()
