"""Differences between groups, or between a column's levels, worded for reading."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.analysis.groups.by_column import ByColumn, Effects
from kernet_core.analysis.groups.findings import Comparison, Findings
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import CLUSTER_COLOURS, Chart, set_colours
from kernet_core.charts.group_tables import count_cells, name_cells
from kernet_core.charts.kaplan_meier import Drawing, curves_chart, curves_title
from kernet_core.charts.tables import interval_cells
from kernet_core.charts.wording import horizon_text, time_text


def comparison_text(
    findings: Findings, pair: list[int], comparison: Comparison, unit: str, cause: object = None
) -> str:
    gap, (first, second) = comparison.difference, (findings.sets.names[n] for n in pair)
    sign, way = (1, "longer") if gap.estimate >= 0 else (-1, "shorter")
    measure = "event-free time"
    if len(findings.causes) > 1:
        measure = f"time lost to {cause_text(findings.causes, cause)}"
    means = (
        f"Up to {horizon_text(comparison.horizon, unit)}, the mean {measure} is "
        f"{time_text(abs(gap.estimate), unit)} {way} in {first} than in {second}"
    )
    if np.isnan(gap.standard_error):
        lack = (
            "The saved model has" if findings.summary else "With so few people or events there is"
        )
        return f"{means}. {lack} no interval for this, and it may be chance."
    low, high = map(time_text, sorted(sign * limit for limit in gap.interval))
    means += f" (95% interval {low} to {high})."
    if comparison.crossings:
        when = " and ".join(horizon_text(time, unit) for time in comparison.crossings)
        return f"{means} Their curves cross at about {when}: which does better depends on when."
    if comparison.ever_apart:
        return f"{means} Their curves do not clearly cross."
    return f"{means} Their curves are never clearly apart."


def ratios_title(findings: Findings, cause: object = None) -> str:
    if len(findings.causes) == 1:
        return "Hazard ratios"
    return f"Cause-specific hazard ratios for {cause_text(findings.causes, cause)}"


def ratios_table(ratios: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """`between_sets`, for reading."""
    heading = "Group" if findings.sets.are_groups else "Cluster"
    names = {heading: name_cells(ratios, set_colours(findings.sets))}
    return pd.DataFrame(names | count_cells(ratios) | _ratio_cells(ratios))


def effects_table(split: ByColumn, effects: Effects) -> pd.DataFrame:
    table, level = effects.table, Markup('{}<small class="flag">{}</small>')
    names = table["name"].where(table.index % len(split.levels) == 0, "")
    cells = {
        "Within": [Markup("<b>{}</b>").format(name) for name in names],
        "Level": [level.format(*parts) for parts in table[["level", "note"]].to_numpy()],
    }
    shown = pd.DataFrame(cells | count_cells(table) | _ratio_cells(table))
    return shown.rename(columns={"Level": split.column})


def by_column_chart(
    split: ByColumn, group: int | None, unit: str, cause: object = None, marks: bool = False
) -> Chart:
    """One group's curve, or everyone's, split by the column."""
    findings, outcomes = split.findings, split.outcomes(group)
    who = "everyone" if group is None else findings.sets.names[group]
    title = f"{curves_title(outcomes, cause)} by {split.column}: {who}, {findings.label}"
    drawing = Drawing(unit, cause, findings.is_history, marks=marks)
    return curves_chart(title, outcomes, CLUSTER_COLOURS[: len(split.levels)], drawing)


def _ratio_cells(table: pd.DataFrame) -> dict[str, list[object]]:
    cells = interval_cells(table, "hazard_ratio", _ratio_text)
    pairs = zip(cells, table["reference"], strict=True)
    return {"Hazard ratio": ["reference" if reference else cell for cell, reference in pairs]}


def _ratio_text(ratio: float) -> str:
    return f"{ratio:.2g}" if ratio < 0.1 else f"{ratio:.2f}" if ratio < 10 else f"{ratio:,.1f}"
