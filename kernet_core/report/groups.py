"""The report's section on the groups, for groups.html."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE, Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.hazard_ratios import between_sets
from kernet_core.analysis.groups.moves import Moves
from kernet_core.analysis.groups.outcomes import Observed
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.groups.profiles import Profiles
from kernet_core.analysis.groups.rule_findings import RuleFindings
from kernet_core.analysis.groups.saved import verdict_on
from kernet_core.charts import group_tables
from kernet_core.charts.causes import cause_text
from kernet_core.charts.differences import ratios_table, ratios_title
from kernet_core.charts.features import heatmap_chart
from kernet_core.charts.flowchart import flowchart, rule_curves_chart
from kernet_core.charts.kaplan_meier import Drawing, findings_chart
from kernet_core.charts.moves import moves_chart, moves_text
from kernet_core.charts.stacks import fates_chart
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.analysis.training import Fit

_MOST_FEATURES = 60


def group_parts(
    groups: Groups,
    rows: Placed,
    describer: Describer,
    horizons: Sequence[float],
    fit: "Fit | None" = None,
) -> dict[str, Any]:
    """`fit` is for a report on its own rows, whose verdict then says if the groups recur."""
    every_group, unit = Findings(rows, groups.sets), context_of(groups.model).unit
    # A profile or curve of a handful of people comes close to their rows.
    sizes = rows.count_people(groups.sets)
    shown = [number for number, size in enumerate(sizes) if size >= OUTLIER_PEOPLE]
    hidden = [name for number, name in enumerate(groups.names) if number not in shown]
    test, verdict = every_group.replication, fit and verdict_on(fit, groups, every_group)
    parts = {
        "rows_label": rows.label,
        "verdict": verdict or {"sentence": test.sentence, "holds": test.replicates},
        "hidden": hidden,
    }
    if not shown:
        return parts | {"outcomes": None}
    findings = Findings(rows, groups.sets.only(shown)) if hidden else every_group
    table, descriptions = findings.table(horizons), describer.describe(groups.sets, rows)
    outcomes = group_tables.outcome_table(table, groups.sets, descriptions, horizons, unit)
    # With the whole cohort beside the other groups, a hidden one could be had by subtraction.
    profiles = Profiles.of(rows, groups.sets, _MOST_FEATURES, shown if hidden else ())
    thin = findings.thin_until
    return parts | {
        "is_history": findings.is_history,
        "thin": group_tables.thin_text(thin, unit) if thin else "",
        "outcomes": outcomes.iloc[shown],
        "follow_up": group_tables.follow_up_text(table, unit),
        "curves": findings_chart(findings, unit, p_value=not hidden),
        "competing": _competing(findings, shown, horizons, unit),
        "ratios": _ratios(findings, shown),
        "rules": _rules(describer, every_group, unit),
        "moves": _moves(findings, unit),
        "heatmap": heatmap_chart(findings, profiles, max_rows=40),
        "table_one": group_tables.features_table(profiles.table_one()),
        "table_one_note": group_tables.features_note(findings, profiles),
    }


def _competing(
    findings: Findings, shown: list[int], horizons: Sequence[float], unit: str
) -> dict[str, Any] | None:
    if len(causes := findings.causes) == 1:
        return None
    table, tested = (
        group_tables.fates_table(findings, horizons, unit),
        len(shown) == len(findings.sets),
    )
    return {
        "event": cause_text(causes),
        "fates": fates_chart(findings, unit),
        "table": table[(table.index // len(causes)).isin(shown)],
        "curves": [findings_chart(findings, unit, cause=c, p_value=tested) for c in causes[1:]],
    }


def _ratios(findings: Findings, shown: list[int]) -> dict[str, Any] | None:
    if len(shown) < 2:
        return None
    table = ratios_table(between_sets(findings, shown[-1]), findings)
    return {
        "title": ratios_title(findings),
        "table": table.iloc[shown],
        "caution": findings.caution(),
    }


def _rules(describer: Describer, findings: Findings, unit: str) -> dict[str, Any] | None:
    found = RuleFindings.by(describer, findings)
    if found is None or len(found.tree.leaves) < 2:
        return None
    assert isinstance(found.outcomes, Observed)
    found = replace(found, outcomes=found.outcomes.without_the_smallest())
    curves = rule_curves_chart(found, Drawing(unit, from_row=findings.is_history))
    return {"sentence": found.sentence, "flowchart": flowchart(found), "curves": curves}


def _moves(findings: Findings, unit: str) -> dict[str, Any] | None:
    if not findings.is_history:
        return None
    moves = Moves.of(findings)
    return {"sentence": moves_text(moves, unit), "chart": moves_chart(moves, findings)}
