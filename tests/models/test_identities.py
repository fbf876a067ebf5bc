"""What the paper says a kernet reduces to in special cases."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lifelines import KaplanMeierFitter
from scipy.spatial.distance import cdist

import kernet_core as kc
from kernet_core.models.kernet import net as net_module
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS
from kernet_core.models.kernet.published.fine_tuning import TunableSummaries

QUICK = {"method": "cold", "max_epochs": 3, "hidden_layers": [16], "random_state": 0}


def lifelines_curve(y, times):
    return KaplanMeierFitter().fit(y.time, y.event).predict(times).to_numpy()


@pytest.fixture(scope="module")
def model(clinic):
    return kc.SurvivalKernet(time_steps="all", **QUICK).fit(*clinic)


def test_one_cluster_gives_kaplan_meier(clinic):
    X, y = clinic
    model = kc.SurvivalKernet(tau=7, beta=1, time_steps="all", **QUICK).fit(X, y)
    assert model.n_clusters_ == 1
    times = np.unique(y.time[y.event])
    expected = np.tile(lifelines_curve(y, times), (len(X), 1))
    np.testing.assert_allclose(model.predict_survival(X).at(times), expected, atol=1e-10)


def test_each_cluster_keeps_the_kaplan_meier_counts_of_its_members(clinic, model):
    X, y = clinic
    labels, counts, times = model.predict_cluster(X), model.counts_.outcomes, model.grid_.ends
    for cluster in range(model.n_clusters_):
        time, event = y.time[labels == cluster, None], y.event[labels == cluster, None]
        assert model.counts_.sizes[cluster] == len(time) > 0
        np.testing.assert_array_equal(counts.at_risk[cluster], (time >= times).sum(axis=0))
        np.testing.assert_array_equal(counts.events[cluster], ((time == times) & event).sum(axis=0))


def test_no_neighbour_gives_the_population_curve_and_a_flag(clinic):
    X, y = clinic
    model = kc.SurvivalKernet(tau=1e-4, time_steps="all", **QUICK).fit(X, y)
    stranger = X.iloc[[0]].assign(age=150.0)
    times = np.unique(y.time[y.event])
    forecast = model.predict_survival(stranger).at(times)[0]
    np.testing.assert_allclose(forecast, lifelines_curve(y, times), atol=1e-10)
    assert "no neighbour" in kc.explain(model, stranger).support
    assert "no neighbour" not in kc.explain(model, X.iloc[[0]]).support


def test_epsilon_zero_is_the_conditional_kaplan_meier_estimator(clinic):
    X, y = clinic
    model = kc.SurvivalKernet(beta=0, max_neighbours=len(X), time_steps="all", **QUICK).fit(X, y)
    assert model.n_clusters_ == len(X.drop_duplicates())
    new = X.head(20).assign(age=lambda rows: rows["age"] + 0.5)
    kernel = np.exp(-cdist(model.embed(new), model.embed(X), "sqeuclidean"))
    kernel[kernel < 0.01] = 0
    times = np.unique(y.time[y.event])
    events, at_risk = (y.time[:, None] == times) & y.event[:, None], y.time[:, None] >= times
    prior = PSEUDO_RECORDS * events.sum(axis=0) / at_risk.sum(axis=0)
    hazard = (kernel @ events + prior) / (kernel @ at_risk + PSEUDO_RECORDS)
    expected = np.cumprod(1 - hazard, axis=1)
    np.testing.assert_allclose(model.predict_survival(new).at(times), expected, atol=1e-9)


@pytest.mark.parametrize("max_exact", [0, 10**6])
def test_fine_tuning_starts_at_the_counts(clinic, model, monkeypatch, max_exact):
    monkeypatch.setattr(net_module, "MAX_EXACT_EXEMPLARS", max_exact)
    counts, points = model.counts_.outcomes, model.embed(clinic[0])
    tunable = TunableSummaries(model.net_, counts)
    start = tunable.summaries()
    np.testing.assert_allclose(start.events, counts.events, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(start.at_risk, counts.at_risk, rtol=1e-6, atol=1e-8)
    hazard = tunable(points)
    curves = model.clusters_.curves(hazard.detach().double().numpy()[None])
    np.testing.assert_allclose(
        curves.survival, model.clusters_.forecast(points).survival, atol=1e-5
    )
    assert torch.autograd.grad(hazard.sum(), tunable.own)[0].any()


def test_approximate_search_gives_the_exact_forecasts(clinic, monkeypatch):
    X, y = clinic
    model = kc.SurvivalKernet(beta=0, **QUICK).fit(X, y)
    exact = model.predict_survival(X).survival
    monkeypatch.setattr(net_module, "MAX_EXACT_EXEMPLARS", 0)
    model.clusters_ = replace(model.clusters_, net=replace(model.net_))
    np.testing.assert_allclose(model.predict_survival(X).survival, exact, atol=1e-3)
    assert "_index" in vars(model.net_)


def test_counts_of_disjoint_rows_add_up(clinic, model):
    X, y = clinic
    total = model.count(X[:400], y[:400]) + model.count(X[400:], y[400:])
    np.testing.assert_array_equal(total.sizes, model.counts_.sizes)
    np.testing.assert_array_equal(total.profiles, model.counts_.profiles)
    np.testing.assert_array_equal(total.outcomes.events, model.counts_.outcomes.events)
    np.testing.assert_array_equal(total.outcomes.at_risk, model.counts_.outcomes.at_risk)
