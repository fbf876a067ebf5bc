"""What the baselines share: curves from each cause's hazard, on a few knots."""

from abc import abstractmethod
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy.special import digamma

from kernet_core.arrays import Floats, Ints
from kernet_core.data.rows import Rows
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.risk_table import RiskTable, ratio

MAX_KNOTS = 128
FEW_EVENTS = 5
# Keeps exp() of a wild row's score finite.
MAX_LOG_HAZARD = 30.0


class Baseline(SurvivalModel):
    """A model that can also take encoded inputs, so that many fits share one encoding."""

    knots_: Floats
    follow_up_: float

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def learn(
        self,
        inputs: Floats,
        y: Outcome,
        rng: np.random.Generator,
        tracker: Tracker,
        knots: Floats | None = None,
    ) -> Self:
        self.causes_, self.follow_up_ = y.causes, float(y.time.max())
        knots = curve_knots(y) if knots is None else knots
        self.knots_ = np.unique(np.minimum(knots, self.follow_up_))
        self._learn(inputs, y, rng, tracker)
        return self

    def forecast(self, inputs: Floats) -> SurvivalCurves:
        hazards = self._hazards(inputs)
        return SurvivalCurves.from_hazards(self.knots_, hazards, self.follow_up_, self.causes_)

    def _fit(self, rows: Rows, rng: np.random.Generator, tracker: Tracker) -> None:
        self.learn(self.encoding_.transform(rows.frame), rows.y, rng, tracker)

    def _predict_survival(self, frame: pd.DataFrame) -> SurvivalCurves:
        return self.forecast(self.encoding_.transform(frame))

    @abstractmethod
    def _learn(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> None: ...

    @abstractmethod
    def _hazards(self, inputs: Floats) -> Floats:
        """Each cause's chance from one knot to the next, shaped (causes, rows, knots)."""


class NoFeatures(Baseline):
    """The training rows' Kaplan-Meier or Aalen-Johansen curve, as everyone's forecast."""

    def forecast(self, inputs: Floats) -> SurvivalCurves:
        return super().forecast(inputs)[np.zeros(len(inputs), dtype=int)]

    def _learn(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> None:
        table = RiskTable.tally(y)
        knot = np.searchsorted(self.knots_, table.steps.middles)
        staying = pd.Series(1 - ratio(table.ended, table.at_risk))
        reaching = staying.groupby(knot).shift(fill_value=1).groupby(knot).cumprod().to_numpy()
        size = len(self.knots_)
        by_knot = [np.bincount(knot, reaching * hazard, size)[:size] for hazard in table.hazards]
        self.hazards_ = np.array(by_knot).clip(0, 1)

    def _hazards(self, inputs: Floats) -> Floats:
        return self.hazards_[:, None, :]


class Effect(Protocol):
    def __call__(self, inputs: Floats) -> Floats:
        """Each row's log hazard ratio."""


class ProportionalHazards(Baseline):
    """Each cause has its own log hazard ratio and Breslow's baseline hazard.

    A competing cause with under five events gets no effects.
    """

    effects_: list[Effect | None]

    def _learn(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> None:
        self.effects_, n_causes = [], len(y.causes)
        for k, own in enumerate(map(y.of_cause, range(n_causes))):
            part = tracker.part(k / n_causes, (k + 1) / n_causes)
            learnable = not k or len(np.unique(own.people[own.event])) >= FEW_EVENTS
            self.effects_.append(self._effect(inputs, own, rng, part) if learnable else None)
        scores = self._scores(inputs)
        self.centres_ = np.median(scores, axis=1, keepdims=True)
        self.baseline_ = np.array(
            [
                _breslow(y.of_cause(k), hazard_ratio, self.knots_)
                for k, hazard_ratio in enumerate(self._ratios(scores))
            ]
        )

    def _hazards(self, inputs: Floats) -> Floats:
        rises = self._ratios(self._scores(inputs))[:, :, None] * self.baseline_[:, None, :]
        total = rises.sum(axis=0)
        return rises * ratio(-np.expm1(-total), total)

    def _scores(self, inputs: Floats) -> Floats:
        nothing = np.zeros(len(inputs))
        return np.array([e(inputs) if e and len(inputs) else nothing for e in self.effects_])

    def _ratios(self, scores: Floats) -> Floats:
        return np.exp((scores - self.centres_).clip(-MAX_LOG_HAZARD, MAX_LOG_HAZARD))

    @abstractmethod
    def _effect(
        self, inputs: Floats, y: Outcome, rng: np.random.Generator, tracker: Tracker
    ) -> Effect: ...


def curve_knots(y: Outcome) -> Floats:
    """Every event time, or if there are many, enough of them to keep the curve's shape."""
    times, counts = np.unique(y.time[y.ended], return_counts=True)
    if len(times) <= MAX_KNOTS:
        return times
    by_count = np.searchsorted(counts.cumsum(), np.linspace(0, counts.sum(), MAX_KNOTS * 3 // 4))
    by_time = np.searchsorted(times, np.linspace(times[0], times[-1], MAX_KNOTS // 4))
    # Without a knot just before it, a spike of events would be smeared over the days before.
    before_spikes = np.flatnonzero(counts[1:] > counts.sum() / 50)
    return times[np.unique(np.r_[by_count, by_time, before_spikes])]


def most_related(inputs: Floats, residuals: Floats, count: int) -> Ints:
    """The standardised inputs that go most with the residuals of a model without features."""
    if inputs.shape[1] <= count:
        return np.arange(inputs.shape[1])
    strength = np.abs(residuals.astype(inputs.dtype) @ inputs)
    return np.sort(np.argpartition(-strength, count)[:count])


def _breslow(y: Outcome, hazard_ratio: Floats, knots: Floats) -> Floats:
    """The baseline's rise from each knot to the next, with Efron's allowance for ties.

    Without that, follow-up in whole months or years would make every curve too high.
    """
    counts = RiskTable.tally(y)
    table, busy = RiskTable.tally(y, counts.steps, weights=hazard_ratio), counts.events > 0
    tied, each = counts.events[busy], table.events[busy] / counts.events[busy]
    # The sum of 1 / (exposure - i * each) over the tied events i, which leave one by one.
    others = (table.at_risk[busy] / each - tied).clip(0)
    many = others > 1e8
    rises = np.where(many, ratio(tied, others), digamma(others + tied + 1) - digamma(others + 1))
    knot = np.searchsorted(knots, counts.steps.middles[busy])
    return np.bincount(knot, rises / each, len(knots))[: len(knots)]
