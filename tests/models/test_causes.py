import numpy as np
import pandas as pd

import kernet_core as kc


def cohort(n, log_rates, seed=0):
    """Constant hazards by cause. Gives the features, the outcome and the true risks by time 1."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 8))).add_prefix("x")
    rates = np.exp(np.array(log_rates(X)))
    lifetimes = np.vstack([rng.uniform(0.5, 3, n), rng.exponential(1 / rates)])
    others = range(2, len(rates) + 1)
    y = kc.Outcome.from_status(lifetimes.min(axis=0), lifetimes.argmin(axis=0), 1, others)
    return X, y, rates / rates.sum(axis=0) * -np.expm1(-rates.sum(axis=0))


def risks(X, y, new):
    curves = kc.SurvivalKernet(random_state=0).fit(X, y).predict_survival(new)
    return np.array([curves.risk([1], cause)[:, 0] for cause in y.causes])


def test_each_cause_follows_its_own_features_even_a_rare_one():
    X, y, truth = cohort(5000, lambda X: [0.8 * X.x0 - 1, 0.8 * X.x1 - 1, X.x2 - 4])
    found, truth = risks(X[:4000], y[:4000], X[4000:]), truth[:, 4000:]
    assert (np.corrcoef(found, truth).diagonal(3) > [0.95, 0.95, 0.7]).all()
    np.testing.assert_allclose(found.mean(axis=1), truth.mean(axis=1), atol=0.015)


def test_a_named_event_without_signal_leaves_the_others_theirs():
    X, y, truth = cohort(2000, lambda X: [0 * X.x0 - 1, X.x1 - 1])
    assert np.abs(risks(X, y, X) - truth).mean() < 0.035


def test_eight_causes_sum_to_one_and_the_ledger_rebuilds_each(tmp_path):
    X, y, _ = cohort(600, lambda X: [X[f"x{k}"] - 1 - 0.7 * k for k in range(8)])
    model = kc.SurvivalKernet(random_state=0).fit(X, y)
    kc.save(model, tmp_path / "model.kernet")
    curves, ends = kc.load(tmp_path / "model.kernet").predict_survival(X), model.grid_.ends
    found = np.array([curves.risk(ends, cause) for cause in y.causes])
    np.testing.assert_allclose(found.sum(axis=0) + curves.at(ends), 1, atol=1e-9)
    ledger = model.clusters_.ledger(model.embed(X[:1]))
    hazards = ledger.weights @ ledger.by_cause / (ledger.weights @ ledger.at_risk)
    before = np.r_[1, np.cumprod(1 - hazards.sum(axis=0))[:-1]]
    np.testing.assert_allclose(found[:, 0], np.cumsum(before * hazards, axis=1), atol=1e-9)


def test_a_cause_that_nobody_had_changes_no_forecast(clinic, kernet):
    X, y = clinic
    listed = kc.Outcome.from_status(y.time, y.event.astype(int), 1, competing=[2])
    curves = kc.SurvivalKernet(random_state=0).fit(X, listed).predict_survival(X)
    np.testing.assert_allclose(curves.risk([99, 400]), kernet.predict_survival(X).risk([99, 400]))
    assert not curves.risk([400], cause=2).any()
