"""The report's section on the groups, for groups.html."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kernet_core.analysis.groups.descriptions import Describer
from kernet_core.analysis.groups.findings import OUTLIER_PEOPLE, Findings
from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.groups.populations import Placed
from kernet_core.charts.features import heatmap_chart
from kernet_core.charts.group_tables import features_table, outcome_table
from kernet_core.charts.kaplan_meier import findings_chart
from kernet_core.storage.context import context_of


def group_parts(
    groups: Groups, rows: Placed, describer: Describer, horizons: Sequence[float]
) -> dict[str, Any]:
    every_group, unit = Findings(rows, groups.sets), context_of(groups.model).unit
    # A profile or curve of a handful of people comes close to their rows.
    sizes = rows.count_people(groups.sets)
    hidden = np.flatnonzero((sizes > 0) & (sizes < OUTLIER_PEOPLE))
    of_cluster = np.where(np.isin(groups.of_cluster, hidden), -1, groups.of_cluster)
    findings = Findings(rows, replace(groups.sets, of_cluster=of_cluster))
    descriptions = describer.describe(findings.sets, rows)
    outcomes = outcome_table(findings.table(horizons), findings.sets, descriptions, horizons, unit)
    # With the whole cohort beside the other groups, a hidden one could be had by subtraction.
    profiles = findings.profiles.of_sets_only() if len(hidden) else findings.profiles
    return {
        "rows_label": rows.label,
        "replication": every_group.replication,
        "hidden": [groups.names[number] for number in hidden],
        "outcomes": outcomes.drop(index=hidden),
        "curves": findings_chart(findings, unit),
        "heatmap": heatmap_chart(findings, profiles, max_rows=40),
        "table_one": features_table(profiles.table_one()),
    }
