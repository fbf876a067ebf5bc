"""Let groups settle, so that another seed or sample finds them again.

Greedy merging locks in its early accidents, and a cluster's edges are random. So each group's
centre is moved until it is the mean of the clusters nearest to it, with a cluster near an edge
shared by both sides. The edges then run straight between the centres, through clusters if need be.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, ndtri

from kernet_core.arrays import Floats, Ints

# The width over which a cluster is shared, as a part of the groups' variance along their longest
# axis. From 1 on, neighbouring centres would fall together.
_SOFTNESS = 0.7
# A few clusters are a lumpy picture of their rows. Each is spread into a cloud this wide, as a part
# of the cohort's own spread, with so many points that there are about this many in all.
_BLUR, _CLOUD_POINTS = 0.25, 512
_MAX_ROUNDS = 200
_SETTLED = 2e-4


def settled_borders(points: Floats, sizes: Floats, start: Ints) -> Floats:
    """Borders from the better of two starts: these labels, and equal bands along the main axis."""
    count, (points, sizes, start) = start.max() + 1, _spread_out(points, sizes, start)
    starts = [_means(points, sizes, labels) for labels in (start, _bands(points, sizes, count))]
    hard = [_settle(points, sizes, centres, 0)[0] for centres in starts if len(centres) == count]
    variance = _SOFTNESS * min(_longest_variance(points, sizes, centres) for centres in hard)
    centres, _ = min((_settle(points, sizes, c, variance) for c in hard), key=lambda end: end[1])
    return np.column_stack([2 * centres, -np.square(centres).sum(axis=1)])


def borders_like(points: Floats, labels: Ints, count: int) -> Floats:
    """The borders that put most of these rows in the groups that they had before."""
    from sklearn.linear_model import LogisticRegression

    borders = np.zeros((count, points.shape[1] + 1))
    borders[np.bincount(labels, minlength=count) == 0, -1] = -1e9
    if len(present := np.unique(labels)) > 1:
        found = LogisticRegression(C=100, max_iter=1000).fit(points, labels)
        # With two classes, the one row of coefficients is the second against the first.
        borders[present[-len(found.coef_) :]] = np.column_stack([found.coef_, found.intercept_])
    return borders


def scores(points: Floats, borders: Floats) -> Floats:
    """Shaped (rows, groups). A row is in the group for which its score is highest."""
    return points @ borders[:, :-1].T + borders[:, -1]


def cluster_groups(centres: Floats, borders: Floats) -> Ints:
    """The group of each cluster's centre. A group that holds no centre takes the closest."""
    fits = scores(centres, borders)
    groups, shortfall = fits.argmax(axis=1), fits.max(axis=1, keepdims=True) - fits
    for empty in np.setdiff1d(np.arange(len(borders)), groups):
        spare = np.flatnonzero(np.bincount(groups)[groups] > 1)
        groups[spare[shortfall[spare, empty].argmin()]] = empty
    return groups


def _spread_out(points: Floats, sizes: Floats, labels: Ints) -> tuple[Floats, Floats, Ints]:
    """The same mean and covariance, from a cloud of points per cluster."""
    from scipy.stats import qmc

    if not (pairs := _CLOUD_POINTS // (2 * len(points))):
        return points, sizes, labels
    mean = np.average(points, axis=0, weights=sizes)
    centred = points - mean
    variances, axes = np.linalg.eigh(centred.T * sizes @ centred / sizes.sum())
    # Evenly spread draws, the most even for the longest axis, and each with its mirror image.
    draws = ndtri(qmc.Halton(len(variances), seed=0).random(pairs))[:, ::-1]
    draws = np.vstack([draws, -draws]) / np.sqrt(np.square(draws).mean(axis=0))
    offsets = _BLUR * (draws * np.sqrt(variances.clip(0))) @ axes.T
    cloud = mean + np.sqrt(1 - _BLUR**2) * centred[:, None] + offsets
    return cloud.reshape(-1, len(mean)), sizes.repeat(2 * pairs), labels.repeat(2 * pairs)


def _settle(
    points: Floats, sizes: Floats, centres: Floats, variance: float
) -> tuple[Floats, float]:
    """Soft k-means: the settled centres, and their misfit. It is plain k-means with no variance."""
    spread = np.ptp(points, axis=0).max() or 1.0
    for _ in range(_MAX_ROUNDS):
        closeness = cdist(points, centres, "sqeuclidean") / -max(2 * variance, 1e-9 * spread**2)
        best = closeness.max(axis=1, keepdims=True)
        shares = np.exp(closeness - best)
        shares *= sizes[:, None] / shares.sum(axis=1, keepdims=True)
        held = shares.sum(axis=0)[:, None]
        before, centres = (
            centres,
            np.divide(shares.T @ points, held, centres.copy(), where=held > 0),
        )
        if np.abs(centres - before).max() < _SETTLED * spread:
            break
    return centres, float(-sizes @ logsumexp(closeness, axis=1))


def _means(points: Floats, sizes: Floats, labels: Ints) -> Floats:
    members = (labels == np.unique(labels)[:, None]) * sizes
    return members @ points / members.sum(axis=1, keepdims=True)


def _bands(points: Floats, sizes: Floats, count: int) -> Ints:
    centred = points - np.average(points, axis=0, weights=sizes)
    axis = np.linalg.eigh(centred.T * sizes @ centred)[1][:, -1]
    order, labels = np.argsort(centred @ axis), np.empty(len(points), dtype=np.intp)
    labels[order] = count * (sizes[order].cumsum() - sizes[order] / 2) / sizes.sum()
    return labels


def _longest_variance(points: Floats, sizes: Floats, centres: Floats) -> float:
    gaps = points - centres[cdist(points, centres).argmin(axis=1)]
    return float(np.linalg.eigvalsh(gaps.T * sizes @ gaps)[-1] / sizes.sum())
