"""The prior over time-varying coefficients, and its two finite approximations.

The kernel is Σ_j x_j x'_j σ_j² exp(-(t - s)² / 2ℓ_j²), so f(t, x) = x · β(t) with an independent
process β_j per input. Both approximations write β(t) = P(t) w + residual, where w is standard
normal. Only w is learned: the residual keeps its prior.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
import torch
from scipy.cluster.vq import kmeans
from torch import Tensor, nn

from kernet_core.arrays import Floats
from kernet_core.models.gp.likelihoods import Likelihood
from kernet_core.survival.splits import sample_rows

INTERCEPT_SCALE, INTERCEPT_LENGTH = 1.0, 0.5
EFFECT_SCALE, EFFECT_LENGTH = 1.0, 1.0
JITTER = 1e-6
MAX_CLUSTERED_ROWS = 4000


class Prior(nn.Module, ABC):
    """Learns each input's scale σ and length ℓ. Input 0 is the intercept."""

    def __init__(self, likelihood: Likelihood) -> None:
        super().__init__()
        n_effects = likelihood.design.shape[1] - 1
        self.clock = torch.from_numpy(likelihood.timeline.clock)
        # Priors are per standard deviation. A level counts as an even split, however rare it is.
        deviations = likelihood.design[:, 1:].numpy().std(axis=0).clip(min=0.5)
        scales = np.r_[INTERCEPT_SCALE, EFFECT_SCALE / math.sqrt(n_effects) / deviations]
        self.usual_scales = torch.from_numpy(scales / likelihood.link.slope)
        self.usual_lengths = torch.from_numpy(np.r_[INTERCEPT_LENGTH, [EFFECT_LENGTH] * n_effects])
        self.log_scales = nn.Parameter(torch.zeros_like(self.usual_scales))
        self.log_lengths = nn.Parameter(torch.zeros_like(self.usual_lengths))

    @property
    def scales(self) -> Tensor:
        return self.usual_scales * self.log_scales.exp()

    @property
    def lengths(self) -> Tensor:
        return self.usual_lengths * self.log_lengths.exp()

    def penalty(self) -> Tensor:
        """Minus the log density of unit normal priors on log σ and log ℓ, about their usual."""
        return (self.log_scales.square() + self.log_lengths.square()).sum() / 2

    def kernel(self) -> Tensor:
        """Each coefficient's exact covariance over time, shaped (inputs, steps, steps)."""
        gaps = (self.clock[:, None] - self.clock) / self.lengths[:, None, None]
        return self.scales[:, None, None] ** 2 * (-(gaps**2) / 2).exp()

    @abstractmethod
    def loadings(self) -> Tensor:
        """P, shaped (steps, inputs, weights)."""

    @abstractmethod
    def draw(self, n_draws: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Joint prior draws of β, shaped (steps, inputs, draws), and w, shaped (weights, draws)."""


class PseudoInputs(Prior):
    """w is the whitened value of f at the k-means centres of the rows' times and inputs."""

    def __init__(self, likelihood: Likelihood, count: int | None, rng: np.random.Generator) -> None:
        super().__init__(likelihood)
        n_rows, n_inputs = likelihood.design.shape
        count = count or max(n_inputs * _weights_per_input(n_inputs), 20)
        rows = sample_rows(n_rows, max(MAX_CLUSTERED_ROWS, count), rng)
        # Time weighs as much as all inputs together, or wide data would centre every cluster
        # on the middle of follow-up.
        clock = likelihood.timeline.clock * math.sqrt(12 * n_inputs)
        points = np.c_[clock[likelihood.last_step.numpy()[rows]], likelihood.design.numpy()[rows]]
        centres = _cluster_centres(points, count, rng)
        self.steps = torch.from_numpy(np.abs(centres[:, :1] - clock).argmin(axis=1))
        self.points = torch.from_numpy(centres[:, 1:])

    def loadings(self) -> Tensor:
        cross, root = self._covariances()
        whitened = torch.linalg.solve_triangular(
            root.T, cross.flatten(0, 1), upper=True, left=False
        )
        return whitened.reshape(cross.shape)

    def draw(self, n_draws: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(self.kernel())
        noise = _normal(rng, *values.shape, n_draws) * values.clamp(min=0).sqrt()[..., None]
        paths = (vectors @ noise).transpose(0, 1)
        f = self._at_points(paths) + math.sqrt(JITTER) * _normal(rng, len(self.points), n_draws)
        return paths, torch.linalg.solve_triangular(self._covariances()[1], f, upper=False)

    def _covariances(self) -> tuple[Tensor, Tensor]:
        """The covariance of β with f at the pseudo-inputs, and the Cholesky root of f's own."""
        cross = self.kernel().transpose(0, 1)[:, :, self.steps] * self.points.T
        own = self._at_points(cross) + JITTER * torch.eye(len(self.points), dtype=cross.dtype)
        return cross, torch.linalg.cholesky(own)

    def _at_points(self, paths: Tensor) -> Tensor:
        """f at each pseudo-input, from coefficients shaped (steps, inputs, anything)."""
        return (self.points @ paths)[self.steps, torch.arange(len(self.steps))]


class RandomFeatures(Prior):
    """Each coefficient is a sum of `count` sines and cosines with random frequencies.

    Over one follow-up these waves are nearly collinear, so w holds only each input's leading
    principal directions. That leaves room for a full covariance between inputs, without which
    correlated features would get bands that are far too narrow.
    """

    def __init__(self, likelihood: Likelihood, count: int, rng: np.random.Generator) -> None:
        super().__init__(likelihood)
        self.frequencies = _normal(rng, len(self.usual_scales), count)

    def waves(self) -> Tensor:
        """The random features, shaped (inputs, steps, 2 × count)."""
        angles = self.clock[:, None] * (self.frequencies / self.lengths[:, None])[:, None]
        heights = self.scales[:, None, None] / math.sqrt(self.frequencies.shape[1])
        return heights * torch.cat([angles.cos(), angles.sin()], dim=2)

    def loadings(self) -> Tensor:
        waves = self.waves()
        kept = waves @ _leading_directions(waves)
        own_input = torch.eye(len(waves), dtype=waves.dtype)
        return (kept.transpose(0, 1)[:, :, None] * own_input[:, :, None]).flatten(2)

    def draw(self, n_draws: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        waves = self.waves()
        weights = _normal(rng, len(waves), waves.shape[2], n_draws)
        kept = _leading_directions(waves).mT @ weights
        return (waves @ weights).transpose(0, 1), kept.flatten(0, 1)


def _weights_per_input(n_inputs: int) -> int:
    """Enough to trace any smooth effect, and fewer on wide data, where their cube is the cost."""
    return min(max(300 // n_inputs, 3), 10)


def _leading_directions(waves: Tensor) -> Tensor:
    """Orthonormal directions among each input's weights, shaped (inputs, 2 × count, kept)."""
    waves = waves.detach()
    shapes = torch.linalg.eigh(waves @ waves.mT).eigenvectors.flip(2)
    return torch.linalg.qr(waves.mT @ shapes[:, :, : _weights_per_input(len(waves))]).Q


def _cluster_centres(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    distinct = np.unique(points, axis=0)
    if len(distinct) <= count:
        return distinct
    return kmeans(distinct, rng.choice(distinct, count, replace=False), thresh=1e-3)[0]


def _normal(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal(shape))
