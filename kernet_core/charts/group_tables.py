"""The groups' outcomes and features, worded for reading."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup

from kernet_core.analysis.groups.descriptions import Description
from kernet_core.analysis.groups.findings import MIN_AT_RISK
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.charts.chart import set_colours
from kernet_core.charts.tables import interval_cells, two_lines, with_detail
from kernet_core.charts.wording import fixed_text, horizon_text, median_text, percent_text


def outcome_table(
    table: pd.DataFrame,
    sets: ClusterSets,
    descriptions: Sequence[Description],
    horizons: Sequence[float],
    unit: str,
) -> pd.DataFrame:
    """`Findings.table`, with each interval under its estimate."""
    label = Markup(
        '<b class="label"><span class="swatch" style="background:{}"></span>{}</b>'
        '<small class="flag">{}</small>'
    )
    shown = {
        "Group" if sets.are_groups else "Cluster": [
            label.format(*parts)
            for parts in zip(set_colours(sets), table["name"], table["note"], strict=True)
        ],
        "Typical members": [with_detail(d.rule, _fit_text(d)) for d in descriptions],
        "People": table["people"],
        **({"Rows": table["rows"]} if (table["rows"] > table["people"]).any() else {}),
        "Events": table["events"],
        f"Median ({unit})" if unit else "Median": interval_cells(table, "median", median_text),
    }
    for horizon in horizons:
        heading = two_lines("Event-free at", horizon_text(horizon, unit))
        shown[heading] = interval_cells(table, f"survival_{horizon:g}", percent_text)
    heading = two_lines("Restricted mean to", horizon_text(max(horizons), unit))
    shown[heading] = interval_cells(table, f"restricted_mean_{max(horizons):g}", median_text)
    return pd.DataFrame(shown)


def thin_text(until: float, unit: str) -> str:
    return (
        f"Up to {horizon_text(until, unit)}, some events fell among fewer than {MIN_AT_RISK} at "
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
            )
        },
    )
    names = {
        "feature": "Feature",
        "level": "",
        "standardised difference": "Largest standardised difference",
    }
    return shown.rename(columns=lambda name: names.get(name, _sized(name)))


def _sized(heading: str) -> str:
    """A heading such as "Group A (n = 50)", with its size on a line of its own."""
    name, mark, size = heading.rpartition(" (n = ")
    return two_lines(name, f"(n\u00a0=\u00a0{size}") if mark else heading


def _fit_text(description: Description) -> str:
    if np.isnan(description.coverage + description.precision):
        return ""
    coverage, precision = description.coverage, description.precision
    return f"fits {coverage:.0%} of members; {precision:.0%} of those it fits are members"
