from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import kernet_core as kc
from kernet_core.data.examples.simulate import no_signal, planted_groups, subscribers
from kernet_core.models.baselines import Cox
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS
from kernet_core.models.kernet.default.recipe import learning_sample
from kernet_core.survival.metrics.brier import integrated_brier
from kernet_core.survival.metrics.calibration import d_calibration
from kernet_core.survival.metrics.concordance import concordance


def fit(X, y, seed=0, **options):
    return kc.SurvivalKernet(random_state=seed).fit(X, y, **options)


def normal(n_rows, n_columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def outcome(log_hazard, event_share=0.7):
    rng = np.random.default_rng(1)
    lifetime = rng.exponential(np.exp(-np.asarray(log_hazard)))
    watched = rng.uniform(0.2, 1, len(lifetime))
    watched *= np.quantile(lifetime / watched, event_share) * (1 + 1e-9)
    return kc.Outcome(np.minimum(lifetime, watched), lifetime <= watched)


def test_the_forecast_is_the_kernel_weighted_counts_of_real_rows(clinic, kernet):
    X, y = clinic
    labels, last = kernet.predict_cluster(X), kernet.grid_.spans(y).last
    steps = np.arange(len(kernet.grid_))
    at_risk, events = last[:, None] >= steps, (last[:, None] == steps) & y.event[:, None]
    points = kernet.embed(X.iloc[:50])
    shifts = kernet.clusters_.shifts(points)
    gaps = (points + shifts)[:, None] - kernet.net_.exemplars[labels]
    squared = np.square(gaps).sum(axis=2) - np.square(shifts).sum(axis=1)[:, None]
    weights = np.exp(-squared.clip(0)) * (squared <= kernet.net_.tau**2)
    prior = PSEUDO_RECORDS * events.sum(axis=0) / at_risk.sum(axis=0)
    hazard = (weights @ events + prior) / (weights @ at_risk + PSEUDO_RECORDS)
    forecast = kernet.predict_survival(X.iloc[:50]).at(kernet.grid_.ends)
    np.testing.assert_allclose(forecast, np.cumprod(1 - hazard, axis=1))


@pytest.mark.parametrize(("n", "event_share"), [(150, 0.95), (150, 0.5), (1000, 0.05)])
def test_small_cohorts_keep_up_with_cox_where_cox_is_true(n, event_share):
    X = normal(n + 2000, 6)
    y = outcome(0.8 * X.x0 - 0.5 * X.x1 + 0.6 * (X.x2 > 0), event_share)
    X["x2"] = X.x2 > 0
    ours, cox = (
        model.fit(X[:n], y[:n]).predict_survival(X[n:])
        for model in (kc.SurvivalKernet(random_state=0), Cox(splines=False))
    )
    assert concordance(ours, y[n:]) > concordance(cox, y[n:]) - 0.02
    assert integrated_brier(ours, y[n:]) < 1.05 * integrated_brier(cox, y[n:])


def test_it_learns_an_interaction_without_main_effects():
    X = normal(3000, 6)
    y = outcome(X.x0 * X.x1)
    assert fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.66


def test_a_large_cohort_comes_close_to_its_true_curves():
    n, simulated = 30_000, subscribers(34_000, seed=2)
    X, y = simulated.features, simulated.outcome
    ours, truth = fit(X[:n], y[:n]).predict_survival(X[n:]), simulated.true_curves(slice(n, None))
    assert concordance(ours, y[n:]) > concordance(truth, y[n:]) - 0.01
    assert integrated_brier(ours, y[n:]) < 1.02 * integrated_brier(truth, y[n:])
    assert d_calibration(ours, y[n:]).p_value > 0.01
    drops = [-np.diff(curves.at([29, 30])).mean() for curves in (ours, truth)]
    assert drops[0] == pytest.approx(drops[1], rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_useless_features_leave_forecasts_alike(seed):
    noise = no_signal(1500, seed)
    X, y = noise.features, noise.outcome
    forecasts = fit(X[:1000], y[:1000]).predict_survival(X[1000:]).at([np.median(y.time)])
    assert forecasts.std() < 0.02


def test_one_modest_effect_is_not_mistaken_for_noise():
    X = normal(1000, 10).assign(treated=np.arange(1000) % 2)
    model = fit(X, y := outcome(np.log(0.6) * X.treated))
    untreated, treated = (
        model.predict_survival(X.assign(treated=arm)).at([np.median(y.time)]).mean()
        for arm in (0, 1)
    )
    assert treated - untreated > 0.1


@pytest.mark.parametrize("shared_curve", [False, True])
def test_planted_groups_are_recovered_on_new_rows(shared_curve):
    planted = planted_groups(7000, seed=7, shared_curve=shared_curve)
    X, y = planted.features, planted.outcome
    first, second = (
        kc.superclusters(fit(X[:6000], y[:6000], seed), 4).assign(X[6000:]) for seed in (0, 1)
    )
    assert adjusted_rand_score(planted.groups[6000:], first) > 0.95
    assert adjusted_rand_score(first, second) > 0.95


def test_two_flags_with_one_effect_stay_apart():
    X = normal(3000, 6)
    X[["x0", "x1"]] = X[["x0", "x1"]] > 0
    groups = kc.superclusters(fit(X, outcome(1.0 * X.x0 + 1.0 * X.x1)), 4).assign(X)
    assert adjusted_rand_score(2 * X.x0 + X.x1, groups) > 0.95


AWKWARD = {
    "2 rows": lambda: (normal(2, 1), 1.0),
    "30 rows": lambda: (normal(30, 5), 0.7),
    "3 events": lambda: (normal(201, 5), 0.01),
    "all events": lambda: (normal(200, 5), 1.0),
    "one feature": lambda: (normal(200, 1), 0.7),
    "1,000 features": lambda: (normal(300, 1000), 0.7),
    "98 rows by 200 columns": lambda: (normal(98, 200), 0.7),
    "5,000 levels": lambda: (normal(25_000, 1).assign(c=[f"c{i}" for i in range(5000)] * 5), 0.7),
    "12 distinct rows": lambda: (normal(12, 4).iloc[np.arange(1200) % 12], 0.7),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cohorts_give_valid_curves(name):
    X, event_share = AWKWARD[name]()
    model = fit(X, outcome(X.x0, event_share))
    survival = model.predict_survival(X).survival
    assert ((survival >= 0) & (survival <= 1)).all()
    assert (np.diff(survival) <= 0).all()
    assert model.counts_.sizes.sum() == len(X)
    assert model.counts_.sizes.min() > 0


@pytest.mark.filterwarnings("error")
def test_all_rows_may_be_one_persons():
    X = normal(60, 2)
    assert fit(X, outcome(X.x0), groups=np.zeros(60)).n_clusters_ > 0


def test_a_seed_gives_one_model_even_among_threads(clinic, kernet):
    def forecast(seed):
        return fit(*clinic, seed).predict_survival(clinic[0]).survival

    with ThreadPoolExecutor(3) as pool:
        first, other, again = pool.map(forecast, (0, 1, 0))
    np.testing.assert_array_equal(first, kernet.predict_survival(clinic[0]).survival)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_kernel_is_centred_so_that_the_neighbours_surround_the_record(clinic, kernet):
    points, clusters = kernet.embed(clinic[0]), kernet.clusters_

    def imbalance(centres):
        squared = np.square(centres[:, None] - clusters.net.exemplars).sum(axis=2)
        weights = np.exp(-squared) * clusters.sizes
        means = weights @ clusters.net.exemplars[:, 0] / weights.sum(axis=1)
        return np.abs(means - points[:, 0]).mean()

    assert imbalance(points + clusters.shifts(points)) < 0.7 * imbalance(points)


@pytest.mark.parametrize("repeats", [1, 6])
def test_clusters_are_centres_of_at_least_five_people(repeats):
    X = normal(300, 3)
    y = outcome(1.5 * X.x0 + X.x1)
    person = np.arange(300).repeat(repeats)
    X = X.iloc[person] + np.random.default_rng(0).normal(0, 0.02, (len(person), 3))
    model = fit(X, y[person], groups=person)
    people = pd.Series(person).groupby(model.predict_cluster(X)).nunique()
    np.testing.assert_array_equal(model.counts_.people, people)
    assert model.n_clusters_ > 10
    assert people.min() >= 5
    assert cdist(model.net_.exemplars, model.embed(X)).min() > 1e-6


def test_a_rare_flag_that_is_decisive_keeps_its_effect():
    X = normal(2500, 8).assign(rare=np.arange(2500) < 15)
    y = outcome(0.7 * X.x0 + X.x1 * X.x2)
    model = fit(X, kc.Outcome(y.time * ~X["rare"], y.event | X["rare"]))
    new = normal(200, 8).assign(rare=True)
    assert model.predict_survival(new).risk([np.quantile(y.time, 0.05)]).mean() > 0.5


def test_a_few_true_features_are_found_among_many():
    X = normal(1400, 600)
    y = outcome(0.5 * X.iloc[:, 100:106].sum(axis=1))
    ours, net = (
        model.fit(X[:400], y[:400]).predict_survival(X[400:])
        for model in (kc.SurvivalKernet(random_state=0), Cox(random_state=0))
    )
    assert concordance(ours, y[400:]) > concordance(net, y[400:]) - 0.015
    assert integrated_brier(ours, y[400:]) < integrated_brier(net, y[400:])


def test_many_useless_features_leave_forecasts_alike():
    X, y = normal(700, 600), outcome(np.zeros(400))
    assert fit(X[:400], y).predict_survival(X[400:]).risk([np.median(y.time)]).std() < 0.04


def test_a_sample_of_a_large_cohort_keeps_its_rare_events():
    y = kc.Outcome(np.ones(10_000), np.arange(10_000) < 50)
    rows = learning_sample(y, 1000, np.random.default_rng(0))
    assert len(np.unique(rows)) == 1000
    assert y.event[rows].sum() == 50
