"""Calibration at a horizon by regressing what happened on the forecast risk.

For one kind of event from time zero, the regression is Cox's, as in McLernon et al. (2023).
Otherwise it is on pseudo-values, as in van Geloven et al. (2022).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.special import xlogy

from kernet_core.arrays import Floats
from kernet_core.errors import NotComputable
from kernet_core.survival.cox import fit_cox
from kernet_core.survival.metrics.censoring import Fates
from kernet_core.survival.metrics.estimate import Estimate
from kernet_core.survival.splines import bends, spline_knots

N_KNOTS = 3
_LEAST_RISK = 1e-5


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The calibration slope, and the smooth curve from forecast to observed risk.

    Cox's slope can miss 1 for true forecasts whose curves cross. `pseudo_slope` cannot.
    """

    slope: Estimate
    pseudo_slope: Estimate
    knots: Floats
    coefficients: Estimate

    def observed(self, risk: Floats, coefficients: Floats | None = None) -> Floats:
        """The curve at these risks, for the fitted coefficients or for columns of others."""
        chosen = self.coefficients.values if coefficients is None else coefficients
        return _risk(_terms(_log_hazard(risk), self.knots) @ chosen)

    def moved(self, risk: Floats, coefficients: Floats) -> Floats:
        """`observed` for columns of coefficients, to first order in the risk.

        Where hardly anyone has the event, the link would turn a loose coefficient into a risk of 1.
        """
        terms, fitted = _terms(_log_hazard(risk), self.knots), self.observed(risk)[:, None]
        shifts = terms @ (coefficients - self.coefficients.values[:, None])
        return (fitted - xlogy(1 - fitted, 1 - fitted) * shifts).clip(0, 1)


def log_observed_over_expected(risk: Floats, fates: Fates) -> Estimate:
    """The log of the observed risk over the mean forecast. Above 0, forecasts are too low."""
    shares = fates.included / fates.included.sum()
    observed, expected = fates.mean(fates.case * 1.0), shares @ risk
    if not fates.n_cases or not expected > 0:
        raise NotComputable(f"No event happens, or none is forecast, by time {fates.time:g}.")
    influence = observed.influence[0] / observed.values[0] - shares * (risk / expected - 1)
    return Estimate.single(np.log(observed.values[0] / expected), influence)


def recalibrate(risk: Floats, fates: Fates) -> Recalibration:
    """A slope under 1 means that the forecasts are too extreme, and above 1 too timid."""
    rows, y = fates.included, fates.y
    values = _log_hazard(risk)
    if np.ptp(values[rows]) < 1e-9:
        raise NotComputable("Every forecast is the same.")
    if not 0 < fates.n_cases < np.count_nonzero(fates.weights):
        raise NotComputable(f"All or none of these rows had the event by time {fates.time:g}.")
    knots, straight = spline_knots(values[rows], N_KNOTS), _terms(values, np.empty(0))
    by_cox, pseudo = y.entry is None and not y.has_competing, _on_pseudo_values(straight, fates)
    regress, line = (_by_cox, _by_cox(straight, fates)) if by_cox else (_on_pseudo_values, pseudo)
    if not np.isfinite(line.values[1]):
        raise NotComputable("The forecasts part the events from the rest completely.")
    curve = regress(_terms(values, knots), fates)
    if not np.isfinite(curve.values).all():
        knots, curve = knots[:0], line
    return Recalibration(line[1:], pseudo[1:], knots, curve)


def _by_cox(terms: Floats, fates: Fates) -> Estimate:
    rows = fates.included
    fit = fit_cox(terms[rows, 1:], fates.y[rows].censored_at(fates.time))
    level, by_row, by_coefficient = fit.likelihood.log_baseline(fit.inputs, fit.scores)
    centre = terms[rows, 1:].mean(axis=0)
    influence = np.zeros(terms.T.shape)
    influence[0, rows] = by_row + (by_coefficient - centre) @ fit.influence
    influence[1:, rows] = fit.influence
    slopes = np.where(fit.finite, fit.coefficients, np.nan)
    return Estimate(np.r_[level - centre @ slopes, slopes], influence)


def _on_pseudo_values(terms: Floats, fates: Fates) -> Estimate:
    """Least squares through the complementary log-log link."""
    rows, share = fates.included, fates.mean(fates.case * 1.0)
    pseudo, used = share.values + fates.weights.sum() * share.influence[0, rows], terms[rows]

    def slopes(coefficients: Floats) -> Floats:
        hazard = np.exp((used @ coefficients).clip(-30, 5))
        return used * (hazard * np.exp(-hazard))[:, None]

    start = np.r_[_log_hazard(share.values), np.zeros(terms.shape[1] - 1)]
    found = least_squares(lambda at: _risk(used @ at) - pseudo, start, slopes, max_nfev=60)
    influence = np.zeros(terms.T.shape)
    influence[:, rows] = -np.linalg.pinv(found.jac.T @ found.jac) @ (found.jac.T * found.fun)
    return Estimate(found.x if found.success else found.x * np.nan, influence)


def _terms(values: Floats, knots: Floats) -> Floats:
    return np.column_stack([np.ones(len(values)), values, bends(values, knots)])


def _log_hazard(risk: Floats) -> Floats:
    return np.log(-np.log1p(-risk.clip(_LEAST_RISK, 1 - _LEAST_RISK)))


def _risk(log_hazard: Floats) -> Floats:
    return -np.expm1(-np.exp(log_hazard.clip(-30, 5)))
