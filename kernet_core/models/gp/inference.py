"""Variational inference: natural-gradient steps for the weights, Adam for the kernel.

Each time step's expected log-likelihood is replaced by its tangent, a quadratic in that step's
coefficients. Under the tangents the best Gaussian q(w) has a closed form, and the tangents are
then taken again nearer to it. Where this settles, q maximises the evidence lower bound. It takes
tens of passes, where gradient descent on q's covariance takes thousands.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kernet_core.arrays import Floats
from kernet_core.models.gp.likelihoods import Likelihood
from kernet_core.models.gp.priors import Prior
from kernet_core.models.training import Schedule, minimise
from kernet_core.progress import Tracker

UPDATES = 50
LEARNING_RATE = 0.2
MAX_UNBATCHED_ROWS = 2000
N_BATCHES = 3
CHUNK_VALUES = 2**18
DAMPING = 0.7
# A tangent to exp() is only good nearby: no row's log hazard may rise by more in one move.
MAX_RISE = 2.0


class Tangents:
    """Per step, constant + linear · β - β' precision β / 2, taken at N(mean, covariance)."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        n_steps, n_inputs = len(likelihood.timeline), likelihood.design.shape[1]
        self.constant = torch.zeros(n_steps, dtype=torch.float64)
        self.mean, self.linear = torch.zeros(2, n_steps, n_inputs, dtype=torch.float64)
        self.covariance, self.precision = self.mean.new_zeros(2, n_steps, n_inputs, n_inputs)

    def move(self, steps: Tensor, mean: Tensor, covariance: Tensor) -> None:
        """Take these steps' tangents again, part of the way to the given moments."""
        inputs = self.likelihood.inputs(steps, self.mean[steps])
        old = _moments_of_f(inputs, self.mean[steps], self.covariance[steps])
        new = _moments_of_f(inputs, mean, covariance)
        share = _safe_share(old, new, self.likelihood.at_risk(steps))
        mean = self.mean[steps].lerp(mean, share)
        covariance = self.covariance[steps].lerp(covariance, share[..., None])
        f = old.lerp(new, share).requires_grad_()
        with torch.enable_grad():
            value = self.likelihood.expected(steps, f[0], f[1])
            by_mean, by_variance = torch.autograd.grad(value.sum(), f)[0]
        # The square link is not concave near its zero; such rows add no precision.
        precision = inputs.mT @ (inputs * (-2 * by_variance).clamp(min=0)[..., None])
        slope, pull = (by_mean[:, None] @ inputs)[:, 0], (precision @ mean[..., None])[..., 0]
        spread = (precision * covariance).sum((1, 2))
        self.constant[steps] = value.detach() - ((slope + pull / 2) * mean).sum(1) + spread / 2
        self.linear[steps], self.precision[steps] = slope + pull, precision
        self.mean[steps], self.covariance[steps] = mean, covariance


@dataclass(frozen=True, eq=False)
class Posterior:
    """q(w) = N(weights, (root root')⁻¹), and the evidence lower bound under the tangents."""

    prior: Prior
    loadings: Tensor
    weights: Tensor
    root: Tensor
    bound: Tensor

    @classmethod
    def solve(cls, prior: Prior, tangents: Tangents) -> "Posterior":
        # Copies, because the tangents move on before the bound's gradient is taken.
        linear, precision = tangents.linear.clone(), tangents.precision.clone()
        loadings = prior.loadings()
        flat = loadings.flatten(0, 1)
        gained = flat.T @ (precision @ loadings).flatten(0, 1)
        root = torch.linalg.cholesky(gained + torch.eye(len(gained), dtype=gained.dtype))
        linear = linear.flatten() @ flat
        weights = torch.cholesky_solve(linear[:, None], root)[:, 0]
        residual = precision.diagonal(dim1=1, dim2=2).sum(0) @ prior.scales**2 - gained.trace()
        fit = tangents.constant.sum() + (linear @ weights - residual) / 2
        return cls(prior, loadings, weights, root, fit - root.diagonal().log().sum())

    def moments(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and covariance of the coefficients in each of these steps."""
        loadings = self.loadings[steps]
        learned = torch.linalg.solve_triangular(
            self.root.T, loadings.flatten(0, 1), upper=True, left=False
        ).reshape(loadings.shape)
        residual = torch.diag(self.prior.scales**2) - loadings @ loadings.mT
        return loadings @ self.weights, learned @ learned.mT + residual

    @torch.no_grad()
    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """Whole coefficient paths, shaped (steps, inputs, draws), centred exactly on the mean.

        Swapping a prior draw's weights for posterior ones keeps its residual, joint over time.
        """
        paths, prior_weights = self.prior.draw(n_draws, rng)
        noise = torch.from_numpy(rng.standard_normal(prior_weights.shape))
        noise = torch.linalg.solve_triangular(self.root.T, noise, upper=True)
        offsets = paths + self.loadings @ (noise - prior_weights)
        mean = (self.loadings @ self.weights)[..., None]
        return (mean + offsets - offsets.mean(2, keepdim=True)).contiguous().numpy()


def infer(
    prior: Prior, likelihood: Likelihood, rng: np.random.Generator, tracker: Tracker
) -> Posterior:
    """Train the prior's scales and lengths in place, and return the posterior under them."""
    n_steps, tangents = len(likelihood.timeline), Tangents(likelihood)
    chunk_size = max(CHUNK_VALUES // likelihood.design.numel(), 1)
    for chunk in torch.arange(n_steps).split(chunk_size):
        tangents.move(chunk, tangents.mean[chunk], tangents.covariance[chunk])

    def batch_loss(steps: Tensor) -> Tensor:
        posterior = Posterior.solve(prior, tangents)
        with torch.no_grad():
            # Neighbouring steps share most of their risk sets, so sorting wastes fewer rows.
            for chunk in steps.sort().values.split(chunk_size):
                tangents.move(chunk, *posterior.moments(chunk))
        return (prior.penalty() - posterior.bound) / len(likelihood.y)

    n_batches = 1 if len(likelihood.y) <= MAX_UNBATCHED_ROWS else N_BATCHES
    batch_size = math.ceil(n_steps / n_batches)
    schedule = Schedule(UPDATES, batch_size, LEARNING_RATE, anneal=True, check_every=1)
    minimise(prior, batch_loss, n_steps, schedule, rng, tracker)
    with torch.no_grad():
        return Posterior.solve(prior, tangents)


def _moments_of_f(inputs: Tensor, mean: Tensor, covariance: Tensor) -> Tensor:
    """The mean and the variance of f, stacked and shaped (2, steps, rows)."""
    variance = torch.linalg.vecdot(inputs @ covariance, inputs).clamp(min=0)
    return torch.stack([(inputs @ mean[..., None])[..., 0], variance])


def _safe_share(old: Tensor, new: Tensor, at_risk: Tensor) -> Tensor:
    """How much of the way from the old moments to the new each step may go, shaped (steps, 1)."""
    before, after = old[0] + old[1] / 2, new[0] + new[1] / 2
    # A row whose hazard is below the baseline's is free to rise to it.
    strain = (after - before) / (MAX_RISE - before.clamp(max=0)) * at_risk
    return 1 / strain.amax(1, keepdim=True).clamp(min=1 / DAMPING)
