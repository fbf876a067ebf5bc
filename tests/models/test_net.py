import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import kernet_core as kc
from kernet_core.errors import SettingError, TrainingError
from kernet_core.models.kernet import net as net_module
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.net import Net, epsilon_net
from kernet_core.progress import Tracker

seeds = st.integers(0, 10_000)


def dense_weights(net, points):
    return np.vstack([sparse.csr_array(block).toarray() for _, block in net.weights(points)])


@pytest.fixture
def indexed(monkeypatch):
    def use_the_index():
        monkeypatch.setattr(net_module, "MAX_EXACT_EXEMPLARS", 0)
        monkeypatch.setattr(net_module, "MAX_EXACT_NEAREST", 0)

    return use_the_index


@given(seeds, st.integers(1, 1500), st.integers(1, 5), st.floats(0.05, 3))
def test_the_net_covers_and_separates_at_epsilon(seed, n_points, dimensions, epsilon):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_points, dimensions))[rng.integers(n_points, size=n_points)]
    exemplars = epsilon_net(points, epsilon, rng)
    distances = cdist(points, exemplars)
    assert distances.min(axis=1).max() <= epsilon
    assert (pdist(exemplars) > epsilon).all()
    assert not distances.min(axis=0).any(), "every exemplar is one of the points"


def test_epsilon_zero_keeps_each_distinct_point_once():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(50, 3))
    exemplars = epsilon_net(np.vstack([points, np.nextafter(points, 9)]), 0, rng)
    np.testing.assert_array_equal(np.sort(exemplars, axis=0), np.sort(points, axis=0))


@given(seeds, st.integers(1, 1300), st.integers(1, 200), st.floats(0.2, 4))
def test_exact_search_equals_brute_force(seed, n_exemplars, max_neighbours, tau):
    rng = np.random.default_rng(seed)
    net = Net(rng.normal(size=(n_exemplars, 3)), tau, max_neighbours)
    points = rng.normal(size=(300, 3))
    distances = cdist(points, net.exemplars)
    kept = (distances.argsort(axis=1).argsort(axis=1) < max_neighbours) & (distances <= tau)
    np.testing.assert_array_equal(net.nearest(points), distances.argmin(axis=1))
    np.testing.assert_allclose(dense_weights(net, points), kept * np.exp(-(distances**2)))


def test_tied_exemplars_do_not_exceed_the_neighbour_limit():
    net = Net(np.vstack([np.eye(3), -np.eye(3), [[0.5, 0, 0]]]), 2.0, 3)
    assert np.flatnonzero(dense_weights(net, np.zeros((1, 3)))).tolist() == [0, 1, 6]


def test_approximate_search_agrees_with_exact(indexed):
    rng = np.random.default_rng(0)
    net, points = Net(rng.normal(size=(3000, 8)), 2.146, 128), rng.normal(size=(400, 8))
    labels, weights = net.nearest(points), dense_weights(net, points)
    indexed()
    assert sparse.issparse(next(net.weights(points))[1])
    assert (net.nearest(points) == labels).mean() > 0.995
    approximate = dense_weights(net, points)
    assert np.abs(approximate - weights).sum() < 1e-3 * weights.sum()
    copy = pickle.loads(pickle.dumps(net))
    np.testing.assert_array_equal(dense_weights(copy, points), approximate)


def test_no_cluster_is_empty_when_the_search_misses_exemplars(monkeypatch):
    monkeypatch.setattr(Net, "nearest", lambda net, points: np.zeros(len(points), dtype=int))
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30, 3))
    net, labels = Geometry(None, 0, 2).cluster(points, np.arange(len(points)), 128, rng, Tracker())
    np.testing.assert_array_equal(net.exemplars[labels], points)


@pytest.mark.parametrize("use_index", [False, True])
def test_no_cluster_is_empty_among_points_too_close_to_tell_apart(indexed, use_index):
    if use_index:
        indexed()
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 4)).repeat(5, axis=0) + rng.normal(size=(200, 4)) * 3e-9
    net, labels = Geometry(None, 0, 2).cluster(points, np.arange(len(points)), 128, rng, Tracker())
    assert np.bincount(labels, minlength=len(net)).all()
    np.testing.assert_allclose(net.exemplars[labels], points, atol=1e-6)


def test_points_that_are_not_numbers_are_refused():
    points = np.array([[0, 1], [np.nan, 0]])
    with pytest.raises(TrainingError, match="not finite"):
        Geometry(None, 0.5, 2).cluster(
            points, np.arange(len(points)), 128, np.random.default_rng(0), Tracker()
        )


def test_a_table_of_counts_too_large_for_memory_is_refused():
    y = kc.Outcome(np.arange(2000), np.ones(2000))
    with pytest.raises(SettingError, match="Lower time_steps"):
        TimeGrid.fit(y, "all").tally(y, np.arange(2000), 10**6)
