import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.models.kernet.grid import TimeGrid


def late_cohort(n, seed, latest_entry=12.0, origin=0.0):
    """Those who outlived their entry, and everyone's true hazard, which is constant."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(8 * n, 4))).add_prefix("x")
    rate = 0.1 * np.exp(0.7 * X.x0 - 0.4 * X.x1).to_numpy()
    lifetime, entry = rng.exponential(1 / rate), rng.uniform(0, latest_entry, len(X))
    watched = entry + rng.uniform(2, 30, len(X))
    seen = np.flatnonzero(lifetime > entry)[:n]
    y = kc.Outcome(
        origin + np.minimum(lifetime, watched)[seen],
        (lifetime <= watched)[seen],
        origin + entry[seen],
    )
    return X.iloc[seen], y, X[-3000:], rate[-3000:]


def forecast(X, y, new):
    return kc.SurvivalKernet(random_state=0).fit(X, y).predict_survival(new)


def test_the_mean_forecast_is_near_the_truth_where_ignoring_entry_is_far_off():
    X, y, new, rate = late_cohort(6000, seed=0, latest_entry=6)
    times = np.array([3, 6, 12])
    truth = (1 - np.exp(-rate[:, None] * times)).mean(axis=0)
    naive = forecast(X, kc.Outcome(y.time, y.event), new).risk(times).mean(axis=0)
    assert np.abs(naive - truth).max() > 0.17
    np.testing.assert_allclose(forecast(X, y, new).risk(times).mean(axis=0), truth, atol=0.025)


def test_an_event_in_a_first_risk_set_of_one_does_not_sink_every_forecast():
    X, y, new, _ = late_cohort(600, seed=1, origin=0.5)
    first = np.arange(len(y)) == 0
    early = kc.Outcome(np.where(first, 0.4, y.time), y.event | first, np.where(first, 0.3, y.entry))
    assert kc.kaplan_meier(early).at([1]) == 0
    before, after = (forecast(X, outcome, new).risk([6]).mean() for outcome in (y, early))
    assert after == pytest.approx(before, abs=0.06)


def test_on_the_scale_of_age_no_risk_comes_before_the_first_entry():
    X, y, new, rate = late_cohort(3000, seed=2, origin=50)
    curves = forecast(X, y, new)
    assert not curves.risk([49.9]).any()
    truth = (1 - np.exp(-rate * 4)).mean()
    assert curves.given(52).risk([4]).mean() == pytest.approx(truth, abs=0.025)


def test_a_step_that_entries_fill_keeps_its_hazard():
    rng = np.random.default_rng(0)
    entry = rng.uniform(0, 1, 200_000)
    time = entry + rng.exponential(10, len(entry))
    y = kc.Outcome(np.minimum(time, 1), time < 1, entry)
    hazards = TimeGrid.fit(y, 2).tally(y, np.zeros(len(y), dtype=int), 1).hazards
    assert np.prod(1 - hazards) == pytest.approx(np.exp(-0.1), abs=0.004)
