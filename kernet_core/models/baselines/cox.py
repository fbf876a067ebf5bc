"""Cox's model as a careful statistician would fit it: with splines, or an elastic net if wide."""

from dataclasses import dataclass, replace

import numpy as np

from kernet_core.arrays import Floats
from kernet_core.data.features.kinds import MAX_LISTED_VALUES
from kernet_core.models.baselines.base import Effect, ProportionalHazards
from kernet_core.models.baselines.elastic_net import elastic_net
from kernet_core.progress import Tracker
from kernet_core.survival.cox import CoxFit, fit_cox
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splines import bends, spline_knots

MAX_INPUTS = 100
"""A table with more encoded inputs, and under `EVENTS_PER_INPUT` events for each, is wide."""
EVENTS_PER_INPUT = 20
MAX_PLAIN_INPUTS = 300
MAX_BENT_INPUTS = 40
_KNOT_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Spline:
    """One input's bends, as terms of variance 1 that its straight line does not explain."""

    column: int
    knots: Floats
    mix: Floats

    @classmethod
    def of(cls, column: int, values: Floats, n_knots: int) -> "Spline":
        knots = spline_knots(values, n_knots)
        raw = np.column_stack([np.ones(len(values)), values, bends(values, knots)])
        mix = np.linalg.pinv(np.linalg.qr(raw, mode="r"), 1e-7) * np.sqrt(len(values))
        return cls(column, knots, mix[1:, 2:])

    def terms(self, inputs: Floats) -> Floats:
        values = inputs[:, self.column].astype(float)
        return np.column_stack([values, bends(values, self.knots)]) @ self.mix


@dataclass(frozen=True, eq=False)
class Additive:
    """A straight line in each input, then the splines' bends. An elastic net has no covariance."""

    coefficients: Floats
    splines: tuple[Spline, ...] = ()
    covariance: Floats | None = None

    def __call__(self, inputs: Floats) -> Floats:
        return self.terms(inputs) @ self.coefficients

    def terms(self, inputs: Floats) -> Floats:
        bent = [spline.terms(inputs) for spline in self.splines]
        return np.hstack([inputs, *bent]) if bent else inputs


class Cox(ProportionalHazards):
    """Cox's model for each cause, with a restricted cubic spline for each measurement.

    The straight lines have a ridge penalty, which is light unless events are scarce, and the data
    choose that of the bends. `splines=False` leaves the bends out. A wide table gets a
    cross-validated elastic net.
    """

    def __init__(self, *, splines: bool = True, random_state: int | None = None) -> None:
        self.splines, self.random_state = splines, random_state

    @property
    def effect(self) -> Additive:
        """The named event's."""
        assert isinstance(self.effects_[0], Additive)
        return self.effects_[0]

    @property
    def coef_(self) -> Floats:
        """The named event's straight-line coefficient for each encoded input."""
        return self.effect.coefficients[: len(self.encoding_.input_names)]

    def _effect(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> Effect:
        tracker.report(0)
        if is_wide(inputs, y):
            return Additive(elastic_net(inputs, y, rng, tracker))
        width = inputs.shape[1]
        ridge = np.full(width, np.clip(width**2 / y.n_events, 1, width))
        fit = fit_cox(inputs, y, ridge)
        effect = Additive(fit.coefficients, _splines(inputs, fit) if self.splines else ())
        if effect.splines:
            terms = effect.terms(inputs)
            start = np.r_[fit.coefficients, np.zeros(terms.shape[1] - width)]
            fit = fit_cox(terms, y, _penalties(terms, fit, start), start)
        return replace(effect, coefficients=fit.coefficients, covariance=fit.covariance)


def is_wide(inputs: Floats, y: Outcome) -> bool:
    allowed = np.clip(y.n_events / EVENTS_PER_INPUT, MAX_INPUTS, MAX_PLAIN_INPUTS)
    return bool(inputs.shape[1] > allowed)


def _splines(inputs: Floats, straight: CoxFit) -> tuple[Spline, ...]:
    """For the inputs with many values. Of very many such inputs, for the strongest."""
    n_knots = 3 + (straight.y.n_events >= 100) + (straight.y.n_events >= 1000)
    sample = inputs[:: -(-len(inputs) // _KNOT_ROWS)].astype(float)
    strongest = np.argsort(-np.abs(straight.coefficients), kind="stable")
    measured = [k for k in strongest if len(np.unique(sample[:, k])) > MAX_LISTED_VALUES]
    return tuple(Spline.of(k, sample[:, k], n_knots) for k in measured[:MAX_BENT_INPUTS])


def _penalties(terms: Floats, straight: CoxFit, start: Floats) -> Floats:
    """The bends' penalty that makes the data most likely (Schall 1991), judged near the start."""
    centred, width = terms - terms.mean(axis=0), len(straight.penalty)
    gradient, information = straight.likelihood.slopes(centred, straight.scores)
    target, penalty = gradient + information @ start, np.r_[straight.penalty, start[width:] + 10]
    for _ in range(15):
        spread = np.linalg.inv(information + np.diag(penalty))
        used = (1 - penalty * np.diag(spread))[width:].sum()
        penalty[width:] = np.clip(used / (np.square(spread[width:] @ target).sum() + 1e-12), 1, 1e6)
    return penalty
