import copy
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist, pdist
from sklearn.base import clone
from torch import nn

import kernet_core as kc
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.errors import ModelFileError, SettingError, TrainingError
from kernet_core.models.baselines import Cox
from kernet_core.models.kernet.clusters import Clusters
from kernet_core.models.kernet.counts import Counts
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.net import Net
from kernet_core.models.kernet.published import recipe, tuna
from kernet_core.models.kernet.published.encoder import RADIUS, SphereEncoder
from kernet_core.models.kernet.published.fine_tuning import (
    Embedded,
    TunableSummaries,
    TuningPlan,
    plan_tuning,
)
from kernet_core.models.kernet.published.losses import SurvivalLoss, Targets
from kernet_core.models.kernet.published.recipe import split_rows
from kernet_core.models.kernet.published.sample import Sample
from kernet_core.progress import Tracker
from kernet_core.survival.metrics.brier import integrated_brier

QUICK = {"method": "cold", "max_epochs": 3, "random_state": 0}


def own_module(n_inputs, width=12):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = nn.Linear(n_inputs, width), nn.BatchNorm1d(width), nn.Tanh(), nn.Linear(width, 4)
    return nn.Sequential(*layers)


@pytest.fixture(scope="module")
def n_inputs(clinic):
    return len(Encoding.fit(clinic[0]).input_names)


@pytest.fixture(scope="module")
def samples(clinic):
    X, y = clinic
    inputs = torch.from_numpy(Encoding.fit(X).transform(X)).contiguous()
    return Sample(inputs[:600], y[:600]), Sample(inputs[600:], y[600:])


@pytest.fixture(scope="module")
def published(clinic):
    X, y = clinic
    return clone(kc.SurvivalKernet.as_published(random_state=0)).fit(X[:600], y[:600])


def test_as_published_nears_cox_where_cox_is_the_truth(clinic, published):
    X, y = clinic
    cox = Cox(splines=False).fit(X[:600], y[:600])
    assert published.score(X[600:], y[600:]) > cox.score(X[600:], y[600:]) - 0.025
    ours, best = (integrated_brier(m.predict_survival(X[600:]), y[600:]) for m in (published, cox))
    assert ours < 1.15 * best


def test_a_cold_start_learns(clinic):
    X, y = clinic
    model = kc.SurvivalKernet(method="cold", random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.68


def test_the_embedding_lies_on_the_sphere(clinic, published):
    np.testing.assert_allclose(np.linalg.norm(published.embed(clinic[0]), axis=1), 10**0.5)


def test_fine_tuning_leaves_the_counts_real_and_the_summaries_valid(clinic, monkeypatch):
    X, y = clinic
    monkeypatch.setattr(recipe, "plan_tuning", lambda _, loss, *rest: TuningPlan(loss, 20))
    model = kc.SurvivalKernet(fine_tune=True, **QUICK).fit(X, y)
    real, tuned = model.count(X, y).outcomes, model.tuned_
    np.testing.assert_array_equal(model.counts_.outcomes.events, real.events)
    np.testing.assert_array_equal(model.counts_.outcomes.at_risk, real.at_risk)
    assert np.abs(tuned.events - real.events).max() > 0.1
    assert (tuned.events > 0).all()
    assert (tuned.at_risk[:, :-1] - tuned.events[:, :-1] >= tuned.at_risk[:, 1:] - 1e-9).all()
    forecast = model.predict_survival(X).survival
    model.clusters_ = replace(model.clusters_, tuned=None)
    assert np.abs(model.predict_survival(X).survival - forecast).max() > 0.001


def test_fine_tuning_undoes_the_blur_between_overlapping_clusters():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=4000)
    y = kc.Outcome(rng.exponential(1 + 3 * group), np.ones(len(group)))
    net, grid = Net(np.array([[0.0], [1.0]]), 2, 128), TimeGrid.fit(y, 8)
    fitted, held = (
        Embedded(net.exemplars[group[rows]], Targets.on(grid, y[rows]))
        for rows in (slice(3000), slice(3000, None))
    )
    counts = grid.tally(y[:3000], group[:3000], 2)
    plan = plan_tuning(
        TunableSummaries(net, counts), SurvivalLoss(1, 1), fitted, held, rng, Tracker()
    )
    tuned = plan.run(net, counts, fitted, rng, Tracker())

    def error(summaries):
        real = Counts(
            np.bincount(group[:3000]), counts, np.empty((2, 0)), np.bincount(group[:3000])
        )
        curves = Clusters(net, grid, real, y.causes, summaries).forecast(net.exemplars)
        return np.abs(curves.at(grid.ends) - np.exp(-grid.ends / [[1], [4]])).mean()

    assert error(tuned) < 0.7 * error(counts)


def test_a_split_keeps_each_person_in_one_of_three_parts(clinic):
    X, y = clinic
    rows = Rows.of(X, y, np.arange(len(X)) // 3)
    parts = split_rows(rows, True, np.random.default_rng(0))
    assert [len(part) for part in parts] == [540, 180, 180]
    assert sum(len(set(part.y.people)) for part in parts) == 300


def test_with_a_split_the_encoder_never_sees_the_counted_outcomes(clinic):
    X, y = clinic
    rows = Rows(X.reset_index(drop=True), y)
    counted = split_rows(rows, True, np.random.default_rng(0))[1].frame.index.to_numpy()
    changed = kc.Outcome(np.where(np.isin(np.arange(len(y)), counted), y.time / 9, y.time), y.event)
    settings = QUICK | {"method": "tuna", "sample_split": True, "hidden_layers": [8]}
    first, second = (kc.SurvivalKernet(**settings).fit(X, outcome) for outcome in (y, changed))
    np.testing.assert_array_equal(first.embed(X), second.embed(X))
    real = first.count(X.iloc[counted], y[counted])
    np.testing.assert_array_equal(first.counts_.outcomes.at_risk, real.outcomes.at_risk)
    assert second.predict_survival(X).follow_up == changed.time[counted].max()
    assert np.isfinite(second.predict(X)).all()


def test_the_search_passes_over_a_radius_that_merges_everyone(clinic):
    for beta in ([1, 0.1], [0.1, 1]):
        assert kc.SurvivalKernet(tau=7, beta=beta, **QUICK).fit(*clinic).n_clusters_ > 1


def test_the_leaf_kernel_is_the_share_of_shared_leaves(samples):
    rng = np.random.default_rng(0)
    kernel, rows = tuna.LeafKernel.fit(*samples, rng, Tracker()), rng.permutation(600)[:50]
    leaves = kernel.leaves.T[rows]
    assert 1 < leaves.shape[1] < 100, "boosting stops early on so few rows"
    np.testing.assert_allclose(kernel.gram(rows), 1 - cdist(leaves, leaves, "hamming"), atol=1e-6)


def test_the_trees_see_events_at_time_zero():
    inputs = torch.arange(200.0)[:, None] % 2
    at_once = inputs[:, 0].numpy() == 1
    rows = Sample(inputs, kc.Outcome(np.where(at_once, 0, 5), at_once))
    kernel = tuna.LeafKernel.fit(rows, rows, np.random.default_rng(0), Tracker())
    assert kernel.gram(np.arange(2))[0, 1] < 0.5


def test_tied_times_reach_the_trees_in_an_order_that_is_not_the_files():
    place = np.arange(2000)
    y = kc.Outcome(1 + place % 2, place % 4 < 2)
    labels = tuna.cox_labels(Sample(torch.zeros(2000, 1), y), np.random.default_rng(0))
    assert len(np.unique(np.abs(labels))) == 2000
    assert abs(np.corrcoef(place, np.abs(labels))[0, 1]) < 0.02
    in_order = np.argsort(np.abs(labels))
    np.testing.assert_array_equal(y.time[in_order], np.repeat([1, 2], 1000))
    np.testing.assert_array_equal(labels[in_order] > 0, np.repeat([1, 0, 1, 0], 500))


def test_scaling_recovers_the_distances_of_a_gaussian_kernel():
    points = np.random.default_rng(0).uniform(size=(40, 3))
    found = tuna.classical_scaling(np.exp(-cdist(points, points, "sqeuclidean")), 5)
    np.testing.assert_allclose(pdist(found), pdist(points), atol=1e-6)


def test_tuna_chooses_the_architecture_that_matches_the_trees(samples, n_inputs):
    generator, rng = torch.Generator().manual_seed(0), np.random.default_rng(0)
    encoders = [SphereEncoder.perceptron(n_inputs, w, generator) for w in ([1], [32], [1, 1])]
    chosen = tuna.warm_start(encoders, *samples, rng, Tracker())
    assert chosen is encoders[1]
    wanted = tuna.LeafKernel.fit(*samples, np.random.default_rng(0), Tracker()).gram(np.arange(600))
    points = chosen(samples[0].inputs).detach().numpy()
    assert np.corrcoef(np.exp(-(cdist(points, points) ** 2)).ravel(), wanted.ravel())[0, 1] > 0.9


def test_an_own_encoder_is_copied_trained_with_tuna_and_saved(clinic, n_inputs, tmp_path):
    X, y = clinic
    module, stages = own_module(n_inputs), set()
    before = copy.deepcopy(module.state_dict())
    model = clone(kc.SurvivalKernet(encoder=module, max_epochs=5, random_state=0))
    model.set_params(encoder=module).fit(X, y, progress=lambda report: stages.add(report.stage))
    assert "Growing trees" in stages
    assert model.score(X, y) > 0.7

    path = tmp_path / "own.kernet"
    kc.save(model, path)
    loaded = kc.load(path, encoder=module)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert module.training
    with pytest.raises(ModelFileError, match=r"kc\.load\(path, encoder=module\)"):
        kc.load(path)
    with pytest.raises(ModelFileError, match="do not fit the encoder"):
        kc.load(io.BytesIO(path.read_bytes()), encoder=own_module(n_inputs, width=5))


def test_an_encoder_without_weights_is_only_projected(clinic):
    X, y = clinic
    model = kc.SurvivalKernet(encoder=nn.Identity(), random_state=0).fit(X, y)
    inputs = model.encoding_.transform(X)
    expected = RADIUS * inputs / np.linalg.norm(inputs, axis=1, keepdims=True)
    np.testing.assert_allclose(model.embed(X), expected, atol=1e-5)


def test_an_encoder_of_the_wrong_shape_is_told_the_right_one(clinic, n_inputs):
    for module in (own_module(n_inputs + 1), nn.Flatten(0), nn.AdaptiveAvgPool1d(1)):
        with pytest.raises(SettingError, match=rf"\(rows, {n_inputs}\)"):
            kc.SurvivalKernet(encoder=module).fit(*clinic)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("method", "warm"),
        ("method", None),
        ("sample_split", "yes"),
        ("fine_tune", 1),
        ("encoder", "mlp"),
        ("time_steps", 0),
        ("time_steps", 2.5),
        ("max_neighbours", 0),
        ("tau", float("inf")),
        ("beta", -0.1),
        ("beta", []),
        ("eta", [0.1, 2]),
        ("eta", float("nan")),
        ("sigma_rank", 0),
        ("hidden_layers", 64),
        ("hidden_layers", [[8], [0]]),
        ("hidden_layers", [[8], [16]]),
        ("learning_rate", "0.1"),
        ("max_epochs", True),
        ("batch_size", 1),
    ],
)
def test_a_bad_value_is_named(clinic, name, value):
    with pytest.raises(SettingError, match=name):
        kc.SurvivalKernet(**QUICK | {name: value}).fit(*clinic)


@pytest.mark.parametrize(
    "settings",
    [
        {"fine_tune": True},
        {"sample_split": True},
        {"beta": 0},
        {"max_epochs": 5},
        {"hidden_layers": [8], "encoder": nn.Identity()},
        {"learning_rate": 0.1, "encoder": nn.Identity()},
        {"sigma_rank": 1, "eta": 1, "method": "cold"},
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(clinic, settings):
    with pytest.raises(SettingError, match=f"{next(iter(settings))} has no effect"):
        kc.SurvivalKernet(**settings).fit(*clinic)


def test_numpy_values_are_settings_like_any_other(clinic):
    plain = {"beta": [0.25, 0.5], "hidden_layers": [8], "max_neighbours": 9, "time_steps": 12}
    numpy = {name: np.array(value)[()] for name, value in plain.items()}
    first, second = (kc.SurvivalKernet(**QUICK | s).fit(*clinic) for s in (plain, numpy))
    np.testing.assert_array_equal(first.predict(clinic[0]), second.predict(clinic[0]))


@pytest.mark.parametrize(("n_events", "sample_split"), [(1, False), (2, True)])
def test_too_few_events_to_set_rows_aside(clinic, n_events, sample_split):
    X, y = clinic
    rare = kc.Outcome(y.time, np.arange(len(y)) < n_events)
    with pytest.raises(TrainingError, match=f"{n_events + 1} of them with the event"):
        kc.SurvivalKernet(sample_split=sample_split, **QUICK).fit(X, rare)


def test_too_many_time_steps_to_train_on():
    time = np.arange(15_000.0)
    with pytest.raises(SettingError, match="round the times"):
        kc.SurvivalKernet(time_steps="all", **QUICK).fit(
            pd.DataFrame({"x": time}), kc.Outcome(time, time >= 0)
        )
