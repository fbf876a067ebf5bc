"""Whose outcomes are on show: rows placed in a model's clusters, or the model's own counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.folds import Fold
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.arrays import Floats, Ints
from kernet_core.data.rows import Rows
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import KaplanMeier, kaplan_meier
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable
from kernet_core.survival.splits import sample_rows

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

MAX_FORECAST_ROWS = 20_000
_SLICES_PER_STEP = 12


@dataclass(frozen=True, eq=False)
class Placed:
    """Real rows, each in the cluster that its features alone put it in.

    `unseen` says that no fitting or tuning used them, without which no test is valid.
    `positions` are their places among all the cohort's rows. With `folds`, each row is placed
    and forecast by the one that it tests.
    """

    label: str
    model: "SurvivalKernet"
    rows: Rows
    unseen: bool
    positions: Ints
    folds: tuple[Fold, ...] = ()

    @property
    def frame(self) -> pd.DataFrame:
        return self.rows.frame

    @property
    def y(self) -> Outcome:
        return self.rows.y

    @cached_property
    def points(self) -> Floats:
        if not self.folds:
            return self.model.embed(self.frame)
        points = np.vstack([fold.laid_over(fold.points) for fold in self.folds])
        return points[self._in_folds]

    @cached_property
    def fold_of(self) -> Ints | None:
        """Each row's fold, if there are several."""
        if len(self.folds) < 2:
            return None
        sizes = [len(fold.tested) for fold in self.folds]
        return np.arange(len(sizes)).repeat(sizes)[self._in_folds]

    @cached_property
    def _in_folds(self) -> Ints:
        """Each row's place when the folds' tested rows are laid end to end."""
        return np.argsort(np.concatenate([fold.tested for fold in self.folds]))

    @cached_property
    def squared_norms(self) -> Floats:
        return np.square(self.points).sum(axis=1)

    @cached_property
    def clusters(self) -> Ints:
        return self.model.clusters_.nearest(self.points)

    @cached_property
    def profiles(self) -> Ints:
        encoding = self.model.encoding_
        return encoding.tally_bins(encoding.bins(self.frame), self.clusters, self.model.n_clusters_)

    @cached_property
    def sample(self) -> Ints:
        """The rows that get forecasts: all of them, or a fixed sample of a large cohort."""
        return sample_rows(len(self.y), MAX_FORECAST_ROWS, np.random.default_rng(0))

    @cached_property
    def forecasts(self) -> SurvivalCurves:
        """Forecasts for `sample`."""
        if not self.folds:
            return self.model.clusters_.forecast(self.points[self.sample])
        wanted = self.positions[self.sample]
        chosen = [(fold, np.isin(fold.tested, wanted)) for fold in self.folds]
        parts = [fold.model.clusters_.forecast(fold.points[rows]) for fold, rows in chosen]
        order = np.argsort(np.concatenate([fold.tested[rows] for fold, rows in chosen]))
        return SurvivalCurves.stacked(parts)[order]

    @cached_property
    def one_per_person(self) -> Ints:
        return np.unique(self.y.people, return_index=True)[1]

    def prepare(self) -> None:
        """Make every pass over the rows now rather than on first use."""
        _ = self.clusters, self.squared_norms, self.one_per_person

    def labels(self, sets: ClusterSets) -> Ints:
        """Each row's set, or -1."""
        return sets.labels(self.points, self.clusters)

    def curves(self, sets: ClusterSets) -> list[KaplanMeier | None]:
        labels = self.labels(sets)
        members = (np.flatnonzero(labels == number) for number in range(len(sets)))
        return [kaplan_meier(self.y[rows]) if len(rows) else None for rows in members]

    def count_people(self, sets: ClusterSets) -> Ints:
        """The distinct people in each set."""
        labels = self.labels(sets) + 1
        if self.y.has_repeats:
            labels = np.unique(self.y.people * (len(sets) + 1) + labels) % (len(sets) + 1)
        return np.bincount(labels, minlength=len(sets) + 1)[1:]

    def mean_forecasts(self, sets: ClusterSets) -> SurvivalCurves:
        """Each set's average forecast; NaN for a set with no sampled row."""
        labels = self.labels(sets)[self.sample]
        return self.forecasts.mean(labels == np.arange(len(sets))[:, None])


@dataclass(frozen=True, eq=False)
class StoredCounts:
    """The training rows as a model file keeps them: counts per cluster and time step."""

    model: "SurvivalKernet"
    label: str = "training rows (approximate, from the model's counts)"
    unseen: bool = False

    def curves(self, sets: ClusterSets) -> list[KaplanMeier | None]:
        members = (sets.of_cluster == number for number in range(len(sets)))
        counts = self.model.counts_
        return [
            kaplan_meier(self._spread(counts.outcomes.pooled(chosen * 1.0), size)) if size else None
            for chosen, size in zip(members, self.count_people(sets), strict=True)
        ]

    def count_people(self, sets: ClusterSets) -> Ints:
        return sets.pool(self.model.counts_.sizes)

    def _spread(self, table: RiskTable, size: int) -> Outcome:
        """Made-up rows that give this table.

        Each step's events are spread evenly over it, so that medians do not snap to its end.
        """
        ends = table.steps.ends
        starts, edges = np.r_[0, ends[:-1]], np.linspace(0, 1, _SLICES_PER_STEP + 1)
        slices = starts[:, None] + np.outer(ends - starts, (edges[:-1] + edges[1:]) / 2)
        events = np.diff(np.round(table.by_cause[..., None] * edges))
        # Those never at risk were censored early in the first step, and others at a step's end.
        never = size - table.entered.sum()
        time = np.r_[slices[0, 0] / 2, ends, np.tile(slices.ravel(), len(events))]
        cause = np.r_[0, 0 * ends, np.arange(1, len(events) + 1).repeat(slices.size)]
        order = np.argsort(time, kind="stable")
        left = np.r_[never, table.censored, events.ravel()][order].cumsum()
        # Whoever enters first leaves first, which gives every step its number at risk.
        came = never + table.entered.cumsum()
        edges = np.union1d(left, came)
        edges = edges[edges > 0]
        rows, entry = order[np.searchsorted(left, edges)], starts[np.searchsorted(came, edges)]
        y = Outcome(time[rows], cause[rows] == 1, entry, np.diff(edges, prepend=0))
        return y.with_causes(cause[rows], self.model.causes_)


Population = Placed | StoredCounts
