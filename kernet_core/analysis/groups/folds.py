"""Refits on parts of the rows, which test a model that has learned from them all."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.arrays import Floats, Ints

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


@dataclass(frozen=True, eq=False)
class Anchors:
    """A sample of a model's training rows, on which refits are laid over it."""

    model: "SurvivalKernet"
    frame: pd.DataFrame
    positions: Ints

    @cached_property
    def points(self) -> Floats:
        return self.model.embed(self.frame.iloc[self.positions])


@dataclass(frozen=True, eq=False)
class Fold:
    """A kernet, the rows of the design that it learned from, and those that test it."""

    model: "SurvivalKernet"
    training: Ints
    tested: Ints
    anchors: Anchors

    @property
    def points(self) -> Floats:
        """The tested rows in this kernet's own embedding."""
        return self._embedded[0]

    @property
    def anchor_points(self) -> Floats:
        return self._embedded[1]

    def laid_over(self, points: Floats) -> Floats:
        """Points of this kernet's embedding, in that of the model which it stands for."""
        if self.model is self.anchors.model:
            return points
        turn, shift = self._overlay
        return points @ turn + shift

    def labels(self, frame: pd.DataFrame, sets: ClusterSets) -> Ints:
        """Each row's set among the model's, as this kernet places it."""
        points = self.laid_over(self.model.embed(frame))
        return sets.labels(points, self.anchors.model.clusters_.nearest(points))

    @cached_property
    def _embedded(self) -> tuple[Floats, ...]:
        wanted = self.tested, self.anchors.positions
        rows = np.union1d(*wanted)
        points = self.model.embed(self.anchors.frame.iloc[rows])
        return tuple(points[np.searchsorted(rows, part)] for part in wanted)

    @cached_property
    def _overlay(self) -> tuple[Floats, Floats]:
        """Procrustes: only a turn, one scale and a shift, judged on rows that both learned from.

        A freer map could carry over what the model knows of the tested rows' outcomes.
        """
        shared = np.isin(self.anchors.positions, self.training)
        ours, theirs = self.anchor_points[shared], self.anchors.points[shared]
        centred = [points - points.mean(axis=0) for points in (ours, theirs)]
        left, _, right = np.linalg.svd(centred[0].T @ centred[1], full_matrices=False)
        our_size, their_size = map(np.linalg.norm, centred)
        turn = left @ right * (their_size / our_size if our_size > 1e-9 else 0)
        return turn, theirs.mean(axis=0) - ours.mean(axis=0) @ turn
