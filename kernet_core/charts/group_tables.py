"""The groups' outcomes and features, worded for reading."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.profiles import MEDIAN, Profiles
from kernet_core.charts.causes import cause_text
from kernet_core.charts.chart import set_colours
from kernet_core.charts.tables import interval_cells, two_lines, with_detail
from kernet_core.charts.wording import (
    MISSING,
    fixed_text,
    horizon_text,
    median_text,
    percent_text,
    time_text,
)
from kernet_core.survival.kaplan_meier import FEW_AT_RISK


def outcome_table(
    table: pd.DataFrame,
    sets: ClusterSets,
    descriptions: Sequence[Description],
    horizons: Sequence[float],
    unit: str,
) -> pd.DataFrame:
    """`Findings.table`, with each interval under its estimate."""
    shown = {"Group" if sets.are_groups else "Cluster": name_cells(table, set_colours(sets))}
    if descriptions:
        shown["Typical members"] = [with_detail(d.rule, _fit_text(d)) for d in descriptions]
    return pd.DataFrame(shown | count_cells(table) | _estimate_cells(table, horizons, unit))


def fates_table(findings: Findings, horizons: Sequence[float], unit: str) -> pd.DataFrame:
    """A line per set and cause."""
    table, causes = findings.by_cause(horizons), findings.causes
    colours = np.repeat(set_colours(findings.sets), len(causes))
    names = name_cells(table.assign(note=""), list(colours))
    shown = {
        "Group" if findings.sets.are_groups else "Cluster": [
            name if cause == causes[0] else ""
            for name, cause in zip(names, table["cause"], strict=True)
        ],
        "Cause": [
            Markup('{}<small class="flag">{}</small>').format(cause_text(causes, cause), note)
            for cause, note in zip(table["cause"], table["note"], strict=True)
        ],
        "Events": list(map(_count_text, table["events"])),
    }
    return pd.DataFrame(shown | _estimate_cells(table, horizons, unit))


def name_cells(table: pd.DataFrame, colours: Sequence[str]) -> list[Markup]:
    label = Markup(
        '<b class="label"><span class="swatch" style="background:{}"></span>{}</b>'
        '<small class="flag">{}</small>'
    )
    return [
        label.format(*parts) for parts in zip(colours, table["name"], table["note"], strict=True)
    ]


def count_cells(table: pd.DataFrame) -> dict[str, list[Markup]]:
    """People and events, with rows and competing events in small print."""
    repeats = bool((table["rows"] > table["people"]).any())
    rows = [f"{count:,} rows" * repeats for count in table["rows"]]
    others = [f"{_count_text(count)} competing" for count in table.get("competing", ())] or [
        ""
    ] * len(table)
    columns = {"People": (table["people"], rows), "Events": (table["events"], others)}
    return {
        heading: [
            with_detail(_count_text(count), small) for count, small in zip(*cells, strict=True)
        ]
        for heading, cells in columns.items()
    }


def follow_up_text(table: pd.DataFrame, unit: str) -> str:
    """Each set's median follow-up, in a line."""
    known = table[table["follow_up"].notna()].drop_duplicates("name")
    times = [
        f"{name} {'not reached' if np.isinf(time) else time_text(time)}"
        for name, time in zip(known["name"], known["follow_up"], strict=True)
    ]
    return f"Median follow-up{f' ({unit})' if unit else ''}: {', '.join(times) or MISSING}."


def thin_text(until: float, unit: str) -> str:
    return (
        f"Up to {horizon_text(until, unit)}, some events fell among fewer than {FEW_AT_RISK} at "
        "risk. Each moves the rest of its curve a long way, so a later start is steadier."
    )


def features_table(table_one: pd.DataFrame) -> pd.DataFrame:
    """`Profiles.table_one`, naming each feature once."""
    gap = table_one["standardised difference"]
    shown = table_one.assign(
        feature=table_one["feature"].mask(table_one["feature"].duplicated(), ""),
        **{
            "standardised difference": gap.map(
                lambda g: "no overlap" if np.isinf(g) else fixed_text(g, 2)
            ).mask(table_one["level"] == MEDIAN, "")
        },
    )
    names = {
        "feature": "Feature",
        "level": "",
        "standardised difference": "Largest standardised difference",
    }
    return shown.rename(columns=lambda name: names.get(name, _sized(name)))


def features_note(findings: Findings, profiles: Profiles) -> str:
    """What a reader of Table 1 must know about its rows and features."""
    shown, every = (
        len(profiles.encoding.features),
        len(findings.population.model.encoding_.features),
    )
    notes = ["It counts rows, of which a person has several."] * findings.is_history
    notes += [f"It lists the {shown} of {every:,} features that differ most."] * (shown < every)
    return " ".join(notes)


def _count_text(count: float) -> str:
    return MISSING if np.isnan(count) else f"{count:,.0f}"


def _estimate_cells(
    table: pd.DataFrame, horizons: Sequence[float], unit: str
) -> dict[str, list[Markup]]:
    shown, last = {}, max(horizons)
    share, mean = ("risk", "Risk by"), ("time_lost", "Time lost by")
    if "median" in table:
        share, mean = ("survival", "Event-free at"), ("restricted_mean", "Restricted mean to")
        shown[f"Median ({unit})" if unit else "Median"] = interval_cells(
            table, "median", median_text
        )
    for name, heading, time in [*((*share, time) for time in sorted(horizons)), (*mean, last)]:
        cells = interval_cells(
            table, f"{name}_{time:g}", percent_text if name == share[0] else median_text
        )
        shown[two_lines(heading, horizon_text(time, unit))] = cells
    return shown


def _sized(heading: str) -> str:
    """A heading such as "Group A (n = 50)", with its size on a line of its own."""
    name, mark, size = heading.rpartition(" (n = ")
    return two_lines(name, f"(n\u00a0=\u00a0{size}") if mark else heading


def _fit_text(description: Description) -> str:
    coverage, precision = description.coverage, description.precision
    if np.isnan(coverage):
        return ""
    if np.isnan(precision):
        return "fits nobody in these rows"
    return f"fits {coverage:.0%} of members; {precision:.0%} of those it fits are members"
