"""Whether the groups' outcomes differ in rows that the model never saw."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.errors import NotComputable
from kernet_core.survival.causes import cause_position
from kernet_core.survival.gray import gray_test
from kernet_core.survival.incidence import CumulativeIncidence
from kernet_core.survival.log_rank import log_rank

SIGNIFICANCE = 0.05
# Under cross-fitting each pair of rows meets twice, since each helps to place the other. With
# useless features, that up to doubles the variance of a difference between groups.
_SHARED_ROWS = 2


@dataclass(frozen=True)
class Replication:
    """Whether the groups differ in rows that the model never saw, and the sentence that says so."""

    replicates: bool
    sentence: str
    p_value: float = np.nan


def replication(rows: Population, sets: ClusterSets, cause: object = None) -> Replication:
    """One log-rank test, or with competing events Gray's test of a cause's risk."""
    if len(sets) < 2:
        return Replication(False, "There is only one group: nothing sets these records apart.")
    if not isinstance(rows, Placed) or not rows.unseen:
        return Replication(
            False,
            "These are the rows that the groups were learned from, so their curves spread "
            "too far. They describe the groups, and test nothing.",
        )
    # A person's repeated rows are not independent evidence.
    labels = rows.labels(sets)
    chosen = rows.one_per_person[labels[rows.one_per_person] >= 0]
    y, name = rows.y[chosen], "Gray's" if rows.y.has_competing else "log-rank"
    try:
        test = (
            gray_test(y, labels[chosen], cause) if y.has_competing else log_rank(y, labels[chosen])
        )
    except NotComputable as reason:
        return Replication(False, f"The groups are untested in the {rows.label}. {reason}")
    result, p_value = f"{name} χ² = {test.statistic:.1f} on {test.degrees} df", test.p_value
    where, p = f"in the {rows.label}", "p"
    if rows.fold_of is not None:
        where, p = "out of sample", "adjusted p"
        p_value = float(chdtrc(test.degrees, test.statistic / _SHARED_ROWS))
    result += f", {p} < 0.001" if p_value < 0.001 else f", {p} = {p_value:.3f}"
    if not p_value < SIGNIFICANCE:
        sentence = f"The groups' differences could be chance {where} ({result})."
    elif cause_position(y.causes, cause) == 0 and not _keeps_order(rows, sets):
        sentence = f"The groups differ {where} ({result}), but in another order."
    else:
        sentence = f"The groups' outcomes differ {where} too ({result})."
        return Replication(True, sentence, p_value)
    return Replication(False, f"{sentence} Do not report them as findings.", p_value)


def _keeps_order(rows: Placed, sets: ClusterSets) -> bool:
    """Whether later groups lose less time to the event, on the whole."""
    horizon = usual_horizons(rows.model)[-1]
    found = [(rank, curve) for rank, curve in enumerate(rows.curves(sets)) if curve]
    lost = [c.area_after(CumulativeIncidence(c).incidence[0], horizon)[0] for _, c in found]
    weights = [curve.n for _, curve in found]
    return bool(np.cov([rank for rank, _ in found], lost, aweights=weights)[0, 1] < 0)
