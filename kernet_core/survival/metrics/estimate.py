"""What every metric shares: the gate for its inputs, the rule for ties, and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome, as_outcome

TIE = 1e-12
"""Two forecasts tie when they differ by less than this share of their size: rounding error."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Values shaped (k,), and each row's influence on them shaped (k, rows).

    A row's influence is the derivative of the value by that row's weight. It lets the bootstrap
    reweight the rows with one matrix product, where rescoring them would take minutes.
    """

    values: Floats
    influence: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.values - other.values, self.influence - other.influence)

    def average(self, weights: Floats) -> "Estimate":
        shares = weights[None, :] / weights.sum()
        return Estimate(shares @ self.values, shares @ self.influence)


def scored_outcome(curves: SurvivalCurves, y: Any) -> Outcome:
    """The outcome that these curves are to be scored against, once both are found fit for it."""
    outcome = as_outcome(y)
    if len(curves) != len(outcome):
        raise OutcomeError(
            f"There are {len(curves):,} curves and {len(outcome):,} outcomes. "
            "Give one of each per row."
        )
    if not len(outcome):
        raise NotComputable("There are no rows to score.")
    if curves.elapsed is not None:
        raise NotComputable(
            "Curves given a time already survived cannot be scored. Score those from time zero."
        )
    if not np.isfinite(curves.survival.sum()):
        raise NotComputable("Some forecasts are blank, so they cannot be scored.")
    return outcome


def fold_members(folds: Ints | None, n_rows: int) -> list[Ints]:
    """The rows of each fold. Forecasts from different fits are never ranked against each other."""
    if folds is None:
        return [np.arange(n_rows)]
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def tie_ranks(survival: Floats) -> Ints:
    """A rank from 0 per row, lowest survival first, shared by tied forecasts."""
    order = np.argsort(survival)
    ordered = survival[order]
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.r_[0, np.cumsum(ordered[1:] > ordered[:-1] * (1 + TIE))]
    return ranks


def risk_spans(survival: Floats, folds: Ints | None = None) -> tuple[Floats, Floats]:
    """The stretch of 0 to 1 that each row's tie fills when its fold lines up, riskiest first."""
    start, end = np.empty((2, len(survival)))
    for rows in fold_members(folds, len(survival)):
        ranks = tie_ranks(survival[rows])
        edges = np.r_[0, np.bincount(ranks).cumsum()] / len(rows)
        start[rows], end[rows] = edges[ranks], edges[ranks + 1]
    return start, end


def overlaps(start: Floats, end: Floats, edges: Floats) -> Floats:
    """The share of each row's stretch that lies between each two edges, shaped (bins, rows)."""
    return np.diff(((edges[:, None] - start) / (end - start)).clip(0, 1), axis=0)
