from dataclasses import replace

import numpy as np
import pytest

import kernet_core as kc
from kernet_core.analysis.record.intervals import ANY_CAUSE, Uncertainty, risk_intervals
from kernet_core.models.kernet.clusters import PSEUDO_RECORDS


@pytest.mark.parametrize("elapsed", [None, 100.0])
def test_with_one_cluster_the_counting_error_is_that_of_aalen_johansen(
    competing, two_causes, elapsed
):
    clusters, y = competing.clusters_, two_causes[1]
    everyone = np.ones((1, len(clusters)))
    sizes, outcomes = np.array([len(y)]), clusters.counts.outcomes.pooled(everyone)
    counts = replace(clusters.counts, outcomes=outcomes, sizes=sizes, people=sizes)
    point = clusters.net.exemplars[:1]
    one = replace(clusters, net=replace(clusters.net, exemplars=point), counts=counts)
    times, estimate = np.array([90.0, 400]), kc.cumulative_incidence(y.given(elapsed or 0))
    spread = Uncertainty(one, point, None if elapsed is None else np.array([elapsed]))
    later, allowance = times + (elapsed or 0), 0.05 + PSEUDO_RECORDS / len(y)
    for cause in y.causes:
        error = np.sqrt(spread.counting_variance(times, cause)[0])
        np.testing.assert_allclose(error, estimate.standard_error(later, cause), rtol=allowance)
    any_kind = kc.cumulative_incidence(y.given(elapsed or 0).any_cause()).standard_error(later)
    error = np.sqrt(spread.counting_variance(times, ANY_CAUSE)[0])
    np.testing.assert_allclose(error, any_kind, rtol=allowance)


@pytest.mark.parametrize("cause", [None, "stroke"])
def test_many_rows_get_the_intervals_that_each_gets_alone(competing, clinic, cause):
    X, times = clinic[0][:6], [30, 365]
    elapsed = np.array([0, 10, 100, 300, 800, np.nan])
    lower, upper = risk_intervals(competing, X, times, elapsed, cause)
    end = competing.clusters_.follow_up
    for row in range(5):
        evidence = kc.explain(competing, X.iloc[[row]], elapsed[row])
        within = np.minimum(times, end - elapsed[row])
        np.testing.assert_allclose(evidence.risk_band(within, cause), [lower[row], upper[row]])
        risk = evidence.curve.risk(within, cause)[0]
        assert (np.diff([0 * risk, lower[row], risk, upper[row], risk**0], axis=0) >= 0).all()
    assert np.isnan([lower[5], upper[5]]).all()
    assert np.isnan(risk_intervals(competing, X, times, end, cause)).all()


def test_a_stretch_without_events_is_no_proof_of_safety(clinic):
    X, y = clinic[0][:150], clinic[1][:150]
    model = kc.SurvivalKernet(random_state=0).fit(X, kc.Outcome(y.time, y.event & (y.time < 300)))
    line = kc.explain(model, X[:1], elapsed=320).risks([100]).iloc[0]
    assert (line["risk"], line["lower"]) == (0, 0)
    assert 3 / len(y) < line["upper"] < 0.7
