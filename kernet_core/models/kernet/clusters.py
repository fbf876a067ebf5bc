"""A kernet's clusters: their kernel weights, their counts, and the forecasts that follow.

A record's hazard for a cause in a step is Σ w·D / Σ w·R over the clusters in reach (equation 3.3).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.counts import Counts
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.net import Net
from kernet_core.survival.causes import Causes
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.risk_table import RiskTable, ratio

PSEUDO_RECORDS = 2.0
"""Records at the population hazard that join every forecast at every step.

With them, a record with no neighbour, or whose neighbours have all left, gets the population's
hazard instead of 0/0, and one whose neighbours had no events still looks safe.
"""
_DAMPING = 0.4
POPULATION = -1
"""The ledger's number for the pseudo-records."""

Weights: TypeAlias = Floats | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Ledger:
    """The terms of one forecast: the clusters in reach, then the pseudo-records.

    `by_cause` is shaped (causes, terms, steps) and `at_risk` (terms, steps). They count rows, and
    `people_per_row` is below 1 for a term that holds several rows of a person.
    """

    clusters: Ints
    weights: Floats
    by_cause: Floats
    at_risk: Floats
    people_per_row: Floats

    @cached_property
    def shares(self) -> Floats:
        """How much of each step's forecast each term supplies."""
        return self.weights[:, None] * self.at_risk / (self.weights @ self.at_risk)

    @cached_property
    def similar(self) -> Floats:
        """The kernel-weighted number of real people at risk in each step."""
        return (self.weights * self.people_per_row)[:-1] @ self.at_risk[:-1]


@dataclass(frozen=True, eq=False)
class Outlook:
    """Many rows' curves from now on, and what stands behind each.

    `leading` holds the clusters that supply most of a forecast where it begins (-1 for none), and
    `shares` their shares. `similar` is the weighted number of people at risk there, and
    `similar_at_end` at the horizon, or at each of several along a first axis.
    """

    curves: SurvivalCurves
    leading: Ints
    shares: Floats
    similar: Floats
    similar_at_end: Floats


@dataclass(frozen=True, eq=False)
class Clusters:
    """`tuned` holds fine-tuned summaries, which then stand in for the real counts in forecasts.

    Most of a record's neighbours lie on the side toward the crowd, and would pull its forecast
    that way. With `balanced`, the kernel leans the other way.
    """

    net: Net
    grid: TimeGrid
    counts: Counts
    causes: Causes
    tuned: RiskTable | None = None
    balanced: bool = False

    def __len__(self) -> int:
        return len(self.net)

    @property
    def sizes(self) -> Ints:
        return self.counts.sizes

    @property
    def follow_up(self) -> float:
        return self.grid.follow_up

    @property
    def summaries(self) -> RiskTable:
        """The events and people at risk that forecasts are made from."""
        return self.tuned or self.counts.outcomes

    @property
    def population(self) -> SurvivalCurves:
        """The one curve of all the training rows."""
        return self.curves(self._prior[:, None])

    def nearest(self, points: Floats) -> Ints:
        return self.net.nearest(points)

    def weights(self, points: Floats) -> Iterator[tuple[slice, Weights]]:
        """Block by block, the kernel weights of each row's forecast, shaped (rows, clusters)."""
        return self.net.weights(points, self.shifts(points) if self.balanced else None)

    def shifts(self, points: Floats) -> Floats:
        """How far to move each kernel, by one damped Newton step, to balance it on its point."""
        exemplars = self.net.exemplars
        loads = np.column_stack([np.ones(len(self)), exemplars, np.square(exemplars)])
        sums = self.net.weighted_sums(points, self.sizes[:, None] * loads)
        # The pseudo-records sit on the point, so one with no neighbours stays where it is.
        own = np.column_stack([np.ones(len(points)), points, np.square(points)])
        sums += PSEUDO_RECORDS * own
        mean, square = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
        return (points - mean) / (2 * (square - np.square(mean)) + _DAMPING)

    def curves(self, hazards: Floats) -> SurvivalCurves:
        """Equation 3.4: curves from hazards shaped (causes, rows, steps)."""
        return SurvivalCurves.from_hazards(self.grid.ends, hazards, self.follow_up, self.causes)

    def forecast(self, points: Floats) -> SurvivalCurves:
        """The curves of embedded rows."""
        hazards = np.empty((len(self.causes), len(points), len(self.grid)))
        for rows, weights in self.weights(points):
            hazards[:, rows] = self.hazards(weights)
        return self.curves(hazards)

    def hazards(self, weights: Weights, first_step: int = 0) -> Floats:
        """Hazards from `first_step` on, for kernel weights shaped (rows, clusters)."""
        # SciPy would copy a slice of the tables for every block, which costs more than it saves.
        skipped = 0 if isinstance(weights, sparse.csr_array) else first_step
        table = self.summaries
        at_risk = weights @ table.at_risk[:, skipped:]
        at_risk += PSEUDO_RECORDS
        hazards = np.empty((len(self.causes), *at_risk.shape))
        for events, prior, out in zip(table.by_cause, self._prior, hazards, strict=True):
            np.add(weights @ events[:, skipped:], PSEUDO_RECORDS * prior[skipped:], out=out)
        hazards /= at_risk
        return np.minimum(hazards, 1.0, out=hazards)[..., first_step - skipped :]

    def ledger(self, point: Floats) -> Ledger:
        """The terms of the forecast at a point shaped (1, axes)."""
        ((_, block),) = self.weights(point)
        weights = (block.toarray() if isinstance(block, sparse.csr_array) else block)[0]
        near, table = np.flatnonzero(weights), self.summaries
        return Ledger(
            np.r_[near, POPULATION],
            np.r_[weights[near], 1.0],
            np.hstack([table.by_cause[:, near], PSEUDO_RECORDS * self._prior[:, None]]),
            np.vstack([table.at_risk[near], np.full(len(self.grid), PSEUDO_RECORDS)]),
            np.r_[self._people_per_row[near], 1.0],
        )

    def step_after(self, elapsed: Floats | None) -> Ints:
        """The time step in which the forecast from `elapsed` on begins."""
        if elapsed is None:
            return np.zeros(1, dtype=np.intp)
        return np.minimum(np.searchsorted(self.grid.ends, elapsed, "right"), len(self.grid) - 1)

    def outlook(
        self, points: Floats, elapsed: Floats | None, horizon: ArrayLike, n_leading: int
    ) -> Outlook:
        """Quickest for rows that have come equally far, since the steps behind all are skipped."""
        n_rows, ends = len(points), self.grid.ends
        steps = np.broadcast_to(self.step_after(elapsed), n_rows)
        until = np.reshape(horizon, (-1, 1)) + (np.zeros(n_rows) if elapsed is None else elapsed)
        first, lasts = int(steps.min()), np.searchsorted(ends[:-1], until)
        asked = np.vstack([steps, np.broadcast_to(lasts, (len(lasts), n_rows))])
        hazards = np.zeros((len(self.causes), n_rows, len(ends)))
        leading, supplies = np.empty((n_rows, n_leading), np.int32), np.empty((n_rows, n_leading))
        supplied, similar = np.empty(n_rows), np.empty(asked.shape)
        for rows, weights in self.weights(points):
            hazards[:, rows, first:] = self.hazards(weights, first)
            ids, supply = self._supply(weights, steps[rows])
            supplied[rows] = supply.sum(axis=1)
            leading[rows], supplies[rows] = _largest(ids, supply, n_leading)
            similar[:, rows] = self._similar(weights, asked[:, rows])
        # The step before the first stays, with no hazard, to mark where the first begins.
        kept = slice(max(first - 1, 0), None)
        ahead = replace(self, grid=replace(self.grid, ends=ends[kept]))
        curves = ahead.curves(hazards[..., kept])
        return Outlook(
            curves if elapsed is None else curves.given(elapsed),
            np.where(supplies > 0, leading, -1),
            supplies / (supplied[:, None] + PSEUDO_RECORDS),
            similar[0],
            similar[1:].reshape(*np.shape(horizon), n_rows),
        )

    def is_valid(self, bin_slices: list[slice]) -> bool:
        shape = (len(self), len(self.grid))
        return bool(
            all(
                table.by_cause.shape == (len(self.causes), *shape)
                and table.at_risk.shape == table.entered.shape == shape
                and all(((c >= 0) & (c < np.inf)).all() for c in (table.by_cause, table.at_risk))
                for table in (self.counts.outcomes, self.summaries)
            )
            and self.counts.is_valid(bin_slices)
            and self.grid.middles.shape == self.grid.ends.shape
            and self.grid.ends[-1] <= self.follow_up
            and min(self.net.tau, self.net.max_neighbours) > 0
        )

    @property
    def _prior(self) -> Floats:
        return self.counts.outcomes.total.hazards

    @cached_property
    def _at_risk_by_step(self) -> Floats:
        return np.ascontiguousarray(self.summaries.at_risk.T)

    @cached_property
    def _people_per_row(self) -> Floats:
        return ratio(self.counts.people, self.sizes)

    def _similar(self, weights: Weights, steps: Ints) -> Floats:
        """The weighted people at risk in steps shaped (any, rows)."""
        distinct, place = np.unique(steps, return_inverse=True)
        people = weights @ (self._at_risk_by_step[distinct] * self._people_per_row).T
        return people[np.arange(len(people)), place]

    def _supply(self, weights: Weights, steps: Ints) -> tuple[Ints, Floats]:
        """Each row's clusters, and their weights times their people at risk in its step."""
        at_risk = self._at_risk_by_step
        if isinstance(weights, sparse.csr_array):
            # The index gives every row the same number of neighbours.
            ids = weights.indices.reshape(len(steps), -1)
            return ids, weights.data.reshape(ids.shape) * at_risk[steps[:, None], ids]
        ids = np.broadcast_to(np.arange(weights.shape[1]), weights.shape)
        return ids, weights * at_risk[steps if np.ptp(steps) else steps[0]]


def _largest(ids: Ints, values: Floats, count: int) -> tuple[Ints, Floats]:
    """Each row's largest values, which are then cleared, and their IDs."""
    rows = np.arange(len(values))
    found, sizes = np.empty((len(rows), count), np.int32), np.empty((len(rows), count))
    for place in range(count):
        best = values.argmax(axis=1)
        found[:, place], sizes[:, place] = ids[rows, best], values[rows, best]
        values[rows, best] = 0
    return found, sizes
