"""Against R's survival, prodlim and riskRegression, and dcurves. The scripts are beside this."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kernet_core as kc
from kernet_core.survival.cox import fit_cox
from kernet_core.survival.metrics.auc import auc_at
from kernet_core.survival.metrics.brier import brier_at, scaled_brier
from kernet_core.survival.metrics.censoring import Censoring
from kernet_core.survival.metrics.decision import net_benefit
from kernet_core.survival.metrics.ranking import harrell_concordance, uno_concordance
from kernet_core.survival.metrics.recalibration import log_observed_over_expected, recalibrate

R, DCURVES = (
    json.loads(Path(__file__).with_name(f"{name}_values.json").read_text())
    for name in ("r", "dcurves")
)
ROWS, HORIZON = pd.DataFrame(R["rows"]), R["horizon"]
RISK = ROWS["risk"].to_numpy()
ONE_EVENT = kc.Outcome(ROWS["time"], ROWS["event"])
COMPETING = kc.Outcome.from_status(ROWS["time"], ROWS["cause"], 1, [2])
CASES = [(ONE_EVENT, None, R["one_event"]), *((COMPETING, k + 1, R["causes"][k]) for k in (0, 1))]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("plain", []),
        ("entry", ["entry"]),
        ("person", ["entry", "person"]),
        ("count", ["count"]),
        ("strata", ["entry"]),
    ],
)
def test_cox_equals_coxph(name, columns):
    y = kc.Outcome(ROWS["time"], ROWS["event"], **{column: ROWS[column] for column in columns})
    fit = fit_cox(ROWS[["x", "z"]], y, strata=ROWS["count"] if name == "strata" else None)
    assert fit.coefficients == pytest.approx(R["cox"][name]["coefficients"], abs=1e-7)
    assert fit.covariance == pytest.approx(np.array(R["cox"][name]["covariance"]), rel=1e-4)


def test_cox_gives_no_ratio_for_a_group_without_events_or_a_constant():
    spared = (ROWS["event"] == 0) & (ROWS.index < 30)
    fit = fit_cox(np.column_stack([ROWS["x"], spared, np.ones(len(ROWS))]), ONE_EVENT)
    assert fit.hazard_ratios()["hazard_ratio"].isna().tolist() == [False, True, True]
    assert fit.wald_p([0]) < 1e-6 and np.isnan(fit.wald_p([0, 1]))


@pytest.mark.parametrize(("y", "cause", "expected"), CASES)
def test_scores_and_their_errors_equal_riskregression(y, cause, expected):
    fates = Censoring(y).at(HORIZON, cause)
    for name, found in {"auc": auc_at(RISK, fates), "brier": brier_at(RISK, fates)}.items():
        assert found.values[0] == pytest.approx(expected[name], abs=1e-9)
        error = found.standard_errors(y.people)[0]
        # For the second cause's AUC riskRegression gives 0.052, and 400 resamples give 0.038.
        known = 0.0385 if (name, cause) == ("auc", 2) else expected[f"{name}_error"]
        assert error == pytest.approx(known, rel=0.01)
    assert scaled_brier(RISK, fates).values[0] == pytest.approx(expected["scaled_brier"], abs=1e-9)


@pytest.mark.parametrize(("y", "cause", "expected"), CASES)
def test_calibration_and_harrells_c_equal_r(y, cause, expected):
    fates = Censoring(y).at(HORIZON, cause)
    ratio = np.exp(log_observed_over_expected(RISK, fates).values[0])
    assert ratio == pytest.approx(expected["oe_ratio"], abs=1e-9)
    # Our pseudo-values are the infinitesimal jackknife's, and prodlim's leave one row out.
    slope = recalibrate(RISK, fates).slope.values[0]
    assert slope == pytest.approx(expected["slope"], abs=2e-3 if cause else 1e-7)
    assert harrell_concordance(RISK, fates).values[0] == pytest.approx(expected["harrell_c"])


def test_the_smooth_curve_the_slopes_error_and_unos_c_equal_survival():
    fates, expected = Censoring(ONE_EVENT).at(HORIZON), R["one_event"]
    smooth = recalibrate(RISK, fates)
    assert np.abs(smooth.observed(RISK) - RISK).mean() == pytest.approx(expected["ici"], abs=1e-6)
    error = smooth.slope.standard_errors(ONE_EVENT.people)[0]
    assert error == pytest.approx(expected["slope_error"], rel=1e-4)
    assert uno_concordance(RISK, fates).values[0] == pytest.approx(expected["uno_c"], abs=1e-4)


def test_net_benefit_equals_dcurves():
    fates, thresholds = Censoring(ONE_EVENT).at(HORIZON), np.array(DCURVES["thresholds"])
    for name, risk in {"risk": RISK, "all": np.ones(len(RISK))}.items():
        assert net_benefit(risk, fates, thresholds).values == pytest.approx(DCURVES[name], abs=1e-9)


def test_net_benefit_with_competing_events_takes_the_aalen_johansen_risk_of_those_reached():
    reached = RISK >= 0.3
    risk = kc.cumulative_incidence(COMPETING[reached]).risk(HORIZON)
    found = net_benefit(RISK, Censoring(COMPETING).at(HORIZON), np.array([0.3]))
    assert found.values[0] == pytest.approx(reached.mean() * (risk - (1 - risk) * 3 / 7))
