import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.sketch import Sketch


def rows(n, seed, levels):
    """Three features with this many values each."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(levels, size=(n, 3))).add_prefix("x")
    return X, kc.Outcome(rng.integers(1, 60, n), rng.random(n) < 0.4)


@pytest.mark.parametrize("levels", [2, 6, 20, 10_000])
@pytest.mark.parametrize(("n_old", "n_new"), [(60, 3000), (400, 400), (5000, 100), (5000, 20_000)])
def test_strangers_are_not_taken_for_training_rows(levels, n_old, n_new):
    for seed in range(0, 40, 2):
        X, y = rows(n_old, seed, levels)
        encoding = Encoding.fit(X)
        assert not Sketch.of(encoding, X, y).overlaps(encoding, *rows(n_new, seed + 1, levels))


@pytest.mark.parametrize(
    ("n_old", "n_shared", "n_new"), [(300, 40, 0), (300, 200, 200), (5000, 900, 3000)]
)
def test_a_part_of_the_training_rows_is_recognised(n_old, n_shared, n_new):
    X, y = rows(n_old + n_new, 0, 10_000)
    encoding, later = Encoding.fit(X), slice(n_old - n_shared, None)
    assert Sketch.of(encoding, X[:n_old], y[:n_old]).overlaps(encoding, X[later], y[later])
