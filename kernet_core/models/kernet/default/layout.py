"""Lay records out in a few dimensions, and choose the kernel's width and the clusters' radius.

Distances here are in kernel widths: the kernel is exp(-distance²).
"""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.models.kernet.net import epsilon_net

TAU = 3.0
_LESSER_COUNT = 4
_SHARPNESS = 0.5
# The lesser axes are measured less well, so the kernel is wider along them.
_LESSER_AXES = 0.8
_EDGE_ROWS = 5
# Coarser clusters than this share of the first axis's spread would lose the records' order.
_EPSILON_SHARE = 0.25
_EPSILON_RANGE = (0.05, 0.6)
# To keep the clusters few, ε can grow to this. After that, the points draw together instead.
_MAX_EPSILON = 1.0
# Among the sampled rows. Millions of rows fill in about half as many again.
_MAX_CLUSTERS = 350


@dataclass(frozen=True, eq=False)
class Layout:
    """A record's point is `clip(traits @ axes - origin, floor, ceiling)`.

    The limits gather the most extreme rows, so that they have each other for neighbours.
    """

    axes: Floats
    origin: Floats
    floor: Floats
    ceiling: Floats

    def __call__(self, traits: Floats) -> Floats:
        return np.clip(traits @ self.axes - self.origin, self.floor, self.ceiling)

    def scaled(self, by: float) -> "Layout":
        return Layout(self.axes * by, self.origin * by, self.floor * by, self.ceiling * by)


def lay_out(
    traits: Floats, n_rows: float, trust: float, n_main: int, rng: np.random.Generator
) -> tuple[Layout, float]:
    """The principal axes of traits shaped (rows, traits), scaled for the kernel, and ε.

    The first `n_main` axes count in full: one for each cause, and more for a history's spikes.
    `trust`, from 0 to 1, is how much of the rows' differences held up on unseen rows. As it
    falls the points draw together, down to a single cluster.
    """
    centre = traits.mean(axis=0)
    centred = traits - centre
    variances, axes = np.linalg.eigh(centred.T @ centred / len(traits))
    variance = max(variances[-1], 1e-12)
    # The first axis's standard deviation. Smoothing costs more bias the stronger the effects, and
    # saves less variance the more rows there are: kernel regression balances them at this power.
    spread = trust * _SHARPNESS * (n_rows * variance) ** 0.2
    axes = axes[:, ::-1][:, : n_main + _LESSER_COUNT] * spread / np.sqrt(variance)
    axes[:, n_main:] *= _LESSER_AXES
    edge = min(_EDGE_ROWS / len(traits), 0.05)
    layout = Layout(axes, centre @ axes, *np.quantile(centred @ axes, [edge, 1 - edge], axis=0))
    epsilon = float(np.clip(_EPSILON_SHARE * spread, *_EPSILON_RANGE))
    most_clusters = min(2 * np.sqrt(n_rows), _MAX_CLUSTERS)
    while len(epsilon_net(layout(traits), epsilon, rng)) > most_clusters:
        if epsilon < _MAX_EPSILON:
            epsilon *= 1.15
        else:
            layout = layout.scaled(1 / 1.15)
    return layout, epsilon
