"""An additive hazard model whose penalties are chosen by the evidence (MacKay, 1992).

Its prior favours straight, proportional effects. A small cohort stays close to that, a ridge Cox
model, while a large one earns bends, steps and effects that change over time.
"""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Kind, Ramps
from kernet_core.progress import Tracker

_WAVES = 3
_MAX_TERMS = 320
# A coefficient's variance before any data, for each kind of ramp: constant, and varying in time.
_PRIOR_VARIANCE = np.array([[0.03, 0.004], [0.008, 0.002], [0.01, 0.004], [0.03, 0.004]])
# How many well-measured coefficients it takes to outweigh a prior.
_PRIOR_WEIGHT = 2.0
_RELEVANCE_WEIGHT = 1.0
_NEWTON_STEPS = 5
_EVIDENCE_STEPS = 3
_INTERCEPT_VARIANCE = 4.0


@dataclass(frozen=True, eq=False)
class Additive:
    """Log hazard ratios are `terms @ weight + bias`, with a column for each phase."""

    weight: Floats
    bias: Floats

    @classmethod
    def mean(cls, models: list["Additive"]) -> "Additive":
        return cls(np.mean([m.weight for m in models], 0), np.mean([m.bias for m in models], 0))

    def __call__(self, terms: Floats) -> Floats:
        return terms @ self.weight + self.bias


def fit_additive(terms: Floats, phases: Phases, ramps: Ramps, tracker: Tracker) -> Additive:
    """Alternate Newton steps on the coefficients with updates of their prior variances."""
    waves = phases.waves(_WAVES)
    wave, ramp = _shortlist(terms, phases, ramps)
    prior = _Prior(wave, ramp, ramps, len(waves))
    # The intercepts come last: a column of ones under each wave.
    design = np.column_stack([terms, np.ones(len(terms), dtype=np.float32)])
    wave, ramp = np.r_[wave, : len(waves)], np.r_[ramp, [terms.shape[1]] * len(waves)]

    def by_phase(coefficients: Floats) -> Floats:
        table = np.zeros((design.shape[1], len(waves)))
        table[ramp, wave] = coefficients
        return (table @ waves).astype(np.float32)

    def objective(coefficients: Floats) -> float:
        penalty = (coefficients**2 / prior.variance).sum() / 2
        return phases.loss(design @ by_phase(coefficients)) + penalty

    coefficients = np.zeros(len(ramp))
    blocks = [(np.flatnonzero(wave == m), design[:, ramp[wave == m]]) for m in range(len(waves))]
    for step in range(_NEWTON_STEPS):
        tracker.report(step / _NEWTON_STEPS)
        expected = phases.expected_at(design @ by_phase(coefficients))
        curvature = _curvature(blocks, expected, waves)
        pull = (design.T @ (phases.events - expected) @ waves.T)[ramp, wave]
        pull += curvature @ coefficients
        for _ in range(_EVIDENCE_STEPS if 0 < step < _NEWTON_STEPS - 1 else 0):
            covariance = np.linalg.inv(curvature + np.diag(1 / prior.variance))
            prior.update(covariance @ pull, covariance.diagonal())
        move = np.linalg.solve(curvature + np.diag(1 / prior.variance), pull) - coefficients
        sizes = (1, 0.5, 0.25, 0.1, 0.01)
        coefficients = min((coefficients + size * move for size in sizes), key=objective)
    table = by_phase(coefficients)
    return Additive(table[:-1], table[-1])


class _Prior:
    """Each coefficient's variance: one shared by its family, times its own feature's relevance."""

    def __init__(self, wave: Ints, ramp: Ints, ramps: Ramps, n_waves: int) -> None:
        self.n_waves = n_waves
        kind = ramps.kind[ramp]
        self.family = 2 * np.where(kind == Kind.FLAG, Kind.TREND, kind) + (wave > 0)
        # A step stands on its own, so that a true threshold can displace the feature's curve.
        self.owner = np.where(kind == Kind.STEP, len(ramps.kind) + ramp, ramps.feature[ramp])
        self.start = _PRIOR_VARIANCE.ravel()[self.family]
        self.damping = 1 / np.maximum(wave, 1) ** 2
        self.shared, self.relevance = self.start, np.ones(len(ramp))

    @property
    def variance(self) -> Floats:
        own = self.shared * self.relevance * self.damping
        return np.r_[own, [_INTERCEPT_VARIANCE] * self.n_waves]

    def update(self, mean: Floats, variance: Floats) -> None:
        """Set each variance to its coefficients' squares over how many the data have measured."""
        n = len(self.start)
        measured = (1 - variance / self.variance)[:n].clip(0)
        squares = mean[:n] ** 2 / self.damping

        def pooled(by: Ints, sums: Floats, prior: Floats | float, weight: float) -> Floats:
            count = np.bincount(by, measured)[by]
            return (np.bincount(by, sums)[by] + weight * prior) / (count + weight)

        self.shared = pooled(self.family, squares / self.relevance, self.start, _PRIOR_WEIGHT)
        self.relevance = pooled(self.owner, squares / self.shared, 1.0, _RELEVANCE_WEIGHT)


def _shortlist(terms: Floats, phases: Phases, ramps: Ramps) -> tuple[Ints, Ints]:
    """The wave and ramp of the coefficients that promise most, as many as Newton's method suits."""
    residuals = phases.residuals(_WAVES)
    variance = _PRIOR_VARIANCE[ramps.kind][:, np.arange(residuals.shape[1]).clip(max=1)].T
    promise = variance * (np.square(residuals.T @ terms) + np.square(terms).sum(axis=0))
    wave, ramp = np.unravel_index(np.argsort(-promise, axis=None)[:_MAX_TERMS], promise.shape)
    return wave, ramp


def _curvature(blocks: list[tuple[Ints, Floats]], expected: Floats, waves: Floats) -> Floats:
    """The loss's Hessian, from each wave's positions among the coefficients and its columns."""
    size = sum(len(positions) for positions, _ in blocks)
    curvature = np.empty((size, size))
    for a, (rows, left) in enumerate(blocks):
        for b, (columns, right) in enumerate(blocks[: a + 1]):
            weights = expected @ (waves[a] * waves[b]).astype(np.float32)
            block = (left * weights[:, None]).T @ right
            curvature[np.ix_(rows, columns)], curvature[np.ix_(columns, rows)] = block, block.T
    return curvature
