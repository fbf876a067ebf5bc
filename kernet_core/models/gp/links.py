"""How the Gaussian process f scales the baseline hazard, and the expectations that this needs."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from kernet_core.arrays import Floats

# Keeps a wild row's hazard ratio, and sums of such ratios, finite and above zero.
MAX_LOG_RATIO = 200.0
SERIES_TERMS = 80
SERIES_LIMIT = 50.0


class Link(ABC):
    """A hazard ratio as a function of f, equal to 1 at f = 0, the prior mean."""

    slope: float
    """The slope of the log ratio at 0, which puts both links' priors on one scale."""
    shift_cancels: bool
    """Whether adding one number to every row's f leaves their ratios to each other unchanged."""

    @abstractmethod
    def ratio(self, f: Floats) -> Floats: ...

    @abstractmethod
    def expected_ratio(self, mean: Tensor, variance: Tensor) -> Tensor: ...

    @abstractmethod
    def expected_log_ratio(self, mean: Tensor, variance: Tensor) -> Tensor: ...


class Exponential(Link):
    """exp(f): each coefficient is a log hazard ratio."""

    slope = 1.0
    shift_cancels = True

    def ratio(self, f: Floats) -> Floats:
        return np.exp(f.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO))

    def expected_ratio(self, mean: Tensor, variance: Tensor) -> Tensor:
        return (mean + variance / 2).clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO).exp()

    def expected_log_ratio(self, mean: Tensor, variance: Tensor) -> Tensor:
        return mean


class Square(Link):
    """(1 + f)². The hazard rises again below f = -1, so the safest rows can look risky."""

    slope = 2.0
    shift_cancels = False

    def ratio(self, f: Floats) -> Floats:
        return (1 + f) ** 2

    def expected_ratio(self, mean: Tensor, variance: Tensor) -> Tensor:
        return (1 + mean) ** 2 + variance

    def expected_log_ratio(self, mean: Tensor, variance: Tensor) -> Tensor:
        return expected_log_square(1 + mean, variance + 1e-10)


LINKS: dict[str, Link] = {"exponential": Exponential(), "square": Square()}


def expected_log_square(mean: Tensor, variance: Tensor) -> Tensor:
    """E log g² for a normal g. Quadrature fails here, because the log is singular at 0.

    g²/variance is a Poisson mixture of central chi-squares, whose log means are digammas.
    Far from zero, an asymptotic series takes over.
    """
    signal = mean**2 / variance
    # Each branch is clamped to its own range, or the unused one would give NaN gradients.
    rate, far = signal.clamp(1e-12, SERIES_LIMIT)[..., None] / 2, signal.clamp(min=SERIES_LIMIT)
    counts = torch.arange(SERIES_TERMS, dtype=mean.dtype)
    poisson = (counts * rate.log() - rate - torch.lgamma(counts + 1)).exp()
    mixture = poisson @ torch.digamma(counts + 0.5) + np.log(2)
    asymptote = far.log() - 1 / far - 3 / (2 * far**2) - 5 / far**3 - 105 / (4 * far**4)
    return variance.log() + torch.where(signal <= SERIES_LIMIT, mixture, asymptote)
