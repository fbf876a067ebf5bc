import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import kernet_core as kc
from kernet_core.analysis.groups.cluster_map import cluster_table
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.linkage import MAX_LEAVES, Tree
from kernet_core.data.examples.simulate import planted_groups
from kernet_core.storage.context import context_of


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_weighted_ward_equals_scipy_on_repeated_points(seed, n):
    rng = np.random.default_rng(seed)
    points, sizes = rng.normal(size=(n, 3)), rng.integers(1, 8, n)
    tree = Tree.grow(points, sizes, "ward")
    theirs = hierarchy.linkage(points.repeat(sizes, axis=0), "ward")
    np.testing.assert_allclose(tree.merges[:, 2], theirs[-(n - 1) :, 2])
    for count in range(2, n + 1):
        cut = hierarchy.fcluster(theirs, count, "maxclust")
        assert adjusted_rand_score(tree.cut(count).repeat(sizes), cut) == 1


def test_ward_keeps_a_stray_person_from_being_a_group_where_complete_linkage_does_not():
    points, sizes = np.array([[0.0], [2], [9]]), np.array([500, 500, 1])
    assert Tree.grow(points, sizes, "ward").cut(2).tolist() in ([0, 1, 1], [1, 0, 0])
    assert Tree.grow(points, sizes, "complete").cut(2).tolist() in ([0, 0, 1], [1, 1, 0])


@pytest.mark.parametrize("linkage", ["ward", "complete"])
def test_very_many_clusters_are_grouped_through_pooled_leaves(linkage):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=20_000)
    points = 12 * np.eye(3)[truth] + rng.normal(size=(len(truth), 3))
    tree = Tree.grow(points, rng.integers(1, 50, len(truth)), linkage)
    assert tree.n_leaves <= MAX_LEAVES
    assert adjusted_rand_score(tree.cut(3), truth) == 1


def test_planted_groups_are_recovered_on_new_rows_by_two_seeds():
    cohort, new = planted_groups(6000, seed=11), planted_groups(3000, seed=12)
    found = []
    for seed in (0, 1):
        model = kc.SurvivalKernet(random_state=seed).fit(cohort.features, cohort.outcome)
        found.append(kc.superclusters(model, 4).assign(new.features))
        assert adjusted_rand_score(found[-1], new.groups) >= 0.85
        assert np.mean(found[-1][new.groups == 0] == 0) > 0.9
    assert adjusted_rand_score(*found) >= 0.85
    assert kc.superclusters(model).n_groups == 4


def test_groups_run_from_the_worst_outlook_to_the_best(kernet, clinic):
    X, y = clinic
    group = kc.superclusters(kernet, 3).assign(X)
    means = [kc.kaplan_meier(y[group == g]).restricted_mean(600).estimate for g in range(3)]
    assert means == sorted(means)


def test_default_groups_are_few_and_of_useful_size(kernet, clinic):
    sizes = np.bincount(kc.superclusters(kernet).assign(clinic[0]))
    assert 2 <= len(sizes) <= 8
    assert sizes.min() >= 90


def test_there_are_never_more_groups_than_clusters(kernet):
    assert kc.superclusters(kernet, 10_000).n_groups == kernet.n_clusters_


def test_names_are_saved_with_the_model_and_leave_the_original_alone(kernet, clinic, tmp_path):
    groups = kc.superclusters(kernet, 2).rename([" High  risk", "Low risk"])
    kc.save(groups.model, tmp_path / "named.kernet")
    again = kc.superclusters(kc.load(tmp_path / "named.kernet"))
    assert again.names == ("High risk", "Low risk")
    np.testing.assert_array_equal(again.assign(clinic[0]), groups.assign(clinic[0]))
    assert context_of(kernet).grouping.names == ()


@pytest.mark.parametrize("names", [["A", "A"], ["A", " "], ["A"], ["A", "B", "C"]])
def test_each_group_needs_a_name_of_its_own(kernet, names):
    with pytest.raises(kc.KernetError, match="name of its own"):
        kc.superclusters(kernet, 2).rename(names)


@pytest.mark.parametrize(
    ("arguments", "message"), [((0,), "1 or more"), ((3, "single"), "ward or complete")]
)
def test_bad_settings_are_named(kernet, arguments, message):
    with pytest.raises(kc.KernetError, match=message):
        kc.superclusters(kernet, *arguments)


def test_sets_of_clusters_pool_only_those_chosen(kernet):
    sets = ClusterSets.of_clusters(kernet, [2, 0])
    sizes = dict(zip(sets.names, sets.pool(kernet.counts_.sizes), strict=True))
    assert sizes == {f"Cluster {c}": kernet.counts_.sizes[c] for c in (0, 2)}


def test_the_map_accounts_for_every_training_record(kernet, clinic):
    table = cluster_table(kc.superclusters(kernet, 3))
    assert (table["people"].sum(), table["events"].sum()) == (900, clinic[1].n_events)
    assert (table["outlier"] == (table["people"] < 5)).all()
    assert table.groupby("group")["x"].mean().is_monotonic_increasing


def test_a_continuum_is_cut_in_the_same_places_by_another_seed(kernet, clinic):
    other = kc.SurvivalKernet(random_state=1).fit(*clinic)
    labels = (kc.superclusters(model, 4).assign(clinic[0]) for model in (kernet, other))
    assert adjusted_rand_score(*labels) > 0.8


@pytest.mark.parametrize("linkage", ["settled", "ward", "complete"])
@pytest.mark.parametrize("count", [1, 3, 12])
def test_the_dendrogram_leads_to_the_groups(kernet, linkage, count):
    groups = kc.superclusters(kernet, count, linkage)
    assert adjusted_rand_score(groups.tree.cut(count), groups.of_cluster) == 1
    assert hierarchy.is_monotonic(groups.tree.merges)
