"""The ε-net of exemplars, and the search for those near an embedded record."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.progress import Tracker

# Up to about this many exemplars, a matrix product finds 128 neighbours faster than an index.
MAX_EXACT_EXEMPLARS = 8192
# Finding only the nearest needs no selection and no kernel, so the product leads for longer.
MAX_EXACT_NEAREST = 65536
# Distances are worked out in blocks of this many, so that they stay in the processor's cache.
_BLOCK_CELLS = 2**17
_TILE_EXEMPLARS = 512
_COVER_EXEMPLARS = 128
_INDEX_ROWS = 256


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
        if len(self) > MAX_EXACT_NEAREST:
            return self._index.knn_query(points, k=1)[0][:, 0].astype(np.intp)
        labels = np.empty(len(points), dtype=np.intp)
        for rows in row_blocks(len(points), _block_rows(min(len(self), _TILE_EXEMPLARS))):
            labels[rows] = self._exact_nearest(_pad(points[rows]))
        return labels

    def weights(
        self, points: Floats, shifts: Floats | None = None
    ) -> Iterator[tuple[slice, Floats | sparse.csr_array]]:
        """Block by block, the truncated kernel exp(-distance²), shaped (rows, exemplars).

        A shift moves a row's kernel, and raises it so that it is still 1 at the row's own point.
        No weight is above 1.
        """
        gains = np.zeros(len(points))
        if shifts is not None:
            points, gains = points + shifts, np.square(shifts).sum(axis=1)
        # The index slows down as it is asked for more neighbours, and the product does not.
        exact = len(self) <= MAX_EXACT_EXEMPLARS * max(self.max_neighbours / 128, 1)
        weigh = self._exact_weights if exact else self._indexed_weights
        for rows in row_blocks(len(points), _block_rows(len(self)) if exact else _INDEX_ROWS):
            yield rows, weigh(points[rows], gains[rows])

    def weighted_sums(self, points: Floats, loads: Floats) -> Floats:
        """Sums of loads shaped (exemplars, any), weighted by a kernel that is not cut off."""
        sums = np.empty((len(points), loads.shape[1]))
        for rows in row_blocks(len(points), _block_rows(len(self))):
            exponent = self._exponent(points[rows], 0.0)
            np.matmul(np.exp(exponent, out=exponent), loads, out=sums[rows])
        return sums

    def _exponent(self, points: Floats, gains: Floats | float) -> Floats:
        """The gain less the squared distance, from each point to each exemplar."""
        squares = np.square(points).sum(axis=1) - gains
        return np.column_stack([_pad(points), squares]) @ self._lifted_with_squares

    def _exact_nearest(self, padded: Floats) -> Ints:
        every_row = np.arange(len(padded))
        labels, best = np.zeros(len(padded), dtype=np.intp), np.full(len(padded), -np.inf)
        for tile in row_blocks(len(self), _TILE_EXEMPLARS):
            closeness = padded @ self._lifted[:, tile]
            found = closeness.argmax(axis=1)
            if len(self) <= _TILE_EXEMPLARS:
                return found
            value = closeness[every_row, found]
            labels = np.where(value > best, found + tile.start, labels)
            np.maximum(best, value, out=best)
        return labels

    def _exact_weights(self, points: Floats, gains: Floats) -> Floats:
        exponent = self._exponent(points, gains)
        in_reach = exponent >= -(self.tau**2)
        if len(self) > self.max_neighbours:
            self._keep_nearest(in_reach, exponent)
        weights = np.exp(exponent.clip(-(self.tau**2), 0, out=exponent), out=exponent)
        weights *= in_reach
        return weights

    def _keep_nearest(self, in_reach: Bools, exponent: Floats) -> None:
        """Leave at most `max_neighbours` in reach of each row. Ties go to the first exemplars."""
        k = self.max_neighbours
        if _row_counts(in_reach).max() <= k:
            return
        # Partitioning the values is several times faster than partitioning their positions.
        in_reach &= exponent >= np.partition(exponent, -k, axis=1)[:, -k, None]
        for row in np.flatnonzero(_row_counts(in_reach) > k):
            in_reach[row, np.argsort(-exponent[row], kind="stable")[k:]] = False

    def _indexed_weights(self, points: Floats, gains: Floats) -> sparse.csr_array:
        k = min(self.max_neighbours, len(self))
        found = self._index.knn_query(points, k=k)[0].astype(np.intp)
        # The index measures in float32, so only its choice of neighbours is used.
        squared = np.square(points[:, None] - self.exemplars[found]).sum(axis=2) - gains[:, None]
        weights = np.where(squared <= self.tau**2, np.exp(-squared.clip(0)), 0.0)
        starts = np.arange(len(points) + 1) * k
        return sparse.csr_array((weights.ravel(), found.ravel(), starts), (len(points), len(self)))

    @cached_property
    def _lifted(self) -> Floats:
        return _lift(self.exemplars)

    @cached_property
    def _lifted_with_squares(self) -> Floats:
        return np.vstack([self._lifted, np.full(len(self), -1.0)])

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
        # Equal rows can differ in their last digits, depending on their place in a batch.
        distinct = np.unique(points.round(9), axis=0, return_index=True)[1]
        # An index built from sorted points misses more neighbours.
        return points[rng.permutation(distinct)]
    exemplars: list[Floats] = []
    tiles: list[Floats] = []
    order = rng.permutation(len(points))
    for step, rows in enumerate(row_blocks(len(points), 512)):
        if tracker and step % 64 == 0:
            tracker.report(rows.start / len(points))
        uncovered = _uncovered(points.take(order[rows], axis=0), tiles, epsilon)
        if not len(uncovered):
            continue
        full_tiles = len(exemplars) // _COVER_EXEMPLARS
        while len(uncovered):
            exemplars.append(uncovered[0].copy())
            gaps = uncovered[1:] - uncovered[0]
            uncovered = uncovered[1:][np.einsum("ij,ij->i", gaps, gaps) > epsilon**2]
        latest = np.array(exemplars[full_tiles * _COVER_EXEMPLARS :])
        tiles[full_tiles:] = [_lift(latest[t]) for t in row_blocks(len(latest), _COVER_EXEMPLARS)]
    return np.array(exemplars)


def row_blocks(n_rows: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, n_rows, size))


def _uncovered(points: Floats, tiles: list[Floats], epsilon: float) -> Floats:
    """The points beyond ε of every exemplar. Early tiles cover most, which spares the later."""
    padded, needed = _pad(points), np.square(points).sum(axis=1) - epsilon**2
    for tile in tiles:
        beyond = (tile.T @ padded.T).max(axis=0) < needed
        padded, needed = padded[beyond], needed[beyond]
        if not len(padded):
            break
    return padded[:, :-1]


def _block_rows(n_exemplars: int) -> int:
    return min(max(_BLOCK_CELLS // n_exemplars, 32), 2048)


def _row_counts(flags: Bools) -> Ints:
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1)


def _lift(exemplars: Floats) -> Floats:
    """`_pad(points) @ _lift(exemplars)` is |point|² - distance² to each exemplar."""
    return np.vstack([2 * exemplars.T, -np.square(exemplars).sum(axis=1)])


def _pad(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
