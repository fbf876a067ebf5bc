"""Whether the groups' outcomes differ in rows that the model never saw."""

from dataclasses import dataclass

import numpy as np

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.errors import NotComputable
from kernet_core.survival.log_rank import log_rank

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Replication:
    """Whether the groups differ in rows that the model never saw, and the sentence that says so."""

    replicates: bool
    sentence: str
    p_value: float = np.nan


def replication(rows: Population, sets: ClusterSets) -> Replication:
    if len(sets) < 2:
        return Replication(False, "There is only one group: nothing sets these records apart.")
    if not isinstance(rows, Placed) or not rows.unseen:
        return Replication(
            False,
            "These are the rows that the groups were learned from, so their curves spread "
            "too far. They describe the groups, and test nothing.",
        )
    # A person's repeated rows are not independent evidence.
    chosen = rows.one_per_person
    try:
        test = log_rank(rows.y[chosen], rows.labels(sets)[chosen])
    except NotComputable as reason:
        return Replication(False, f"The groups are untested in the {rows.label}. {reason}")
    p = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    result = f"log-rank χ² = {test.statistic:.1f} on {test.degrees} df, {p}"
    if not test.p_value < SIGNIFICANCE:
        sentence = f"The groups' differences could be chance in the {rows.label} ({result})."
    elif not _keeps_order(rows, sets):
        sentence = f"The groups differ in the {rows.label} ({result}), but in another order."
    else:
        sentence = f"The groups' outcomes differ in the {rows.label} too ({result})."
        return Replication(True, sentence, test.p_value)
    return Replication(False, f"{sentence} Do not report them as findings.", test.p_value)


def _keeps_order(rows: Placed, sets: ClusterSets) -> bool:
    horizon = usual_horizons(rows.model)[-1]
    found = [(rank, curve) for rank, curve in enumerate(rows.curves(sets)) if curve]
    means = [curve.restricted_mean(horizon).estimate for _, curve in found]
    weights = [curve.n for _, curve in found]
    return bool(np.cov([rank for rank, _ in found], means, aweights=weights)[0, 1] > 0)
