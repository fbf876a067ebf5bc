"""What each cluster keeps about its members."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.survival.risk_table import RiskTable


@dataclass(frozen=True, eq=False)
class Counts:
    """Each cluster's real members: how many, their outcomes, and how many in each feature bin.

    `sizes` counts rows, and `people` the distinct people among them. Counts of different people
    add up to the counts of them all.
    """

    sizes: Ints
    outcomes: RiskTable
    profiles: Ints
    people: Ints

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.sizes + other.sizes,
            self.outcomes + other.outcomes,
            self.profiles + other.profiles,
            self.people + other.people,
        )

    def is_valid(self, bin_slices: list[slice]) -> bool:
        """Whether some set of records could have given these counts."""
        return bool(
            self.profiles.shape == (len(self.sizes), bin_slices[-1].stop)
            and (self.profiles >= 0).all()
            and self.people.shape == self.sizes.shape
            and ((np.sign(self.sizes) <= self.people) & (self.people <= self.sizes)).all()
            and all(np.array_equal(self.profiles[:, s].sum(axis=1), self.sizes) for s in bin_slices)
            and (self.outcomes.censored >= 0).all()
            and np.array_equal(self.outcomes.entered[:, 0], self.outcomes.at_risk[:, 0])
            and (self.outcomes.entered.sum(axis=1) <= self.sizes).all()
        )


def count_people(labels: Ints, person: Ints | None, n_labels: int) -> Ints:
    """The distinct people with each label. Without `person`, every row is another one."""
    if person is not None:
        labels = pd.unique(person.astype(np.int64) * n_labels + labels) % n_labels
    return np.bincount(labels, minlength=n_labels)
