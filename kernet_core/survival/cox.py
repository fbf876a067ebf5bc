"""Cox's model by Newton's method, with Efron's rule for ties, as R's `coxph` fits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import chdtrc

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.errors import NotComputable
from kernet_core.survival.kaplan_meier import Z_95
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import Steps

_MAX_ROUNDS = 40
_MAX_HALVINGS = 25
_ENOUGH_GAIN = 1e-9


class PartialLikelihood:
    """The event's partial likelihood as a function of each row's log hazard ratio, its score.

    Competing events count as censoring. Counts must be spelled out first.
    """

    def __init__(self, y: Outcome, strata: Ints | int = 0) -> None:
        spans, rows = Steps.at_each_time(y).spans(y), np.arange(len(y))
        # Each stratum has its own stretch of steps, so that its rows meet no others.
        first, last = (ends + strata * (spans.last.max() + 1) for ends in (spans.first, spans.last))
        self.event = y.event
        self._cases = rows[y.event][np.argsort(last[y.event], kind="stable")]
        steps, firsts, self._step, self._tied = np.unique(
            last[self._cases], return_index=True, return_inverse=True, return_counts=True
        )
        # Only steps with events matter. A row is at risk in those from `_first` before `_stop`.
        self._first = np.searchsorted(steps, first)
        self._stop = np.searchsorted(steps, last, "right")
        # Tied events leave the risk set one by one, each taking an equal share of their exposure.
        self._gone = (np.arange(len(self._cases)) - firsts[self._step]) / self._tied[self._step]
        self._firsts = firsts
        ends = (np.r_[self._stop, self._first], np.r_[rows, rows])
        self._ends = sparse.csr_array(
            (np.repeat([1.0, -1.0], len(y)), ends), (len(steps) + 1, len(y))
        )

    def value(self, scores: Floats) -> float:
        ratio = _ratios(scores)
        return float(np.log(ratio[self._cases] / self._exposure(ratio)).sum())

    def expected(self, scores: Floats) -> Floats:
        """Each row's expected events. The slope by its score is its event less this."""
        ratio = _ratios(scores)
        return (ratio * self._while_at_risk(1 / self._exposure(ratio))).clip(0)

    def slopes(self, inputs: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The gradient and the information for the coefficients of these inputs."""
        expected, means = self.expected(scores), self._means(inputs, _ratios(scores))
        rooted = inputs * np.sqrt(expected)[:, None]
        return (self.event - expected) @ inputs, rooted.T @ rooted - means.T @ means

    def residuals(self, inputs: Floats, scores: Floats) -> Floats:
        """Each row's part in the gradient, shaped like `inputs`."""
        ratio = _ratios(scores)
        means = self._means(inputs, ratio)
        parts = inputs * (self.event - self.expected(scores))[:, None]
        parts += ratio[:, None] * self._while_at_risk(means / self._exposure(ratio)[:, None])
        tied_means = np.add.reduceat(means, self._firsts) / self._tied[:, None]
        parts[self._cases] -= tied_means[self._step]
        return parts

    def log_baseline(self, inputs: Floats, scores: Floats) -> tuple[float, Floats, Floats]:
        """The log of the whole cumulative hazard at a score of 0, and its derivatives by each
        row's weight and by each coefficient.
        """
        ratio = _ratios(scores)
        jumps = 1 / self._exposure(ratio)
        by_row = -ratio * self._while_at_risk(jumps**2)
        by_row[self._cases] += (np.add.reduceat(jumps, self._firsts) / self._tied)[self._step]
        total = jumps.sum()
        by_coefficient = -jumps @ self._means(inputs, ratio)
        return float(np.log(total) - scores.max()), by_row / total, by_coefficient / total

    def _sums(self, values: Floats) -> Floats:
        """For each event, the sum of the rows' values over those at risk."""
        at_risk = (self._ends @ values)[:0:-1].cumsum(axis=0)[::-1]
        tied = np.add.reduceat(values[self._cases], self._firsts)
        return at_risk[self._step] - (self._gone * tied[self._step].T).T

    def _exposure(self, ratio: Floats) -> Floats:
        # Under late entry the sums are differences, which rounding can take below an event's own.
        return np.maximum(self._sums(ratio), (1 - self._gone) * ratio[self._cases] / 2)

    def _means(self, inputs: Floats, ratio: Floats) -> Floats:
        return self._sums(inputs * ratio[:, None]) / self._exposure(ratio)[:, None]

    def _while_at_risk(self, values: Floats) -> Floats:
        """For each row, the sum of the events' values over those at which it is at risk."""
        running = np.add.reduceat(values, self._firsts).cumsum(axis=0)
        running = np.concatenate([np.zeros_like(running[:1]), running])
        sums = running[self._stop] - running[self._first]
        sums[self._cases] -= np.add.reduceat((self._gone * values.T).T, self._firsts)[self._step]
        return sums


@dataclass(frozen=True, eq=False)
class CoxFit:
    """`inputs` are centred. A coefficient is not `finite` if the likelihood rises without end
    along it, as for a group with no events, or if its input does not vary.
    """

    coefficients: Floats
    finite: Bools
    information: Floats
    penalty: Floats
    inputs: Floats
    y: Outcome
    likelihood: PartialLikelihood

    @property
    def scores(self) -> Floats:
        return self.inputs @ self.coefficients

    @cached_property
    def influence(self) -> Floats:
        """Each row's effect on the coefficients, shaped (coefficients, rows)."""
        return self._inverse @ self.likelihood.residuals(self.inputs, self.scores).T

    @cached_property
    def covariance(self) -> Floats:
        """The model's own, or the robust one where a person has several rows."""
        if not self.y.has_repeats:
            return self._inverse
        by_person = np.array([np.bincount(self.y.people, row) for row in self.influence])
        return by_person @ by_person.T

    def hazard_ratios(self, contrasts: ArrayLike | None = None) -> pd.DataFrame:
        """hazard_ratio, lower, upper and p for each coefficient, or each row of weights on them.

        They are NaN where a coefficient involved is not finite.
        """
        weights = np.eye(len(self.finite)) if contrasts is None else np.atleast_2d(contrasts)
        error = np.sqrt(((weights @ self.covariance) * weights).sum(axis=1).clip(0))
        known = ~weights[:, ~self.finite].any(axis=1) & (error > 0)
        log = np.where(known, weights @ self.coefficients, np.nan)
        lower, upper = (np.exp((log + z * error).clip(max=700)) for z in (-Z_95, Z_95))
        p = chdtrc(1, np.square(log / error))
        return pd.DataFrame({"hazard_ratio": np.exp(log), "lower": lower, "upper": upper, "p": p})

    def wald_p(self, positions: ArrayLike) -> float:
        """The test that these coefficients are all 0; NaN if one of them is not finite."""
        chosen = np.arange(len(self.finite))[np.asarray(positions)]
        if not self.finite[chosen].all():
            return np.nan
        values, spread = self.coefficients[chosen], self.covariance[np.ix_(chosen, chosen)]
        statistic = values @ np.linalg.pinv(spread, hermitian=True) @ values
        return float(chdtrc(np.linalg.matrix_rank(spread, hermitian=True), statistic))

    @cached_property
    def _inverse(self) -> Floats:
        return _inverted(self.information + np.diag(self.penalty))


def fit_cox(
    inputs: ArrayLike,
    y: Outcome,
    penalty: ArrayLike = 0.0,
    start: Floats | None = None,
    strata: ArrayLike | None = None,
) -> CoxFit:
    """Fit the event's hazard to inputs shaped (rows, inputs). It honours entry, count and person.

    `penalty`, one for all or one per input, takes penalty * coefficient² / 2 from the likelihood.
    Rows that differ in `strata` have different baseline hazards.
    """
    rows, y = y.units()
    if not y.n_events:
        raise NotComputable("These rows have no events, so there are no hazards to compare.")
    centred = np.asarray(inputs, dtype=float)[rows].reshape(len(rows), -1)
    centred -= centred.mean(axis=0)
    labels = 0 if strata is None else np.unique(strata, return_inverse=True)[1][rows]
    likelihood = PartialLikelihood(y, labels)
    ridge = np.full(centred.shape[1], penalty, dtype=float)

    def merit(coefficients: Floats) -> float:
        return likelihood.value(centred @ coefficients) - ridge @ coefficients**2 / 2

    found = np.zeros(len(ridge)) if start is None else start
    best = merit(found)
    for _ in range(_MAX_ROUNDS):
        gradient, information = likelihood.slopes(centred, centred @ found)
        gradient -= ridge * found
        step = _inverted(information + np.diag(ridge)) @ gradient
        if gradient @ step < _ENOUGH_GAIN:
            found = found + step
            break
        # A full step overshoots on a strong, rare effect.
        for trial in (found + step / 2**halvings for halvings in range(_MAX_HALVINGS)):
            if (reached := merit(trial)) > best:
                found, best = trial, reached
                break
        else:
            break
    reach = np.ptp(centred, axis=0)
    finite = (np.abs(step) * reach < 0.01) & (np.diag(information) > 1e-9 * reach**2) & (reach > 0)
    return CoxFit(found, finite | (ridge > 0), information, ridge, centred, y, likelihood)


def _ratios(scores: Floats) -> Floats:
    return np.exp(np.maximum(scores - scores.max(), -200.0), dtype=float)


def _inverted(information: Floats) -> Floats:
    """An inverse that neither collinear inputs nor their units upset."""
    scale = np.sqrt(np.diag(information).clip(1e-30))
    scales = np.outer(scale, scale)
    return np.linalg.pinv(information / scales, 1e-12, hermitian=True) / scales
