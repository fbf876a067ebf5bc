"""What each cluster keeps about its members, and the hazard that follows from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.survival.outcome import Outcome

PSEUDO_RECORDS = 2.0
"""Records at the population hazard that join every forecast at every step.

With them, a record with no neighbour, or whose neighbours have all left, gets the population's
hazard instead of 0/0, and one whose neighbours had no events still looks safe.
"""
# Each table then takes at most a gigabyte.
_MAX_CELLS = 2**27


@dataclass(frozen=True, eq=False)
class Summaries:
    """Events D and people at risk R (equation 3.2), each shaped (clusters, steps)."""

    events: Floats
    at_risk: Floats

    @classmethod
    def tally(cls, labels: Ints, n_clusters: int, y: Outcome, grid: TimeGrid) -> "Summaries":
        # Column 0 takes the rows censored before the first step.
        width = len(grid) + 1
        if n_clusters * width > _MAX_CELLS:
            raise SettingError(
                f"{n_clusters:,} clusters by {len(grid):,} time steps are too many counts to keep. "
                "Lower time_steps, or raise beta for fewer clusters."
            )
        cells = labels * width + grid.last_step(y) + 1

        def count(chosen: Ints) -> Floats:
            table = np.bincount(chosen, minlength=n_clusters * width).reshape(-1, width)
            return table[:, 1:].astype(float)

        at_risk = count(cells)[:, ::-1].cumsum(axis=1)[:, ::-1]
        return cls(count(cells[grid.has_event(y)]), np.ascontiguousarray(at_risk))

    @cached_property
    def pooled_hazard(self) -> Floats:
        return step_hazard(self.events.sum(axis=0), self.at_risk.sum(axis=0))

    def hazard(
        self, weights: Floats | sparse.csr_array, population: Floats, first_step: int = 0
    ) -> Floats:
        """Equation 3.3 with the pseudo-records, for kernel weights shaped (rows, clusters).

        Steps before `first_step` are left out.
        """
        # SciPy would copy a slice of the tables for every block, which costs more than it saves.
        skipped = 0 if isinstance(weights, sparse.csr_array) else first_step
        events = weights @ self.events[:, skipped:] + PSEUDO_RECORDS * population[skipped:]
        events /= weights @ self.at_risk[:, skipped:] + PSEUDO_RECORDS
        return np.minimum(events, 1.0, out=events)[:, first_step - skipped :]

    def is_valid(self, n_clusters: int, n_steps: int) -> bool:
        return all(
            table.shape == (n_clusters, n_steps) and ((table >= 0) & (table < np.inf)).all()
            for table in (self.events, self.at_risk)
        )


@dataclass(frozen=True, eq=False)
class Counts:
    """Each cluster's real members: how many, their outcomes, and how many in each feature bin.

    Counts of disjoint rows add up to the counts of them all.
    """

    sizes: Ints
    outcomes: Summaries
    profiles: Ints

    def __add__(self, other: "Counts") -> "Counts":
        ours, theirs = self.outcomes, other.outcomes
        outcomes = Summaries(ours.events + theirs.events, ours.at_risk + theirs.at_risk)
        return Counts(self.sizes + other.sizes, outcomes, self.profiles + other.profiles)

    def is_valid(self, n_clusters: int, n_steps: int, bin_slices: list[slice]) -> bool:
        """Whether some set of records could have given these counts."""
        if not self.outcomes.is_valid(n_clusters, n_steps):
            return False
        events, at_risk = self.outcomes.events, self.outcomes.at_risk
        could_stay = np.column_stack([self.sizes, at_risk - events])
        return bool(
            self.profiles.shape == (n_clusters, bin_slices[-1].stop)
            and (self.profiles >= 0).all()
            and all(np.array_equal(self.profiles[:, s].sum(axis=1), self.sizes) for s in bin_slices)
            and (np.pad(at_risk, ((0, 0), (0, 1))) <= could_stay).all()
        )


def step_hazard(events: Floats, at_risk: Floats) -> Floats:
    """Events over people at risk, and 0 where nobody is."""
    return np.divide(events, at_risk, out=np.zeros(events.shape), where=at_risk > 0)
