"""The ε-net of exemplars, and the search for those near an embedded record."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from kernet_core.arrays import Floats, Ints
from kernet_core.progress import Tracker

# Up to about this many exemplars, one matrix product finds neighbours faster than an index.
MAX_EXACT_EXEMPLARS = 8192
# Distances are worked out in blocks of this many, so that they stay in the processor's cache.
_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Net:
    """Exemplars in the embedding. A record draws on the `max_neighbours` nearest within `tau`."""

    exemplars: Floats
    tau: float
    max_neighbours: int

    def __len__(self) -> int:
        return len(self.exemplars)

    def __getstate__(self) -> dict[str, Any]:
        # A copied hnswlib index forgets its search width, so a copy builds its own.
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def nearest(self, points: Floats) -> Ints:
        """Each point's nearest exemplar."""
        labels = np.empty(len(points), dtype=np.intp)
        for rows in self._blocks(len(points)):
            if len(self) <= MAX_EXACT_EXEMPLARS:
                labels[rows] = _closeness(points[rows], self._lifted).argmax(axis=1)
            else:
                labels[rows] = self._index.knn_query(points[rows], k=1)[0][:, 0]
        return labels

    def weights(self, points: Floats) -> Iterator[tuple[slice, Floats | sparse.csr_array]]:
        """Block by block, the truncated kernel exp(-distance²), shaped (rows, exemplars)."""
        exact = len(self) <= MAX_EXACT_EXEMPLARS
        for rows in self._blocks(len(points)):
            yield rows, (self._exact_weights if exact else self._indexed_weights)(points[rows])

    def _blocks(self, n_points: int) -> Iterator[slice]:
        exact = len(self) <= MAX_EXACT_EXEMPLARS
        return row_blocks(n_points, min(_BLOCK_CELLS // len(self), 2048) if exact else 1024)

    def _exact_weights(self, points: Floats) -> Floats:
        exponent = _closeness(points, self._lifted)
        exponent -= np.square(points).sum(axis=1, keepdims=True)
        in_reach = exponent >= -(self.tau**2)
        if len(self) > self.max_neighbours:
            crowded = np.flatnonzero(np.count_nonzero(in_reach, axis=1) > self.max_neighbours)
            beyond = len(self) - self.max_neighbours
            far = np.argpartition(exponent[crowded], beyond, axis=1)[:, :beyond]
            in_reach[crowded[:, None], far] = False
        weights = np.exp(exponent.clip(-(self.tau**2), 0, out=exponent), out=exponent)
        weights *= in_reach
        return weights

    def _indexed_weights(self, points: Floats) -> sparse.csr_array:
        k = min(self.max_neighbours, len(self))
        found = self._index.knn_query(points, k=k)[0].astype(np.intp)
        # The index measures in float32, so only its choice of neighbours is used.
        squared = np.square(points[:, None] - self.exemplars[found]).sum(axis=2)
        weights = np.where(squared <= self.tau**2, np.exp(-squared), 0.0)
        starts = np.arange(len(points) + 1) * k
        return sparse.csr_array((weights.ravel(), found.ravel(), starts), (len(points), len(self)))

    @cached_property
    def _lifted(self) -> Floats:
        return _lift(self.exemplars)

    @cached_property
    def _index(self) -> Any:
        import hnswlib

        index = hnswlib.Index("l2", self.exemplars.shape[1])
        index.init_index(len(self), ef_construction=100, random_seed=0)
        index.add_items(self.exemplars, num_threads=1)  # Only one thread builds it repeatably.
        index.set_ef(2 * self.max_neighbours)
        return index


def epsilon_net(
    points: Floats, epsilon: float, rng: np.random.Generator, tracker: Tracker | None = None
) -> Floats:
    """Exemplars more than ε apart, with every point within ε of one of them.

    Points are visited in random order, and each one not yet covered becomes an exemplar.
    """
    if epsilon == 0:
        return np.unique(points, axis=0)
    exemplars = points[:0]
    lifted = _lift(exemplars)
    order = rng.permutation(len(points))
    for rows in row_blocks(len(points), 512):
        block = points[order[rows]]
        closest = _closeness(block, lifted).max(axis=1, initial=-np.inf)
        uncovered = block[np.square(block).sum(axis=1) - closest > epsilon**2]
        added = []
        while len(uncovered):
            added.append(uncovered[0])
            uncovered = uncovered[np.square(uncovered - added[-1]).sum(axis=1) > epsilon**2]
        if added:
            exemplars = np.vstack([exemplars, *added])
            lifted = _lift(exemplars)
    return exemplars


def row_blocks(n_rows: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _lift(exemplars: Floats) -> Floats:
    return np.vstack([2 * exemplars.T, -np.square(exemplars).sum(axis=1)])


def _closeness(points: Floats, lifted: Floats) -> Floats:
    """|point|² - distance² to each exemplar, in one matrix product."""
    return np.column_stack([points, np.ones(len(points))]) @ lifted
