import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from sklearn.base import clone

import kernet_core as kc
from kernet_core.errors import TrainingError
from kernet_core.models.baselines import Cox, NoFeatures, XGBoostCox
from kernet_core.survival.metrics.brier import integrated_brier

KINDS = [NoFeatures, Cox, XGBoostCox]


def cohort(n, width, log_hazard=lambda X: X[0] - X[1] / 2, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, width)))
    lifetime, leaves = rng.exponential(np.exp(-log_hazard(X))), rng.uniform(0, 4, n)
    return X, kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)


@pytest.mark.parametrize("kind", KINDS)
def test_curves_are_valid_and_the_same_alone_as_in_a_batch(kind, clinic):
    X, y = clinic
    model = kind(random_state=0).fit(X, y)
    curves = model.predict_survival(X)
    assert (curves.times[0], curves.follow_up) == (0, y.time.max())
    assert (np.diff(curves.times) > 0).all() and len(curves.times) < 140
    assert (np.diff(curves.survival) <= 0).all()
    assert 0 <= curves.survival.min() < curves.survival.max() <= 1
    assert model.predict_survival(X.iloc[[7]]).survival[0] == pytest.approx(curves.survival[7])
    assert len(model.predict_survival(X.iloc[:0])) == 0


def test_no_features_is_kaplan_meier_and_scores_one_half(clinic):
    X, y = clinic
    model = NoFeatures().fit(X, y)
    curves, expected = model.predict_survival(X.iloc[:1]), kc.kaplan_meier(y)
    assert curves.survival[0] == pytest.approx(expected.at(curves.times))
    # In the far tail, one step of the curve is itself larger than this.
    busy = expected.time[expected.at_risk > 50]
    assert curves.at(busy)[0] == pytest.approx(expected.at(busy), abs=0.01)
    assert model.score(X, y) == 0.5


def test_thinned_knots_keep_a_spike_on_its_day():
    time = np.r_[np.arange(1, 701), np.full(300, 365)]
    X, y = np.arange(1000.0)[:, None], kc.Outcome(time, np.ones(1000))
    found = NoFeatures().fit(X, y).predict_survival(X[:1]).at([364, 365])[0]
    assert found == pytest.approx(kc.kaplan_meier(y).at([364, 365]))


def test_cox_is_close_to_plain_lifelines():
    X, y = cohort(1500, 4)
    plain = CoxPHFitter().fit(X.assign(time=y.time, event=y.event), "time", "event")
    times = [0.2, 0.7, 2.0]
    expected = plain.predict_survival_function(X, times).to_numpy().T
    assert Cox(splines=False).fit(X, y).predict_survival(X).at(times) == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.filterwarnings("error::lifelines.exceptions.ConvergenceWarning")
def test_cox_is_unmoved_by_collinear_columns():
    X, y = cohort(600, 3)
    tangled = X.assign(copy=X[0], total=X[0] + X[1], level=np.where(X[2] > 0, "a", "b"))
    tangled["flag"] = tangled["level"] == "a"
    assert Cox().fit(tangled, y).score(tangled, y) == pytest.approx(
        Cox().fit(X, y).score(X, y), abs=0.005
    )


@pytest.mark.filterwarnings("error::lifelines.exceptions.ConvergenceWarning")
def test_cox_converges_on_a_strong_rare_effect():
    X, y = cohort(4000, 3, lambda X: 6 * (X[0] > 2.2) + X[1] - 4)
    X["rare"] = np.where(X.pop(0) > 2.2, "yes", "no")
    model = Cox().fit(X, y)
    coefficients = dict(zip(model.encoding_.input_names, model.coef_, strict=True))
    assert coefficients == pytest.approx({"1": 1, "2": 0, "rare = yes": 6}, rel=0.15, abs=0.1)


@pytest.mark.parametrize("kind", [Cox, XGBoostCox])
def test_with_more_columns_than_rows_it_still_beats_no_features(kind):
    (X, y), (X_new, y_new) = cohort(300, 400), cohort(1000, 400, seed=1)
    ours, nothing = (
        integrated_brier(each(random_state=0).fit(X, y).predict_survival(X_new), y_new)
        for each in (kind, NoFeatures)
    )
    assert ours < nothing


def test_xgboost_finds_an_interaction_that_cox_misses():
    (X, y), new = (cohort(2000, 3, lambda X: X[0] * X[1], seed) for seed in (0, 1))
    assert XGBoostCox(random_state=0).fit(X, y).score(*new) > Cox().fit(X, y).score(*new) + 0.1


@pytest.mark.parametrize("kind", [Cox, XGBoostCox])
def test_coarse_times_with_events_at_zero_keep_the_cohorts_level(kind):
    X, y = cohort(3000, 3)
    y = kc.Outcome(np.floor(y.time), y.event)
    curves = kind(random_state=0).fit(X, y).predict_survival(X)
    assert curves.at([0]).mean() == pytest.approx(kc.kaplan_meier(y).at(0), abs=0.02)


def test_a_wild_value_gives_a_finite_curve():
    X, y = cohort(300, 2)
    curves = Cox().fit(X, y).predict_survival(np.array([[1e30, 0], [-1e30, 0]]))
    assert curves.at([1])[:, 0] == pytest.approx([0, 1])


def test_the_seed_alone_decides_the_trees_even_in_threads(clinic):
    X, y = clinic
    models = [clone(XGBoostCox(random_state=seed)) for seed in (0, 0, 0, 1)]
    with ThreadPoolExecutor(4) as pool:
        risks = list(pool.map(lambda model: model.fit(X, y).predict(X).tolist(), models))
    assert risks[0] == risks[1] == risks[2] != risks[3]


def test_xgboost_says_when_events_are_too_few():
    X, y = cohort(50, 2)
    with pytest.raises(TrainingError, match="at least 5 people"):
        XGBoostCox().fit(X, kc.Outcome(y.time, np.arange(50) < 3))


def test_splines_find_a_bend_that_a_straight_line_misses_and_cost_little_without_one():
    for log_hazard, gain in ((lambda X: X[0] ** 2 - 1, 0.15), (lambda X: X[0], -0.003)):
        training, new = (cohort(1000, 4, log_hazard, seed) for seed in (0, 1))
        bent, straight = (Cox(splines=each).fit(*training).score(*new) for each in (True, False))
        assert bent > straight + gain


def test_the_elastic_net_finds_a_few_true_features_among_many_and_little_in_noise():
    X, y = cohort(300, 600)
    assert set(np.argsort(-np.abs(Cox(random_state=0).fit(X, y).coef_))[:2]) == {0, 1}
    assert np.abs(Cox(random_state=0).fit(X.iloc[:, 2:], y).coef_).max() < 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_late_entry_does_not_make_survival_look_better(kind):
    X, y = cohort(5000, 2)
    entry = np.random.default_rng(1).uniform(-0.6, 1, 5000).clip(0)
    seen = entry < y.time
    late = kc.Outcome(y.time[seen], y.event[seen], entry[seen])
    truth = np.mean(1 - np.exp(-np.exp(X[0] - X[1] / 2)))
    found = kind(random_state=0).fit(X[seen], late).predict_survival(X).risk([1]).mean()
    assert found == pytest.approx(truth, abs=0.025)
    assert kc.kaplan_meier(y[seen]).risk(1) < truth - 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_causes_sum_to_one_and_keep_the_cohorts_risks_even_if_one_is_rare(kind):
    X, y = cohort(2000, 3)
    status = np.where(y.event, 1 + (X[2] > 0.5), 0)
    status[np.flatnonzero(y.event)[:2]] = 3
    y = kc.Outcome.from_status(y.time, status, 1, [2, 3])
    curves = kind(random_state=0).fit(X, y).predict_survival(X)
    assert curves.survival + curves.incidence.sum(axis=0) == pytest.approx(1)
    for cause in (1, 2, 3):
        expected = kc.cumulative_incidence(y).risk(1, cause)
        assert curves.risk([1], cause).mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("kind", KINDS)
def test_a_count_gives_what_its_copies_give(kind):
    X, y = cohort(200, 2)
    count = np.arange(200) % 3
    rows = np.arange(200).repeat(count)
    counted = kind(random_state=0).fit(X, kc.Outcome(y.time, y.event, count=count))
    assert counted.predict(X) == pytest.approx(
        kind(random_state=0).fit(X.iloc[rows], y[rows]).predict(X)
    )


def test_xgboost_that_cannot_load_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(TrainingError, match="libomp"):
        XGBoostCox().fit(*cohort(100, 2))
