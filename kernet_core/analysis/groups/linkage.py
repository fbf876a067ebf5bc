"""The tree that joins clusters into ever larger superclusters."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from kernet_core.arrays import Floats, Ints
from kernet_core.errors import SettingError

SETTLED = "settled"
LINKAGES = {
    SETTLED: "Ward's linkage weighted by cluster size, then settled by soft k-means",
    "ward": "Ward's linkage weighted by cluster size",
    "complete": "complete linkage",
}
"""Each way to group clusters, as a report words it. The first is the default."""
# Linkage needs memory in the square of its leaves, so clusters are first pooled down to this many.
MAX_LEAVES = 1000
# The fewest rows in a group that stands apart, and the fewest per group on average otherwise.
_LEAST_ROWS, _LEAST_SHARE, _USUAL_ROWS = 40, 0.03, 130
_USUAL_GROUPS, _MOST_GROUPS = 4, 8
# A merge that costs this many times the one before it joins groups that are really apart.
_CLEAR_GAP = 6.0


@dataclass(frozen=True, eq=False)
class Tree:
    """`merges` is a SciPy linkage matrix over leaves, each of which is one or more clusters."""

    leaf_of_cluster: Ints
    leaf_sizes: Floats
    merges: Floats

    @classmethod
    def grow(
        cls, exemplars: Floats, sizes: Ints, linkage: str, within: Ints | None = None
    ) -> "Tree":
        """With `within`, the clusters that share a label all join before any others do."""
        if linkage not in LINKAGES:
            raise SettingError(f"The linkage must be settled, ward or complete, not '{linkage}'.")
        weights = np.maximum(sizes, 1e-9)
        within = np.zeros(len(sizes), dtype=np.intp) if within is None else within
        pairs = np.column_stack([_pool(exemplars, weights), within])
        kinds, leaves = np.unique(pairs, axis=0, return_inverse=True)
        leaf_sizes = np.bincount(leaves, weights)
        sums = np.column_stack([np.bincount(leaves, weights * axis) for axis in exemplars.T])
        centres = sums / leaf_sizes[:, None]
        if linkage == "complete" and len(centres) > 1:
            return cls(leaves, leaf_sizes, hierarchy.linkage(centres, "complete"))
        return cls(leaves, leaf_sizes, _weighted_ward(centres, leaf_sizes, kinds[:, 1]))

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_sizes)

    def cut(self, n_groups: int) -> Ints:
        """Each cluster's branch when the tree is cut into this many."""
        return self._cut_leaves(n_groups)[self.leaf_of_cluster]

    def likely_counts(self) -> list[int]:
        """Numbers of groups, best first: those that lie well apart, then the usual few."""
        total = self.leaf_sizes.sum()
        most = min(int(total / _USUAL_ROWS), _USUAL_GROUPS, self.n_leaves)
        costs = np.r_[self.merges[::-1, 2] ** 2, 0]
        # Any continuum splits cheaply in two, so that gap alone does not settle the number.
        apart = [
            count
            for count in range(min(_MOST_GROUPS, self.n_leaves), 2, -1)
            if costs[count - 2] > _CLEAR_GAP * costs[count - 1]
            and np.bincount(self._cut_leaves(count), self.leaf_sizes).min()
            >= max(_LEAST_ROWS, _LEAST_SHARE * total)
        ]
        return list(dict.fromkeys([*apart, *range(most, 2, -1), min(2, self.n_leaves)]))

    def _cut_leaves(self, n_groups: int) -> Ints:
        if n_groups >= self.n_leaves:
            return np.arange(self.n_leaves)
        # Cutting by the order of the merges gives exactly this many, even where their costs tie.
        order = np.arange(self.n_leaves - 1.0)
        return hierarchy.fcluster(self.merges, n_groups, "maxclust_monocrit", monocrit=order) - 1


def _pool(exemplars: Floats, weights: Floats) -> Ints:
    if len(exemplars) <= MAX_LEAVES:
        return np.arange(len(exemplars))
    from sklearn.cluster import KMeans

    # Seeds spread over the clusters by size give every dense region its share of leaves.
    seeds = np.random.default_rng(0).choice(
        len(exemplars), MAX_LEAVES, replace=False, p=weights / weights.sum()
    )
    means = KMeans(MAX_LEAVES, init=exemplars[seeds], n_init=1, max_iter=5)
    return np.unique(means.fit(exemplars, sample_weight=weights).labels_, return_inverse=True)[1]


def _weighted_ward(centres: Floats, sizes: Floats, within: Ints) -> Floats:
    """Ward's linkage as if each leaf were repeated once per member, which SciPy cannot do."""
    n = len(centres)
    centres, sizes = centres.copy(), sizes.copy()
    node, leaves, gone = np.arange(n), np.ones(n), np.zeros(n, dtype=bool)

    def costs_from(rows: slice) -> Floats:
        harmonic = 2 * sizes[rows, None] * sizes / (sizes[rows, None] + sizes)
        apart = gone | (within[rows, None] != within)
        return np.where(apart, np.inf, harmonic * cdist(centres[rows], centres, "sqeuclidean"))

    costs = costs_from(slice(None))
    np.fill_diagonal(costs, np.inf)
    merges, n_labels = np.empty((n - 1, 4)), len(np.unique(within))
    for step in range(n - 1):
        if step == n - n_labels:
            within = np.zeros_like(within)
            costs = np.where(gone[:, None] | np.eye(n, dtype=bool), np.inf, costs_from(slice(None)))
        a, b = divmod(int(costs.argmin()), n)
        leaves[a] += leaves[b]
        merges[step] = node[a], node[b], np.sqrt(costs[a, b]), leaves[a]
        centres[a] = np.average(centres[[a, b]], axis=0, weights=sizes[[a, b]])
        sizes[a], node[a], gone[b] = sizes[a] + sizes[b], n + step, True
        costs[a] = costs[:, a] = costs_from(slice(a, a + 1))[0]
        costs[b] = costs[:, b] = costs[a, a] = np.inf
    merges[:, 2] = np.maximum.accumulate(merges[:, 2])
    return merges
