"""`GaussianProcessSurvival` as its users meet it: forecasts, bands, effects and refusals."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import CoxPHFitter

import kernet_core as kc
from benchmarks.gp import CROSSING, PROPORTIONAL, VARIANTS, cohorts, coverage, cross_validate
from kernet_core.errors import FeatureError, SettingError
from kernet_core.models.baselines import Cox
from kernet_core.survival.metrics.brier import integrated_brier

each_variant = pytest.mark.parametrize("variant", VARIANTS)


def gp(variant="PI partial", **settings):
    return kc.GaussianProcessSurvival(**VARIANTS[variant], **settings, random_state=0)


def assert_sound(model, X):
    band = model.predict_band(X)
    for curves in (band.lower, band.mean, band.upper):
        assert ((curves.survival >= 0) & (curves.survival <= 1)).all()
        assert (np.diff(curves.survival) <= 1e-12).all()
        assert np.isnan(curves.at([curves.follow_up * 1.01])).all()
    assert (band.lower.survival <= band.mean.survival).all()
    assert (band.mean.survival <= band.upper.survival).all()
    assert np.isfinite(model.effects()[["time", "effect", "lower", "upper"]]).all(axis=None)


@pytest.fixture(scope="module")
def model(clinic):
    return gp().fit(*clinic)


@each_variant
def test_crossing_hazards_give_crossing_curves_and_beat_cox(variant):
    rng = np.random.default_rng(0)
    training, (X, y) = CROSSING.sample(600, rng), CROSSING.sample(2000, rng)
    model, cox = gp(variant).fit(*training), Cox(splines=False).fit(*training)
    arms = pd.DataFrame({"arm": [0, 1], "first": 0.0, "second": 0.0, "noise": 0.0})
    untreated, treated = model.predict_survival(arms).at([0.4, 2])
    assert treated[0] < untreated[0] and treated[1] > untreated[1]
    arm = model.effects().query("feature == 'arm'")
    assert arm["lower"].iloc[0] > 0 > arm["upper"].iloc[-1]
    ours, theirs = (integrated_brier(each.predict_survival(X), y) for each in (model, cox))
    assert ours < theirs


@each_variant
def test_bands_cover_the_truth(variant):
    shares = coverage(gp(variant), CROSSING, 200, repeats=6).mean()
    assert shares["curves"] > 0.88 and shares["effects"] > 0.88


@each_variant
def test_concordance_on_the_veterans_is_near_cox_or_better(variant):
    veterans = cohorts()["veterans"]
    assert (
        cross_validate(gp(variant), *veterans).mean()
        > cross_validate(Cox(splines=False), *veterans).mean() - 2
    )


def test_constant_effects_and_their_bands_agree_with_lifelines():
    X, y = PROPORTIONAL.sample(3000, np.random.default_rng(0))
    scores = (X - X.mean()) / X.std(ddof=0)
    cox = CoxPHFitter().fit(scores.assign(time=y.time, event=y.event), "time", "event")
    effects = gp().fit(X, y).effects().eval("error = (upper - lower) / 3.92")
    by_feature = effects.groupby("feature", sort=False)
    np.testing.assert_allclose(by_feature["effect"].mean(), cox.params_, atol=0.04)
    np.testing.assert_allclose(by_feature["error"].min(), cox.standard_errors_, rtol=0.3)


def test_without_effects_the_band_is_kaplan_meiers():
    rng = np.random.default_rng(0)
    y = kc.Outcome(np.ceil(rng.exponential(10, 400)), rng.random(400) < 0.7)
    X = pd.DataFrame({"noise": rng.normal(size=400)})
    band, table = gp().fit(X, y).predict_band(X.mean().to_frame().T), kc.kaplan_meier(y).table
    table = table[table["time"].between(1, 15)]
    for curves, column in ((band.lower, "lower"), (band.mean, "survival"), (band.upper, "upper")):
        np.testing.assert_allclose(curves.at(table["time"])[0], table[column], atol=0.015)


@pytest.mark.parametrize(
    ("variant", "record"),
    [
        ("PI full", np.ceil),
        ("PI partial", np.ceil),
        ("PI partial", np.floor),
        ("PI partial", lambda t: np.where((t > 0.7) & (t < 1.5), 0.7, t)),
    ],
    ids=["whole years, full", "whole years", "many at zero", "a spike"],
)
def test_heavily_tied_times_keep_the_average_curve_on_kaplan_meier(variant, record):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=800)})
    y = kc.Outcome(record(rng.exponential(2 * np.exp(X["x"] / 2))), np.ones(800))
    times = np.unique(y.time)
    average = gp(variant).fit(X, y).predict_survival(X).at(times).mean(axis=0)
    np.testing.assert_allclose(average, kc.kaplan_meier(y).at(times), atol=0.02)


def test_only_the_square_link_makes_the_safest_rows_look_risky():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400)})
    lifetime, leaves = rng.exponential(np.exp(-1.5 * X["x"])), rng.uniform(0, 3, 400)
    y = kc.Outcome(np.minimum(lifetime, leaves), lifetime <= leaves)
    rising = pd.DataFrame({"x": [-3.0, -1.5, 0.0, 1.5]})
    assert (np.diff(gp().fit(X, y).predict(rising)) > 0).all()
    safest, safe, average, risky = gp(link="square").fit(X, y).predict(rising)
    assert safest > safe < average < risky


def test_effects_name_their_contrasts(model, clinic):
    X, y = clinic
    effects = model.effects()
    assert list(effects) == ["feature", "input", "time", "effect", "lower", "upper"]
    means = effects.groupby("input")["effect"].mean()
    assert means[f"age: per SD ({X['age'].std(ddof=0):.4g})"] == pytest.approx(10 / 15, abs=0.15)
    assert f"marker: (blank) vs {X['marker'].median():.4g}" in means
    truth, commonest = {"I": -1, "II": 0, "III": 1}, X["stage"].mode()[0]
    for level in truth.keys() - {commonest}:
        contrast = truth[level] - truth[commonest]
        assert means[f"stage: {level} vs {commonest}"] == pytest.approx(contrast, abs=0.25)
    assert (y.time >= effects["time"].max()).sum() >= 10


def test_a_conditional_band_counts_from_the_time_survived(model, clinic):
    X, ahead = clinic[0].iloc[:20], [0, 10, 100, 400]
    band, curves = model.predict_band(X, elapsed=200), model.predict_survival(X)
    np.testing.assert_allclose(band.mean.at(ahead), curves.given(200).at(ahead))
    assert band.upper.follow_up == curves.follow_up - 200
    # Doubt about the time already survived is gone, so the band opens from nothing.
    width, whole = band.upper.at(ahead) - band.lower.at(ahead), model.predict_band(X)
    assert (width[:, 0] == 0).all() and (width[:, 1:] > 0).all()
    assert width[:, 1].mean() < (whole.upper.at([210]) - whole.lower.at([210])).mean() / 2
    assert np.isnan(model.predict_band(X, elapsed=curves.follow_up + 1).lower.at(ahead)).all()


@pytest.mark.parametrize("elapsed", [-1, np.nan, [1, 2], "soon"])
def test_a_bad_elapsed_time_is_refused(model, clinic, elapsed):
    with pytest.raises(SettingError, match="already survived"):
        model.predict_band(clinic[0].iloc[:2], elapsed=elapsed)


def test_a_band_is_the_same_alone_as_in_a_batch(model, clinic):
    X = clinic[0].iloc[:40]
    batch, alone = model.predict_band(X), model.predict_band(X.iloc[[33]])
    np.testing.assert_allclose(alone.lower.survival[0], batch.lower.survival[33], rtol=1e-12)
    np.testing.assert_allclose(batch.mean.survival, model.predict_survival(X).survival, rtol=1e-12)
    assert len(model.predict_band(X.iloc[:0]).upper) == 0


def test_wild_rows_get_sound_bands(model, clinic):
    X = clinic[0].iloc[:2].assign(age=[-1e12, 1e12])
    assert_sound(model, X)
    assert np.isfinite(model.predict_band(X, elapsed=800).mean.survival).all()


def test_a_saved_model_gives_the_same_bands_and_effects(model, clinic, tmp_path):
    kc.save(model, tmp_path / "model.kernet")
    loaded, X = kc.load(tmp_path / "model.kernet"), clinic[0].iloc[:5]
    ours, theirs = model.predict_band(X), loaded.predict_band(X)
    np.testing.assert_array_equal(ours.lower.survival, theirs.lower.survival)
    pd.testing.assert_frame_equal(model.effects(), loaded.effects())


@each_variant
def test_the_state_holds_no_training_row(variant):
    # With fewer rows than pseudo-inputs, every centre is a row.
    X, y = CROSSING.sample(30, np.random.default_rng(0))
    model = gp(variant).fit(X, y)
    state = model.get_state()
    stored = np.concatenate(
        [part.ravel() for part in (*state.pop("draws").values(), *state.values())]
    )
    encoded = model.encoding_.transform(X)
    assert not np.isin(np.r_[X, encoded, encoded - model.centre_][:, 1:], stored).any()


def test_fits_that_run_at_once_agree():
    X, y = CROSSING.sample(100, np.random.default_rng(0))
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: gp().fit(X, y).predict(X), range(3))
    np.testing.assert_array_equal(others, [first, first])


def awkward_cohorts():
    rng = np.random.default_rng(0)
    times, X = rng.exponential(size=98), pd.DataFrame(rng.normal(size=(98, 3)))
    distinct = X.iloc[np.arange(98) % 12]
    return {
        "three events": (X, kc.Outcome(times, np.arange(98) < 3)),
        "one feature, all events": (X[[0]], kc.Outcome(times, np.ones(98))),
        "events only at zero": (X, kc.Outcome(np.floor(times), times < 1)),
        "twelve distinct rows": (distinct, kc.Outcome(np.ceil(times), times < 2)),
        "a perfect predictor": (X, kc.Outcome(np.exp(X[0]), np.ones(98))),
    }


@each_variant
@pytest.mark.parametrize("name", awkward_cohorts())
def test_awkward_cohorts_fit(variant, name):
    X, y = awkward_cohorts()[name]
    assert_sound(gp(variant).fit(X, y), X.iloc[:5])


def test_more_inputs_than_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(98, 100)))
    model = gp().fit(X, kc.Outcome(rng.exponential(np.exp(-1.5 * X[7])), np.ones(98)))
    assert_sound(model, X.iloc[:5])
    assert model.effects().groupby("feature")["effect"].mean().idxmax() == "7"


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.floats(-1e6, 1e6, width=32), st.integers(0, 9), st.booleans()), max_size=20
    ),
    st.sampled_from(list(VARIANTS)),
    st.sampled_from(["exponential", "square"]),
)
def test_any_small_cohort_gets_sound_bands(rows, variant, link):
    x, time, event = zip((0.0, 3, True), (1.0, 5, False), *rows, strict=True)
    X = pd.DataFrame({"x": x})
    assert_sound(gp(variant, link=link).fit(X, kc.Outcome(time, event)), X)


@pytest.mark.parametrize(
    "setting",
    [
        {"approximation": "exact"},
        {"likelihood": None},
        {"link": ["square"]},
        {"n_pseudo_inputs": 0},
        {"n_pseudo_inputs": 2.5},
        {"n_random_features": True},
        {"n_random_features": 10**6},
    ],
)
def test_a_bad_setting_is_named(setting, clinic):
    with pytest.raises(SettingError, match=next(iter(setting))):
        kc.GaussianProcessSurvival(**setting).fit(*clinic)


def test_too_many_inputs_are_refused():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 160)))
    X["ward"] = [f"w{row % 50}" for row in range(300)]
    with pytest.raises(FeatureError, match=r"at most 200 .* 210 \('ward' alone makes 50\)"):
        gp().fit(X, kc.Outcome(np.arange(300), np.ones(300)))
