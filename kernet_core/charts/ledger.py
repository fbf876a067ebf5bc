"""A record's ledger, worded for reading."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.charts.wording import MISSING, POPULATION_LABEL, percent_text
from kernet_core.models.kernet.clusters import POPULATION

if TYPE_CHECKING:
    pass


def ledger_table(clusters: pd.DataFrame, groups: Groups, limit: int = 10) -> pd.DataFrame:
    """`Evidence.clusters`: the leading clusters, the rest in one line, and the prior."""
    real = clusters[clusters["cluster"] != POPULATION]
    rest, prior = real[limit:], clusters[clusters["cluster"] == POPULATION].iloc[0]
    lines = [
        (f"Cluster {row.cluster}", groups.names[groups.of_cluster[row.cluster]], *row[1:])
        for row in real[:limit].itertuples(index=False)
    ]
    if len(rest):
        totals = [rest[name].sum() for name in ("people", "events", "at_risk", "share")]
        lines.append((f"{len(rest):,} more", "", np.nan, *totals))
    lines.append((POPULATION_LABEL, "", 1.0, MISSING, MISSING, prior["at_risk"], prior["share"]))
    headings = ["Source", "Group", "Kernel weight", "People", "Events", "At risk", "Share"]
    table = pd.DataFrame(lines, columns=headings)
    table["At risk"] = table["At risk"].round().astype(int)
    return table.assign(Share=table["Share"].map(percent_text))
