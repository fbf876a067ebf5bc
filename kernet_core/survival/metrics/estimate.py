"""What every metric shares: the gate for its inputs, the rule for ties, and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.phrases import quoted_list
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome, as_outcome

TIE = 1e-12
"""Two forecasts tie when they differ by less than this: rounding error."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Values shaped (k,), and each row's influence on them shaped (k, rows).

    A row's influence is the derivative of the value by that row's weight. It lets the bootstrap
    reweight the rows with one matrix product, where rescoring them would take minutes.
    """

    values: Floats
    influence: Floats

    @classmethod
    def single(cls, value: float, influence: Floats) -> "Estimate":
        return cls(np.array([value]), influence[None, :])

    @classmethod
    def joined(cls, parts: "list[Estimate]") -> "Estimate":
        values, influence = zip(*((part.values, part.influence) for part in parts), strict=True)
        return cls(np.concatenate(values), np.vstack(influence))

    def __getitem__(self, chosen: slice) -> "Estimate":
        return Estimate(self.values[chosen], self.influence[chosen])

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.values - other.values, self.influence - other.influence)

    def average(self, weights: Floats) -> "Estimate":
        shares = weights[None, :] / weights.sum()
        return Estimate(shares @ self.values, shares @ self.influence)

    def standard_errors(self, people: Ints) -> Floats:
        return np.array([np.linalg.norm(np.bincount(people, row)) for row in self.influence])


def scored(curves: SurvivalCurves, y: Any) -> tuple[SurvivalCurves, Outcome]:
    """The curves and their outcome, once both are found fit to score, with a row per unit."""
    outcome = as_outcome(y)
    if len(curves) != len(outcome):
        raise OutcomeError(
            f"There are {len(curves):,} curves and {len(outcome):,} outcomes. "
            "Give one of each per row."
        )
    if not outcome.n_units:
        raise NotComputable("There are no rows to score.")
    if curves.elapsed is not None:
        raise NotComputable(
            "Curves given a time already survived cannot be scored. Score those from time zero."
        )
    if not np.isfinite(curves.survival.sum()):
        raise NotComputable("Some forecasts are blank, so they cannot be scored.")
    if outcome.count is None:
        return curves, outcome
    rows, units = outcome.units()
    return curves[rows], units


def unit_values(values: Ints | None, y: Any) -> Ints | None:
    """One value per row of an outcome, as one per unit."""
    return None if values is None else np.asarray(values)[as_outcome(y).units()[0]]


def check_cause(curves: SurvivalCurves, y: Outcome, cause: object) -> None:
    if cause is not None and curves.causes != y.causes:
        raise OutcomeError(
            f"The curves' causes are {quoted_list(list(curves.causes))}, and the outcome's are "
            f"{quoted_list(list(y.causes))}. Define the outcome as in training."
        )


def since_entry(curves: SurvivalCurves, y: Outcome, times: Floats, cause: object = None) -> Floats:
    """Each row's risk by each time given survival to its entry, shaped (rows, times)."""
    check_cause(curves, y, cause)
    risk = curves.risk(times, cause)
    if y.entry is not None:
        late = np.flatnonzero(y.entry > 0)
        entry = np.minimum(y.entry[late], curves.follow_up)
        given = curves[late].given(entry)
        for column, time in enumerate(times):
            # A curve that had reached 0 by the entry held the event to be certain.
            risk[late, column] = np.nan_to_num(given.risk_each(time - entry, cause), nan=1.0)
    return risk.clip(0, 1)


def fold_members(folds: Ints | None, n_rows: int) -> list[Ints]:
    """The rows of each fold. Forecasts from different fits are never ranked against each other."""
    if folds is None:
        return [np.arange(n_rows)]
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def tie_ranks(risk: Floats) -> Ints:
    """A rank from 0 per row, lowest risk first, shared by tied forecasts."""
    order = np.argsort(risk)
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.r_[0, np.cumsum(np.diff(risk[order]) > TIE)][: len(order)]
    return ranks


def risk_spans(risk: Floats, folds: Ints | None = None) -> tuple[Floats, Floats]:
    """The stretch of 0 to 1 that each row's tie fills when its fold lines up, riskiest first."""
    start, end = np.empty((2, len(risk)))
    for rows in fold_members(folds, len(risk)):
        ranks = tie_ranks(-risk[rows])
        edges = np.r_[0, np.bincount(ranks).cumsum()] / len(rows)
        start[rows], end[rows] = edges[ranks], edges[ranks + 1]
    return start, end


def overlaps(start: Floats, end: Floats, edges: Floats) -> Floats:
    """The share of each row's stretch that lies between each two edges, shaped (bins, rows)."""
    return np.diff(((edges[:, None] - start) / (end - start)).clip(0, 1), axis=0)
