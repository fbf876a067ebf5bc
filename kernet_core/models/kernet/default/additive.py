"""An additive hazard model whose penalties are chosen by the evidence (MacKay, 1992).

Its prior favours straight, proportional effects. A small cohort stays close to that, a ridge Cox
model, while a large one earns bends, steps and effects that change over time.
"""

from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.models.kernet.default.phases import Phases
from kernet_core.models.kernet.default.ramps import Kind, Ramps

_WAVES = 3
_MAX_TERMS = 320
# A coefficient's variance before any data, for each kind of ramp: when it is constant, when it
# varies in time, and when it follows the spikes.
_PRIOR_VARIANCE = np.array(
    [[0.03, 0.004, 0.01], [0.008, 0.002, 0.002], [0.01, 0.004, 0.004], [0.03, 0.004, 0.03]]
)
# How many well-measured coefficients it takes to outweigh a prior.
_PRIOR_WEIGHT = 2.0
_RELEVANCE_WEIGHT = 1.0
_NEWTON_STEPS = 5
_EVIDENCE_STEPS = 3
_INTERCEPT_VARIANCE = 4.0


@dataclass(frozen=True, eq=False)
class Additive:
    """The outputs that `Phases` describes are `terms @ weight + bias`."""

    weight: Floats
    bias: Floats

    @classmethod
    def mean(cls, models: list["Additive"], shares: list[float] | None = None) -> "Additive":
        weight = np.average([model.weight for model in models], 0, shares)
        return cls(weight, np.average([model.bias for model in models], 0, shares))

    def scaled(self, by: float) -> "Additive":
        return Additive(by * self.weight, by * self.bias)

    def __call__(self, terms: Floats) -> Floats:
        return terms @ self.weight + self.bias


def fit_additive(terms: Floats, phases: Phases, ramps: Ramps, usable: Bools) -> Additive:
    """Alternate Newton steps on usable terms' coefficients with updates of their variances."""
    waves = phases.waves(_WAVES)
    wave, ramp = _promising(terms, phases, ramps, usable)
    prior = _Prior(wave, ramp, ramps, _timings(phases))
    # The intercepts come last: a column of ones under each wave.
    design = np.column_stack([terms, np.ones(len(terms), dtype=np.float32)])
    wave, ramp = np.r_[wave, : len(waves)], np.r_[ramp, [terms.shape[1]] * len(waves)]

    def by_output(coefficients: Floats) -> Floats:
        table = np.zeros((design.shape[1], len(waves)))
        table[ramp, wave] = coefficients
        return (table @ waves).astype(np.float32)

    def log_ratios(coefficients: Floats) -> Floats:
        return phases.log_ratios(design @ by_output(coefficients))

    def best_size(coefficients: Floats, move: Floats) -> float:
        """The objective is convex, so the search stops where it first rises."""
        start, change, best = log_ratios(coefficients), log_ratios(move), (np.inf, 0.0)
        for size in (1, 0.5, 0.25, 0.1, 0.01):
            penalty = ((coefficients + size * move) ** 2 / prior.variance).sum() / 2
            if (objective := phases.loss(start + size * change) + penalty) > best[0]:
                break
            best = objective, size
        return best[1]

    coefficients = np.zeros(len(ramp))
    blocks = [(np.flatnonzero(wave == m), design[:, ramp[wave == m]]) for m in range(len(waves))]
    courses = [phases.log_ratios(course) for course in waves.astype(np.float32)]
    for step in range(_NEWTON_STEPS):
        expected = phases.expected_at(log_ratios(coefficients))
        # By the last step it has all but stopped changing.
        if step < _NEWTON_STEPS - 1:
            curvature = phases.worth * _curvature(blocks, expected, courses)
        surprise = phases.by_output(phases.events - expected)
        pull = phases.worth * (design.T @ surprise @ waves.T)[ramp, wave]
        pull += curvature @ coefficients
        for _ in range(_EVIDENCE_STEPS if 0 < step < _NEWTON_STEPS - 1 else 0):
            covariance = np.linalg.inv(curvature + np.diag(1 / prior.variance))
            prior.update(covariance @ pull, covariance.diagonal())
        move = np.linalg.solve(curvature + np.diag(1 / prior.variance), pull) - coefficients
        coefficients = coefficients + best_size(coefficients, move) * move
    table = by_output(coefficients)
    return Additive(table[:-1], table[-1])


class _Prior:
    """Each coefficient's variance: one shared by its family, times its own feature's relevance."""

    def __init__(self, wave: Ints, ramp: Ints, ramps: Ramps, timings: Ints) -> None:
        self.n_waves, timing = len(timings), timings[wave]
        kind = ramps.kind[ramp]
        self.family = 3 * np.where(kind == Kind.FLAG, Kind.TREND, kind) + timing
        # A step stands on its own, so that a true threshold can displace the feature's curve.
        self.owner = np.where(kind == Kind.STEP, len(ramps.kind) + ramp, ramps.feature[ramp])
        self.start = _PRIOR_VARIANCE.ravel()[self.family]
        self.damping = 1 / np.where(timing == 1, wave, 1) ** 2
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


def _timings(phases: Phases) -> Ints:
    """Each wave's column among the prior variances."""
    timings = np.arange(min(_WAVES, len(phases.hazard))).clip(max=1)
    return timings if phases.spikes is None else np.r_[timings, 2]


def _promising(terms: Floats, phases: Phases, ramps: Ramps, usable: Bools) -> tuple[Ints, Ints]:
    """The wave and ramp of the coefficients that promise most, as many as Newton's method suits."""
    residuals = phases.residuals(_WAVES)
    variance = _PRIOR_VARIANCE[ramps.kind][:, _timings(phases)].T
    promise = variance * (np.square(residuals.T @ terms) + np.square(terms).sum(axis=0))
    best = np.argsort(-promise * usable, axis=None)[: min(_MAX_TERMS, len(promise) * usable.sum())]
    wave, ramp = np.unravel_index(best, promise.shape)
    return wave, ramp


def _curvature(
    blocks: list[tuple[Ints, Floats]], expected: Floats, courses: list[Floats]
) -> Floats:
    """The loss's Hessian, from each wave's positions among the coefficients, columns and course."""
    size = sum(len(positions) for positions, _ in blocks)
    curvature = np.empty((size, size))
    for a, (rows, left) in enumerate(blocks):
        for b, (columns, right) in enumerate(blocks[: a + 1]):
            weights = np.einsum("...j,...j", expected, courses[a] * courses[b])
            if a == b:
                # NumPy multiplies a matrix by its own transpose in half the time.
                scaled = left * np.sqrt(weights)[:, None]
                block = scaled.T @ scaled
            else:
                block = (left * weights[:, None]).T @ right
            curvature[np.ix_(rows, columns)], curvature[np.ix_(columns, rows)] = block, block.T
    return curvature
