"""Small networks, one for each fold, that learn what an additive model cannot: interactions."""

import numpy as np
import torch
from torch import Tensor, nn

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO, Phases
from kernet_core.models.training import Schedule, minimise, torch_generator
from kernet_core.progress import Tracker

WIDTH = 32
_LASSO = 2.0
_RIDGE = 2.0
_NOISE = 0.3
_RATE = 0.02
_STEPS = 250
_MAX_STEPS = 1500
_PATIENCE = 5


class Networks(nn.Module):
    """Perceptrons with two hidden layers, stacked so that one product runs them all."""

    def __init__(self, n_members: int, n_terms: int, width: int, n_phases: int) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.zeros(n_terms, n_members, width))
        self.first_bias = nn.Parameter(torch.zeros(n_members * width))
        self.second = nn.Parameter(torch.zeros(n_members, width, width))
        self.second_bias = nn.Parameter(torch.zeros(n_members, 1, width))
        self.last = nn.Parameter(torch.zeros(n_members, width, n_phases))
        self.last_bias = nn.Parameter(torch.zeros(n_members, 1, n_phases))

    def forward(self, terms: Tensor) -> Tensor:
        """Each member's output, shaped (members, rows, phases)."""
        hidden = torch.addmm(self.first_bias, terms, self.first.flatten(1)).relu_()
        hidden = hidden.unflatten(1, self.first.shape[1:]).transpose(0, 1)
        hidden = torch.baddbmm(self.second_bias, hidden, self.second).relu_()
        return torch.baddbmm(self.last_bias, hidden, self.last)


def fit_networks(
    terms: Floats,
    phases: Phases,
    folds: Ints,
    n_folds: int,
    rng: np.random.Generator,
    tracker: Tracker,
) -> Networks:
    """Member k learns log hazard ratios from the rows outside fold k, and is validated on it."""
    generator, n_rows = torch_generator(rng), len(terms)
    networks = Networks(n_folds, terms.shape[1], WIDTH, len(phases.hazard))
    nn.init.normal_(networks.first, std=0.5 / terms.shape[1] ** 0.5, generator=generator)
    nn.init.normal_(networks.first_bias, std=0.3, generator=generator)
    nn.init.normal_(networks.second, std=WIDTH**-0.5, generator=generator)
    # The members train on damped waves, so that effects vary smoothly from phase to phase.
    waves = phases.waves(len(phases.hazard))
    damped = torch.tensor(0.3 * waves / np.arange(1, len(waves) + 1)[:, None], dtype=torch.float32)
    inputs, events, expected = map(torch.from_numpy, (terms, phases.events, phases.expected))
    held = torch.from_numpy(folds == np.arange(n_folds)[:, None])
    noise = _NOISE * min(1.0, (2000 / float(events.sum())) ** 0.5)
    jitter = noise * torch.randn(2048, terms.shape[1], generator=generator)

    def loss(rows: Tensor | slice, given: Tensor, counted: Tensor) -> Tensor:
        log_ratios = (networks(given) @ damped).clamp(max=MAX_LOG_RATIO)
        losses = (expected[rows] * log_ratios.exp() - events[rows] * log_ratios).sum(dim=2)
        return (losses * counted).sum() / counted.sum().clamp(min=1)

    def batch_loss(rows: Tensor) -> Tensor:
        start = int(rng.integers(len(jitter) - len(rows)))
        # The lasso takes whole terms out of a member, which silences useless features.
        penalty = _LASSO * torch.linalg.vector_norm(networks.first, dim=2).sum()
        penalty += _RIDGE * (networks.second.square().sum() + networks.last.square().sum())
        given = inputs[rows] + jitter[start : start + len(rows)]
        return loss(rows, given, ~held[:, rows]) + penalty / (n_rows * (n_folds - 1))

    watched = slice(0, 10_000)
    steps = int(np.clip(n_rows / 100, _STEPS, _MAX_STEPS))
    batch_size = 256 if n_rows < 20_000 else 512
    schedule = Schedule(
        steps, batch_size, _RATE, anneal=True, check_every=steps // 16, patience=_PATIENCE
    )
    minimise(
        networks,
        batch_loss,
        n_rows,
        schedule,
        rng,
        tracker,
        lambda: loss(watched, inputs[watched], held[:, watched]).item(),
    )
    with torch.no_grad():
        networks.last.copy_(networks.last @ damped)
        networks.last_bias.copy_(networks.last_bias @ damped)
    return networks
