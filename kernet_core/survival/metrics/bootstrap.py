"""A multiplier bootstrap: one set of random weights on people, shared by every estimate."""

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.survival.metrics.estimate import Estimate

N_DRAWS = 1000
# More people than this are dealt into this many random lots, which leaves the variance as it is.
MAX_LOTS = 3000


class Bootstrap:
    """Rows of one person share a weight. Every call uses the same weights, so draws are paired."""

    def __init__(self, people: Ints, rng: np.random.Generator) -> None:
        ids, person = np.unique(people, return_inverse=True)
        self._lot = (rng.permutation(len(ids)) % MAX_LOTS)[person]
        shape = (min(len(ids), MAX_LOTS), N_DRAWS)
        self._extra_copies = rng.poisson(size=shape).astype(np.float32) - 1

    def draws(self, estimate: Estimate) -> Floats:
        """The values under each set of weights, shaped (values, draws)."""
        by_lot = np.array([np.bincount(self._lot, row) for row in estimate.influence], np.float32)
        return estimate.values[:, None] + by_lot @ self._extra_copies

    def interval(self, estimate: Estimate) -> Floats:
        return percentile_limits(self.draws(estimate))


def percentile_limits(draws: Floats) -> Floats:
    """Lower and upper 95% limits, shaped (2, values)."""
    return np.quantile(draws, [0.025, 0.975], axis=-1)
