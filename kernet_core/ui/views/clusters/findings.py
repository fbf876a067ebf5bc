"""The tabs on how each set fared and who is in it. Other pages show some of the same parts."""

import pandas as pd
import streamlit as st

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.moves import Moves
from kernet_core.charts.causes import cause_text
from kernet_core.charts.features import heatmap_chart
from kernet_core.charts.group_tables import (
    fates_table,
    features_note,
    features_table,
    follow_up_text,
    outcome_table,
)
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.charts.moves import moves_chart, moves_text
from kernet_core.charts.stacks import fates_chart
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.views.clusters import help
from kernet_core.ui.widgets.cards import chart_card, table_card
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.text import literal

_MOST_LINES = 600
_MARKS = "censor marks"


def show_replication(findings: Findings) -> None:
    show_verdict(findings.replication.sentence, findings.replication.replicates)


def show_verdict(sentence: str, holds: bool) -> None:
    if holds:
        st.success(literal(sentence), icon=":material/verified:")
    else:
        st.warning(literal(sentence), icon=":material/warning:")


def show_outcomes(
    analysis: Analysis,
    findings: Findings,
    descriptions: list[Description],
    cause: str | None = None,
) -> None:
    horizons, unit, causes = analysis.horizons, analysis.fit.unit, findings.causes
    table = findings.table(horizons, cause)
    shown = outcome_table(table, findings.sets, descriptions, horizons, unit)
    title = f"Risk of {cause_text(causes, cause)}" if len(causes) > 1 else "Outcomes"
    title += " from each row" * findings.is_history
    data = table.join(pd.DataFrame(descriptions))
    table_card(f"{title}, {findings.label}", shown, data, table_help(findings), text_columns=2)


def show_curves(analysis: Analysis, findings: Findings, cause: str | None = None) -> None:
    overlays = {
        "None": True,
        "Forecast": analysis.records and not findings.given,
        "Fine-tuned": analysis.fit.model.tuned_ and not findings.given,
    }
    offered = [name for name, possible in overlays.items() if possible]
    card, dashed = st.container(), None
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        if len(offered) > 1:
            overlay = st.segmented_control(
                "Dashed curves beside the observed ones",
                offered,
                required=True,
                key=remembered(analysis, "overlay", "None", among=offered),
                help=help.DASHED,
            )
            if overlay != "None":
                dashed = findings.predicted if overlay == "Forecast" else findings.fine_tuned
        st.toggle(
            "Censor marks", key=remembered(analysis, _MARKS, False), disabled=bool(findings.summary)
        )
        tested = st.toggle("p-value", key=remembered(analysis, "p-value", False), help=help.P_VALUE)
    with card:
        curves_card(analysis, findings, cause, dashed, tested)
    st.caption(literal(follow_up_text(findings.table(analysis.horizons, cause), analysis.fit.unit)))


def curves_card(
    analysis: Analysis,
    findings: Findings,
    cause: str | None,
    dashed: SurvivalCurves | None = None,
    tested: bool = False,
    narrow: bool = False,
) -> None:
    drawn = set(findings.outcomes.outlines(cause).points["set"])
    if empty := [name for number, name in enumerate(findings.sets.names) if number not in drawn]:
        st.info(literal(f"No curve for {', '.join(empty)}: too few among the {findings.label}."))
    if drawn:
        unit, marks = analysis.fit.unit, marks_on(analysis)
        chart = findings_chart(
            findings, unit, dashed, cause=cause, marks=marks, p_value=tested, narrow=narrow
        )
        chart_card(chart, curves_help(findings))


def show_fates(analysis: Analysis, findings: Findings) -> None:
    horizons, unit = analysis.horizons, analysis.fit.unit
    chart_card(fates_chart(findings, unit), help.FATES)
    shown, data = fates_table(findings, horizons, unit), findings.by_cause(horizons)
    table_card(f"Risk of each cause, {findings.label}", shown, data, help.RISKS, text_columns=2)


def show_moves(analysis: Analysis, findings: Findings) -> None:
    moves = analysis.memo(("moves", findings), lambda: Moves.of(findings))
    st.info(literal(moves_text(moves, analysis.fit.unit)), icon=":material/swap_horiz:")
    chart_card(moves_chart(moves, findings), help.MOVES)


def show_heatmap(findings: Findings, lines: int = 60, analysis: Analysis | None = None) -> None:
    profiles, chart = findings.profiles, st.container()
    if (profiles.counts[-1] > 0).sum() > lines:
        key = remembered(analysis, "more features", False) if analysis else None
        lines = _MOST_LINES if st.toggle("Show more features", key=key) else lines
    with chart:
        chart_card(heatmap_chart(findings, profiles, lines), help.HEATMAP)


def show_table_one(findings: Findings) -> None:
    table = findings.profiles.table_one()
    shown, title = (
        features_table(table.head(_MOST_LINES)),
        f"Table 1: features, {findings.population.label}",
    )
    table_card(title, shown, table, help.STANDARDISED, text_columns=2)
    if note := features_note(findings, findings.profiles):
        st.caption(note)
    if len(table) > len(shown):
        st.caption(f"The first {len(shown):,} of {len(table):,} lines. The download has them all.")


def marks_on(analysis: Analysis) -> bool:
    """One switch serves every curve on the page."""
    return bool(analysis.choices.get(_MARKS))


def curves_help(findings: Findings) -> str:
    return help.INCIDENCE if len(findings.causes) > 1 else help.CURVES


def table_help(findings: Findings) -> str:
    return help.RISKS if len(findings.causes) > 1 else help.OUTCOMES
