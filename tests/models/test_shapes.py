"""Every shape of follow-up at once, on cohorts small and odd enough to find the edges."""

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.data.rows import CLOCK


def odd_cohort(seed):
    rng = np.random.default_rng(seed)
    n_people, n_causes = rng.choice([2, 6, 40, 150]), rng.choice([1, 2, 8])
    shape = ("plain", "late entry", "history")[seed % 3]
    n_rows = rng.integers(1, 6, n_people) if shape == "history" else np.ones(n_people, dtype=int)
    person = np.arange(n_people).repeat(n_rows)
    lengths = np.ceil(rng.exponential(2, len(person)) * (scale := rng.choice([0.2, 100]))) / scale
    first = (shape != "plain") * rng.integers(rng.integers(2), 4, n_people)[person]
    time = first + pd.Series(lengths).groupby(person).cumsum().to_numpy()
    entry = pd.Series(time).groupby(person).shift().fillna(pd.Series(first)).to_numpy()
    status = rng.integers(n_causes + 1, size=len(person)) * (rng.random(len(person)) < rng.random())
    status *= np.r_[np.diff(person) > 0, True]
    status[-1] = 1
    y = kc.Outcome.from_status(time, status, 1, range(2, n_causes + 1), entry, person=person)
    X = pd.DataFrame(rng.normal(size=(len(y), rng.choice([1, 4, 160])))).add_prefix("x")
    X["flag"] = rng.random(len(y)) < 0.08
    return (X.assign(**{CLOCK: entry}), y.from_each_row()) if shape == "history" else (X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_risks_rise_and_sum_to_one_with_the_event_free_chance(seed):
    X, y = odd_cohort(seed)
    model = kc.SurvivalKernet(random_state=0).fit(X, y)
    curves, times = model.predict_survival(X), np.linspace(0, y.time.max(), 30)
    risks = np.array([curves.risk(times, cause) for cause in y.causes])
    assert risks.min() >= 0
    assert np.diff(risks).min() > -1e-12
    np.testing.assert_allclose(risks.sum(axis=0) + curves.at(times), 1, atol=1e-9)
    assert model.counts_.outcomes.ended.sum() == y.ended.sum()
    assert model.counts_.people.min() >= min(5, y.n_people)
    assert model.clusters_.is_valid(model.encoding_.bin_slices)
