import numpy as np
import pytest

import kernet_core as kc


@pytest.fixture(scope="session")
def weibull():
    """Makes (true curves, outcome) for rows whose Weibull curves cross, censored at random."""

    def make(n, seed=0, knots=40, whole_days=False):
        rng = np.random.default_rng(seed)
        scale, shape = 30 * rng.lognormal(0, 0.6, n), rng.uniform(0.7, 2.5, n)
        times = np.linspace(0, 80, knots)
        curves = kc.SurvivalCurves(times, np.exp(-((times / scale[:, None]) ** shape[:, None])))
        # Drawn from the straight-line curves themselves, so that those are exactly true.
        drawn = curves.survival - rng.random((n, 1))
        lifetime = np.array([np.interp(0, -row, times, right=np.inf) for row in drawn])
        leaves = rng.uniform(0, 80, n)
        if whole_days:
            lifetime, leaves = np.ceil(lifetime), np.ceil(leaves)
        return curves, kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)

    return make


@pytest.fixture(scope="session")
def influence_by_copying():
    """A row's influence found the slow way: copy every row many times, then that one once more."""

    def find(score, curves, y, row, copies=200):
        rows = np.tile(np.arange(len(y)), copies)
        more = np.r_[rows, row]
        return copies * (score(curves[more], y[more]) - score(curves[rows], y[rows]))

    return find
