"""What each cluster keeps about its members."""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Ints
from kernet_core.survival.risk_table import RiskTable


@dataclass(frozen=True, eq=False)
class Counts:
    """Each cluster's real members: how many, their outcomes, and how many in each feature bin.

    Counts of disjoint rows add up to the counts of them all.
    """

    sizes: Ints
    outcomes: RiskTable
    profiles: Ints

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.sizes + other.sizes, self.outcomes + other.outcomes, self.profiles + other.profiles
        )

    def is_valid(self, bin_slices: list[slice]) -> bool:
        """Whether some set of records could have given these counts."""
        return bool(
            self.profiles.shape == (len(self.sizes), bin_slices[-1].stop)
            and (self.profiles >= 0).all()
            and all(np.array_equal(self.profiles[:, s].sum(axis=1), self.sizes) for s in bin_slices)
            and (self.outcomes.censored >= 0).all()
            and np.array_equal(self.outcomes.entered[:, 0], self.outcomes.at_risk[:, 0])
            and (self.outcomes.entered.sum(axis=1) <= self.sizes).all()
        )
