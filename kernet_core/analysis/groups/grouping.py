"""Superclusters: a few named groups of clusters, worst outlook first."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from kernet_core.analysis.groups.linkage import SETTLED, Tree
from kernet_core.analysis.groups.settling import (
    borders_like,
    cluster_groups,
    scores,
    settled_borders,
)
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError
from kernet_core.storage.context import Grouping, context_of, with_context

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


@dataclass(frozen=True, eq=False)
class ClusterSets:
    """Sets of clusters shown side by side. `of_cluster` is each cluster's set, or -1.

    With `borders`, a row's set follows from its own place, and a cluster's is that of its centre.
    """

    names: tuple[str, ...]
    of_cluster: Ints
    are_groups: bool = False
    borders: Floats | None = None

    @classmethod
    def of_clusters(cls, model: "SurvivalKernet", chosen: Sequence[int]) -> "ClusterSets":
        """Single clusters, worst outlook first."""
        of_cluster = np.full(model.n_clusters_, -1)
        of_cluster[list(chosen)] = np.arange(len(chosen))
        order = np.array(chosen)[_worst_first(model, of_cluster)]
        of_cluster[order] = np.arange(len(chosen))
        return cls(tuple(f"Cluster {cluster}" for cluster in order), of_cluster)

    def __len__(self) -> int:
        return len(self.names)

    def labels(self, points: Floats, clusters: Ints) -> Ints:
        """The set of each embedded row, whose nearest clusters these are, or -1."""
        if self.borders is None:
            return self.of_cluster[clusters]
        numbers = np.arange(len(self))
        shown = np.where(np.isin(numbers, self.of_cluster), numbers, -1)
        return shown[scores(points, self.borders).argmax(axis=1)]

    def only(self, shown: Sequence[int] | Ints) -> "ClusterSets":
        """The same sets, with all but these emptied."""
        return replace(
            self, of_cluster=np.where(np.isin(self.of_cluster, shown), self.of_cluster, -1)
        )

    @property
    def key(self) -> Hashable:
        """Equal for sets with the same names and members."""
        return (
            self.names,
            self.of_cluster.tobytes(),
            self.borders is not None and self.borders.tobytes(),
        )

    def pool(self, per_cluster: Floats) -> Floats:
        """Add up the rows of a table with one row per cluster into one row per set."""
        return _members(self.of_cluster, len(self)) @ per_cluster


@dataclass(frozen=True, eq=False)
class Groups:
    """A model's clusters in named groups. `model` carries them, so saving it keeps the names."""

    model: "SurvivalKernet"

    def __repr__(self) -> str:
        return f"Groups({', '.join(map(repr, self.names))})"

    @property
    def grouping(self) -> Grouping:
        return context_of(self.model).grouping

    @property
    def names(self) -> tuple[str, ...]:
        return self.grouping.names

    @property
    def n_groups(self) -> int:
        return len(self.names)

    @property
    def has_default_names(self) -> bool:
        return self.names == _default_names(self.n_groups)

    @property
    def linkage(self) -> str:
        return self.grouping.linkage

    @cached_property
    def of_cluster(self) -> Ints:
        return np.array(self.grouping.of_cluster)

    @cached_property
    def sets(self) -> ClusterSets:
        borders = np.array(self.grouping.borders) if self.grouping.borders else None
        return ClusterSets(self.names, self.of_cluster, True, borders)

    @cached_property
    def tree(self) -> Tree:
        """The merges that lead to these groups, and on to one."""
        clusters, settled = self.model.clusters_, self.of_cluster if self.grouping.borders else None
        return Tree.grow(clusters.net.exemplars, clusters.sizes, self.linkage, settled)

    def assign(self, X: Any) -> Ints:
        """Each row's group, from its features alone. 0 has the worst outlook."""
        return self.label(self.model.embed(X))

    def label(self, points: Floats) -> Ints:
        """The groups of rows that are already embedded."""
        if self.sets.borders is not None:
            return scores(points, self.sets.borders).argmax(axis=1)
        return self.of_cluster[self.model.clusters_.nearest(points)]

    def clusters_in(self, group: int) -> Ints:
        """The group's clusters, largest first."""
        largest = largest_clusters(self.model)
        return largest[self.of_cluster[largest] == group]

    def rename(self, names: Sequence[str]) -> "Groups":
        tidy = tuple(" ".join(name.split()) for name in names)
        if len(tidy) != self.n_groups or len(set(tidy) - {""}) != self.n_groups:
            raise SettingError(f"Give each of the {self.n_groups} groups a name of its own.")
        return Groups(with_context(self.model, grouping=replace(self.grouping, names=tidy)))


def superclusters(
    model: "SurvivalKernet", n_groups: int | None = None, linkage: str | None = None
) -> Groups:
    """Group a kernet's clusters.

    `linkage` is "settled" (the default: Ward's groups, left to settle so that they recur), "ward"
    (whole clusters, weighed by size) or the paper's "complete".
    With `n_groups=None` the number is chosen, unless the model was saved with groups: then
    those are returned. There are never more groups than clusters.
    """
    if not hasattr(model, "clusters_"):
        raise SettingError("Only a fitted SurvivalKernet has clusters to group.")
    saved = context_of(model).grouping
    linkage = linkage or (saved.linkage if saved.names else SETTLED)
    if saved.names and linkage == saved.linkage and n_groups in (None, len(saved.names)):
        return Groups(model)
    return cut_tree(model, grow_tree(model, linkage), linkage, n_groups)


def grow_tree(model: "SurvivalKernet", linkage: str) -> Tree:
    return Tree.grow(model.net_.exemplars, model.counts_.sizes, linkage)


def cut_tree(model: "SurvivalKernet", tree: Tree, linkage: str, n_groups: int | None) -> Groups:
    if n_groups is not None and n_groups < 1:
        raise SettingError(f"The number of groups must be 1 or more, not {n_groups}.")
    count = min(n_groups or tree.likely_counts()[0], tree.n_leaves)
    branch, centres = tree.cut(count), model.clusters_.net.exemplars
    borders = np.empty((count, 0))
    if linkage == SETTLED:
        borders = settled_borders(centres, np.maximum(model.clusters_.sizes, 1e-9), branch)
        branch = cluster_groups(centres, borders)
    order = _worst_first(model, branch)
    return _grouped(
        model, linkage, _default_names(count), np.argsort(order)[branch], borders[order]
    )


def carried_over(earlier: Groups, model: "SurvivalKernet", frame: pd.DataFrame) -> Groups:
    """An earlier model's groups in a new one, drawn so that these rows stay where they were."""
    if model.n_clusters_ < earlier.n_groups:
        raise SettingError(
            f"The new fit tells too little apart to hold the earlier model's {earlier.n_groups} "
            "groups. Train without updating it."
        )
    borders = borders_like(model.embed(frame), earlier.assign(frame), earlier.n_groups)
    of_cluster = cluster_groups(model.clusters_.net.exemplars, borders)
    groups = _grouped(model, SETTLED, earlier.names, of_cluster, borders)
    return Groups(with_context(model, grouping=replace(groups.grouping, carried_over=True)))


def _grouped(
    model: "SurvivalKernet", linkage: str, names: tuple[str, ...], of_cluster: Ints, borders: Floats
) -> Groups:
    stored = tuple(map(tuple, borders.tolist())) if borders.size else ()
    grouping = Grouping(linkage, names, tuple(of_cluster.tolist()), stored)
    return Groups(with_context(model, grouping=grouping))


def largest_clusters(model: "SurvivalKernet") -> Ints:
    return np.argsort(-model.counts_.sizes, kind="stable")


def _default_names(count: int) -> tuple[str, ...]:
    marks = ascii_uppercase[:count] if count <= len(ascii_uppercase) else range(count)
    return tuple(f"Group {mark}" for mark in marks)


def _members(of_cluster: Ints, n_sets: int) -> sparse.csr_array:
    shown = np.flatnonzero(of_cluster >= 0)
    ones = np.ones(len(shown), dtype=int)
    return sparse.csr_array((ones, (of_cluster[shown], shown)), (n_sets, len(of_cluster)))


def _worst_first(model: "SurvivalKernet", of_cluster: Ints) -> Ints:
    """Sets by the time lost to the event by one horizon, which unlike the median always exists."""
    pooled = model.counts_.outcomes.pooled(_members(of_cluster, of_cluster.max() + 1))
    lost = model.clusters_.curves(pooled.hazards).time_lost(usual_horizons(model)[-1])
    return np.argsort(-lost, kind="stable")
