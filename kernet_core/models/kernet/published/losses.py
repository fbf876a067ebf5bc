"""The paper's losses, as pure functions of tensors."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.survival.outcome import Outcome

_LEAST_WEIGHT = 1e-12
_LEAST_CHANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Targets:
    """Outcomes on a grid: each row's last step at risk (or -1), and whether it had the event."""

    step: Tensor
    event: Tensor
    n_steps: int

    @classmethod
    def on(cls, grid: TimeGrid, y: Outcome) -> "Targets":
        spans = grid.spans(y)
        return cls(torch.tensor(spans.last), torch.tensor(spans.cause > 0), len(grid))

    def __getitem__(self, rows: Tensor | slice) -> "Targets":
        return Targets(self.step[rows], self.event[rows], self.n_steps)

    @property
    def outlived(self) -> Tensor:
        """Whether each row came through each step without the event, shaped (rows, steps)."""
        return torch.arange(self.n_steps) < (self.step + ~self.event)[:, None]

    def at_event(self, values: Tensor) -> Tensor:
        """From values shaped (rows, steps), each event's own, shaped (events,)."""
        return values.gather(1, self.step.clamp_min(0)[:, None])[self.event, 0]


def gaussian_kernel(left: Tensor, right: Tensor) -> Tensor:
    """exp(-distance²) between points shaped (m, d) and (n, d), shaped (m, n)."""
    # Padding with the squared norms lets one product give the whole exponent.
    ours, theirs = (side.square().sum(dim=1, keepdim=True) for side in (left, right))
    left = torch.cat([2 * left, -ours, -torch.ones_like(ours)], dim=1)
    right = torch.cat([right, torch.ones_like(theirs), theirs], dim=1)
    return (left @ right.T).exp_()


def kernel_hazard(kernel: Tensor, known: Targets) -> Tensor:
    """Equation 2.2: h[i, l] = Σ_j K[j, i]·(j has the event in l) / Σ_j K[j, i]·(j at risk in l).

    `kernel` is shaped (known rows, rows) and the result (rows, steps). 0/0 is 0.
    """
    # One bucket per step and status, after a first for those censored before any step.
    width = known.n_steps + 1
    buckets = kernel.new_zeros(2 * width, kernel.shape[1])
    buckets = buckets.index_add(0, known.step + 1 + width * known.event, kernel)
    censored, events = buckets.T.contiguous().view(-1, 2, width)[:, :, 1:].unbind(dim=1)
    return events / still_at_risk(events + censored).clamp_min(_LEAST_WEIGHT)


def leave_one_out_hazard(points: Tensor, targets: Targets) -> Tensor:
    """Equation 2.6: each row's hazard from the other rows, shaped (rows, steps)."""
    kernel = gaussian_kernel(points, points).clone().fill_diagonal_(0)
    return kernel_hazard(kernel, targets)


def still_at_risk(leaving: Tensor) -> Tensor:
    """Equation 3.8: those at risk in each step from those who leave in it, as (rows, steps)."""
    return leaving.flip(1).cumsum(dim=1).flip(1)


def likelihood_loss(hazard: Tensor, targets: Targets) -> Tensor:
    """The mean over rows of -log h in the step of the event, and -log(1 - h) in those outlived."""
    lived = (1 - hazard).clamp_min(_LEAST_CHANCE).log() * targets.outlived
    died = targets.at_event(hazard).clamp_min(_LEAST_CHANCE).log()
    return -(lived.sum() + died.sum()) / len(hazard)


def ranking_loss(hazard: Tensor, targets: Targets, sigma: float) -> Tensor:
    """Σ exp((S_i(t_i) - S_j(t_i)) / sigma) / rows², over events i and rows j that outlived t_i.

    The exponential splits into a factor for i and one for j, so no table of pairs is needed.
    """
    survival = (1 - hazard).clamp_min(_LEAST_CHANCE).log().cumsum(dim=1).exp()
    others = ((survival / -sigma).exp() * targets.outlived).sum(dim=0)
    cases = (targets.at_event(survival) / sigma).exp()
    return cases @ others.index_select(0, targets.step[targets.event]) / len(hazard) ** 2


@dataclass(frozen=True)
class SurvivalLoss:
    """Equation 2.7: eta × the likelihood loss + (1 - eta) × the ranking loss."""

    eta: float
    sigma_rank: float

    def __call__(self, hazard: Tensor, targets: Targets) -> Tensor:
        ranking = ranking_loss(hazard, targets, self.sigma_rank)
        return self.eta * likelihood_loss(hazard, targets) + (1 - self.eta) * ranking


def kernel_match_loss(points: Tensor, wanted: Tensor) -> Tensor:
    """Equation 4.1: the mean over pairs of (exp(-distance²) - wanted)². Both diagonals are 1."""
    squares = torch.nn.functional.mse_loss(gaussian_kernel(points, points), wanted, reduction="sum")
    return squares / max(len(points) * (len(points) - 1), 1)
