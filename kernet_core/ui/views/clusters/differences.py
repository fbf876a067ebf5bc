"""The tabs that compare: one set with another, and a column's levels within each set."""

import streamlit as st

from kernet_core.analysis.groups.by_column import ByColumn, splitting_columns
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.hazard_ratios import between_sets
from kernet_core.analysis.groups.profiles import EVERYONE
from kernet_core.charts.chart import set_colours
from kernet_core.charts.differences import (
    by_column_chart,
    comparison_text,
    effects_table,
    ratios_table,
    ratios_title,
)
from kernet_core.charts.features import contrast_chart
from kernet_core.charts.group_tables import thin_text
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters import help
from kernet_core.ui.views.clusters.controls import set_choice
from kernet_core.ui.views.clusters.findings import curves_help, marks_on
from kernet_core.ui.widgets.cards import chart_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal


def show_comparison(analysis: Analysis, findings: Findings, cause: str | None) -> None:
    names, unit = dict(enumerate(findings.sets.names)), analysis.fit.unit
    if len(names) < 2:
        st.info("Show at least two groups or clusters to compare them.")
        return
    with st.container(horizontal=True):
        first = set_choice(analysis, "Compare", names, 0, _kind(findings))
        others = {number: name for number, name in names.items() if number != first}
        second = set_choice(analysis, "With", others, max(others), _kind(findings))
    pair = [first, second]
    comparison = findings.compare(first, second, max(analysis.horizons), cause)
    if comparison is None:
        st.info(
            literal(f"One of the two has no curve by the last horizon in the {findings.label}.")
        )
        return
    text = comparison_text(findings, pair, comparison, unit, cause)
    st.info(literal(f"{text} {findings.caution(cause)}"), icon=":material/compare_arrows:")
    left, right = st.columns(2)
    with left:
        curves = findings_chart(
            findings, unit, only=pair, cause=cause, narrow=True, marks=marks_on(analysis)
        )
        chart_card(curves, curves_help(findings))
    with right:
        colours = [set_colours(findings.sets)[number] for number in pair]
        contrast = contrast_chart(comparison.features, [names[n] for n in pair], colours)
        chart_card(contrast, help.STANDARDISED)
    if analysis.fit.design:
        ratios = analysis.memo(
            ("ratios", findings, second, cause), lambda: between_sets(findings, second, cause)
        )
        title = f"{ratios_title(findings, cause)} against {names[second]}, {findings.label}"
        table_card(title, ratios_table(ratios, findings), ratios, help.RATIOS)


def show_by_column(analysis: Analysis, findings: Findings, cause: str | None) -> None:
    fit = analysis.fit
    if fit.design is None:
        st.info("A saved model holds no rows to split. Open its data file too.")
        return
    columns, controls = (
        splitting_columns(fit.design),
        st.container(horizontal=True, vertical_alignment="bottom"),
    )
    key = remembered(analysis, "split by", None, among=columns)
    column = controls.selectbox("Split by", columns, None, key=key, width=260)
    if column is None:
        st.info("Choose a column, such as the treatment, to compare its levels within each group.")
        return
    switch = remembered(analysis, f"randomised {column}", False)
    randomised = analysis.choices[f"randomised {column}"]
    split = analysis.memo(
        ("split", findings, column, randomised),
        lambda: ByColumn.of(fit, findings, column, randomised),
    )
    with controls:
        key = remembered(analysis, f"reference {column}", split.levels[0], among=split.levels)
        reference = st.selectbox("Reference level", split.levels, key=key, width=220)
        within = {-1: EVERYONE} | dict(enumerate(findings.sets.names))
        number = set_choice(analysis, "Curves within", within, 0, _kind(findings))
        st.toggle("It was randomised", key=switch, help=help.RANDOMISED)
    effects = analysis.memo((split, reference, cause), lambda: split.effects(reference, cause))
    st.info(literal(" ".join([effects.sentence, *split.cautions])), icon=":material/call_split:")
    group = None if number < 0 else number
    if thin := split.outcomes(group).thin_until:
        st.warning(literal(thin_text(thin, fit.unit)), icon=":material/warning:")
    if any(split.outcomes(group).curves):
        chart = by_column_chart(split, group, fit.unit, cause, marks_on(analysis))
        chart_card(chart, curves_help(findings))
    title = f"{ratios_title(findings, cause)} by {column}, {findings.label}"
    table_card(title, effects_table(split, effects), effects.table, help.RATIOS, text_columns=2)


def _kind(findings: Findings) -> str:
    return "groups" if findings.sets.are_groups else "clusters"
