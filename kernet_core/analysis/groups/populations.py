"""Whose outcomes are on show: rows placed in a model's clusters, or the model's own counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Lineup
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.kaplan_meier import KaplanMeier, kaplan_meier
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

MAX_FORECAST_ROWS = 20_000
_SLICES_PER_STEP = 12


@dataclass(frozen=True, eq=False)
class Rows:
    """Real rows, each in the cluster that its features alone put it in.

    `unseen` says that no fitting or tuning used them, without which no test is valid.
    """

    label: str
    model: "SurvivalKernet"
    frame: pd.DataFrame
    y: Outcome
    people: Ints
    unseen: bool

    @cached_property
    def points(self) -> Floats:
        return self.model.embed(self.frame)

    @cached_property
    def squared_norms(self) -> Floats:
        return np.square(self.points).sum(axis=1)

    @cached_property
    def clusters(self) -> Ints:
        return self.model.net_.nearest(self.points)

    @cached_property
    def profiles(self) -> Ints:
        encoding = self.model.encoding_
        return encoding.tally_bins(encoding.bins(self.frame), self.clusters, self.model.n_clusters_)

    @cached_property
    def moments(self) -> dict[str, Floats]:
        """For each measured feature, every cluster's count, sum and sum of squares of scores."""
        moments = {}
        for feature in self.model.encoding_.features:
            if isinstance(feature, NumberFeature) and not feature.listed:
                scores = (feature.read(self.frame[feature.name]) - feature.mean) / feature.scale
                known = ~np.isnan(scores)
                scores, clusters, k = scores[known], self.clusters[known], self.model.n_clusters_
                powers = [np.bincount(clusters, part, k) for part in (None, scores, scores**2)]
                moments[feature.name] = np.column_stack(powers).astype(float)
        return moments

    @cached_property
    def sample(self) -> Ints:
        """The rows that get forecasts: all of them, or a fixed sample of a large cohort."""
        return sample_rows(len(self.y), MAX_FORECAST_ROWS, np.random.default_rng(0))

    @cached_property
    def forecasts(self) -> SurvivalCurves:
        """Forecasts for `sample`."""
        return self.model.forecast(self.points[self.sample])

    @cached_property
    def one_per_person(self) -> Ints:
        return np.unique(self.people, return_index=True)[1]

    @property
    def has_repeats(self) -> bool:
        return len(self.one_per_person) < len(self.y)

    def prepare(self) -> None:
        """Make every pass over the rows now rather than on first use."""
        _ = self.profiles, self.moments, self.squared_norms, self.one_per_person

    def curves(self, lineup: Lineup) -> list[KaplanMeier | None]:
        sets = lineup.of_cluster[self.clusters]
        members = (np.flatnonzero(sets == number) for number in range(len(lineup)))
        return [
            kaplan_meier(self.y[rows], self.people[rows] if self.has_repeats else None)
            if len(rows)
            else None
            for rows in members
        ]

    def count_people(self, lineup: Lineup) -> Ints:
        """The distinct people in each set."""
        sets = lineup.of_cluster[self.clusters] + 1
        if self.has_repeats:
            sets = np.unique(self.people * (len(lineup) + 1) + sets) % (len(lineup) + 1)
        return np.bincount(sets, minlength=len(lineup) + 1)[1:]

    def mean_forecasts(self, lineup: Lineup) -> SurvivalCurves:
        """Each set's average forecast; NaN for a set with no sampled row."""
        members = lineup.of_cluster[self.clusters[self.sample]] == np.arange(len(lineup))[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        means = members @ self.forecasts.survival / np.where(sizes > 0, sizes, np.nan)
        return SurvivalCurves(self.forecasts.times, means)


@dataclass(frozen=True, eq=False)
class StoredCounts:
    """The training rows as a model file keeps them: counts per cluster and time step."""

    model: "SurvivalKernet"
    label: str = "training rows (approximate, from the model's counts)"
    unseen: bool = False

    @property
    def profiles(self) -> Ints:
        return self.model.counts_.profiles

    @property
    def moments(self) -> dict[str, Floats]:
        return {}

    def curves(self, lineup: Lineup) -> list[KaplanMeier | None]:
        counts = self.model.counts_
        tables = (counts.sizes, counts.outcomes.events, counts.outcomes.at_risk)
        return [self._curve(*row) for row in zip(*map(lineup.pool, tables), strict=True)]

    def count_people(self, lineup: Lineup) -> Ints:
        return lineup.pool(self.model.counts_.sizes)

    def _curve(self, size: int, events: Floats, at_risk: Floats) -> KaplanMeier | None:
        """Each step's events are spread evenly over it, so that medians do not snap to its end."""
        if not size:
            return None
        ends = self.model.grid_.ends
        starts = np.r_[0, ends[:-1]]
        edges = np.linspace(0, 1, _SLICES_PER_STEP + 1)
        times = starts[:, None] + np.outer(ends - starts, (edges[:-1] + edges[1:]) / 2)
        so_far = np.round(np.outer(events, edges))
        # Those never at risk were censored early in the first step, and others at a step's end.
        time = np.r_[times[0, 0] / 2, np.c_[times, ends].ravel()]
        leaving = np.c_[np.zeros(times.shape), at_risk - events - np.r_[at_risk[1:], 0]]
        spread, censored = (
            np.r_[0, np.diff(so_far, append=so_far[:, -1:]).ravel()],
            np.r_[size - at_risk[0], leaving.ravel()],
        )
        used = spread + censored > 0
        return KaplanMeier(time[used], spread[used], censored[used])


Population = Rows | StoredCounts
