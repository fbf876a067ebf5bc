"""What every estimator promises."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sksurv.util import Surv

import kernet_core as kc
from kernet_core.errors import FeatureError, OutcomeError

TINY = {"hidden_layers": (8,), "max_epochs": 4, "learning_rate": 0.02, "time_steps": 12}
ESTIMATORS = {
    "default": kc.SurvivalKernet(random_state=0),
    "gp": kc.GaussianProcessSurvival(random_state=0),
} | {
    method + "-split" * split + "-tuned" * tuned: kc.SurvivalKernet(
        method=method, sample_split=split, fine_tune=tuned, random_state=0, **TINY
    )
    for method, split, tuned in [
        ("tuna", True, True),
        ("cold", False, False),
        ("cold", True, False),
        ("cold", False, True),
    ]
}


@pytest.fixture(scope="module")
def X(clinic):
    return clinic[0][:240]


@pytest.fixture(scope="module")
def y(clinic):
    return clinic[1][:240]


@pytest.fixture(scope="module", params=ESTIMATORS)
def estimator(request):
    return ESTIMATORS[request.param]


@pytest.fixture(scope="module")
def model(estimator, X, y):
    return clone(estimator).fit(X, y)


def assert_same_forecasts(first, second, X):
    ours, theirs = first.predict_survival(X), second.predict_survival(X)
    np.testing.assert_array_equal(ours.times, theirs.times)
    np.testing.assert_array_equal(ours.survival, theirs.survival)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


def assert_valid_forecasts(model, X):
    curves = model.predict_survival(X)
    survival = curves.at(np.linspace(0, curves.follow_up, 200))
    assert survival.shape == (len(X), 200)
    assert ((survival >= 0) & (survival <= 1)).all()
    assert (np.diff(survival) <= 1e-12).all()
    assert np.isfinite(model.predict(X)).all()


def test_a_clone_has_the_parameters_and_nothing_learned(estimator, model, X):
    fresh = clone(model)
    assert fresh.get_params() == model.get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        fresh.predict(X)


def test_curves_are_monotone_chances_that_end_with_the_follow_up(model, X, y):
    assert_valid_forecasts(model, X)
    curves = model.predict_survival(X)
    assert curves.follow_up <= y.time.max()
    assert np.isnan(curves.at([y.time.max() + 1])).all()


def test_pickling(model, X):
    assert_same_forecasts(pickle.loads(pickle.dumps(model)), model, X)


def test_saving_and_loading(model, X, tmp_path):
    kc.save(model, tmp_path / "model.kernet")
    loaded = kc.load(io.BytesIO((tmp_path / "model.kernet").read_bytes()))
    assert loaded.get_params() == model.get_params()
    assert_same_forecasts(loaded, model, X)


def test_a_structured_outcome_gives_the_same_model(model, X, y):
    structured = Surv.from_arrays(y.event, y.time)
    assert_same_forecasts(clone(model).fit(X, structured), model, X)
    assert model.score(X, structured) == model.score(X, y)


def test_cross_validation_and_grid_search(estimator, X, y):
    scores = cross_val_score(estimator, X, y, cv=2, error_score="raise")
    search = GridSearchCV(estimator, {"random_state": [0]}, cv=2, error_score="raise", refit=False)
    search.fit(X, Surv.from_arrays(y.event, y.time))
    assert search.best_score_ == pytest.approx(scores.mean())


def test_columns_are_found_by_name(model, X):
    shuffled = X[X.columns[::-1]].assign(extra="ignored")
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(X))
    with pytest.raises(FeatureError, match="'age'"):
        model.predict(X.drop(columns="age"))


def test_every_offered_column_is_listed_even_if_unusable(estimator, X, y):
    padded = X.assign(constant=1)[["constant", *X.columns]]
    model = clone(estimator).fit(padded, y)
    assert list(model.feature_names_in_) == list(padded.columns)
    assert model.n_features_in_ == 5
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_array_equal(model.predict(padded.to_numpy()), model.predict(X))


@pytest.mark.parametrize("width", [3, 5])
def test_an_array_of_the_wrong_width_is_refused(model, width):
    with pytest.raises(ValueError, match=f"X has {width} features.*expecting 4"):
        model.predict(np.ones((2, width)))


def test_columns_without_names_are_matched_by_position(estimator, X, y):
    array = X[["age", "marker"]].to_numpy()
    model = clone(estimator).fit(array, y)
    assert not hasattr(model, "feature_names_in_")
    assert model.n_features_in_ == 2
    assert_valid_forecasts(model, array)
    with pytest.raises(ValueError, match="X has 4 features"):
        model.predict(np.c_[array, array])


def test_a_count_gives_what_copies_give(estimator, X, y):
    count = 1 + np.arange(60) % 3
    rows = np.arange(60).repeat(count)
    counted = clone(estimator).fit(X[:60], kc.Outcome(y.time[:60], y.event[:60], count=count))
    assert_same_forecasts(counted, clone(estimator).fit(X.iloc[rows], y[rows]), X)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "default"])
def test_other_methods_refuse_what_they_cannot_take_by_name(name, X, y):
    shapes = {
        "late entry": kc.Outcome(y.time, y.event, entry=y.time / 2),
        "competing events": kc.Outcome.from_status(y.time, np.arange(len(y)) % 3, competing=2),
    }
    for shape, outcome in shapes.items():
        with pytest.raises(OutcomeError, match=f"cannot take {shape}. Use the default"):
            clone(ESTIMATORS[name]).fit(X, outcome)


def test_unseen_levels_blanks_and_wild_values(model, X):
    assert_valid_forecasts(model, X.assign(stage="IV"))
    assert_valid_forecasts(model, X.assign(age=np.nan, stage=None, marker=np.nan, sex=None))
    assert_valid_forecasts(model, X.assign(age=1e12))


def test_no_rows_give_no_forecasts(model, X):
    assert model.predict(X[:0]).shape == (0,)


def test_a_row_has_the_same_forecast_alone_as_in_a_batch(model, X):
    together = model.predict_survival(X).survival
    for row in (0, 101, len(X) - 1):
        alone = model.predict_survival(X.iloc[[row]]).survival[0]
        np.testing.assert_allclose(alone, together[row], atol=1e-9)


def test_the_same_seed_gives_the_same_model_in_concurrent_threads(model, X, y):
    global_state = torch.get_rng_state()
    seeds = [0, 1, 0]
    with ThreadPoolExecutor(len(seeds)) as pool:
        fits = list(pool.map(lambda s: clone(model).set_params(random_state=s).fit(X, y), seeds))
    assert_same_forecasts(fits[0], model, X)
    assert_same_forecasts(fits[2], model, X)
    assert torch.equal(torch.get_rng_state(), global_state)


def test_progress_rises_to_one_and_cancelling_leaves_the_model_as_it_was(model, X, y):
    reports = []
    refitted = clone(model).fit(X, y, progress=reports.append)
    fractions = [report.fraction for report in reports]
    assert fractions[0] >= 0
    assert fractions[-1] == 1
    assert (np.diff(fractions) >= -1e-12).all()
    with pytest.raises(kc.Cancelled):
        refitted.fit(X[:100], y[:100], progress=lambda report: report.fraction > 0.2)
    assert_same_forecasts(refitted, model, X)


AWKWARD = {
    "30 rows": lambda X, y: (X[:30], y[:30]),
    "3 events": lambda X, y: (X, kc.Outcome(y.time, np.arange(len(y)) < 3)),
    "all events": lambda X, y: (X, kc.Outcome(y.time, np.ones(len(y)))),
    "time 0": lambda X, y: (X, kc.Outcome(y.time * (np.arange(len(y)) % 4 > 0), y.event)),
    "one time": lambda X, y: (X, kc.Outcome(np.full(len(y), 7), y.event)),
    "one feature": lambda X, y: (X[["age"]], y),
    "one flag": lambda X, y: (X[["sex"]], y),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_cohorts(estimator, X, y, case):
    X, y = AWKWARD[case](X[:120], y[:120])
    assert_valid_forecasts(clone(estimator).fit(X, y), X)
