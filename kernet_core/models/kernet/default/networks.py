"""A few small networks that learn what an additive model cannot: interactions."""

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn
from torch.nn.functional import embedding

from kernet_core.arrays import Bools, Floats
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO, Phases, with_spikes
from kernet_core.models.training import Schedule, minimise, torch_generator
from kernet_core.progress import Tracker

_WIDTH = 48
_PENALTY = 1.5
# Past this many events the penalty grows with them: a minibatch's noise does not shrink.
_PENALTY_EVENTS = 3000
_JITTER = 0.4
_JITTER_EVENTS = 2000
_JITTER_ROWS = 2048
_VALIDATION_ROWS = 10_000


class Networks(nn.Module):
    """Perceptrons with two hidden layers, stacked so that one product runs them all."""

    def __init__(self, n_terms: int, n_members: int, width: int, n_outputs: int) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.zeros(n_terms, n_members, width))
        self.first_bias = nn.Parameter(torch.zeros(n_members * width))
        self.second = nn.Parameter(torch.zeros(n_members, width, width))
        self.second_bias = nn.Parameter(torch.zeros(n_members, 1, width))
        self.last = nn.Parameter(torch.zeros(n_members, width, n_outputs))
        self.last_bias = nn.Parameter(torch.zeros(n_members, 1, n_outputs))

    def forward(self, terms: Tensor) -> Tensor:
        """Each member's output, shaped (members, rows, outputs).

        `terms` is shaped (rows, terms), or (members, rows, terms) to give each its own rows.
        """
        first, bias = self.first.transpose(0, 1), self.first_bias.view_as(self.second_bias)
        hidden = torch.baddbmm(bias, terms.expand(len(first), -1, -1), first).relu_()
        hidden = torch.baddbmm(self.second_bias, hidden, self.second).relu_()
        return torch.baddbmm(self.last_bias, hidden, self.last)

    def transform_outputs(self, matrix: Tensor) -> None:
        """From now on, give `outputs @ matrix`."""
        self.last.data, self.last_bias.data = self.last.data @ matrix, self.last_bias.data @ matrix

    def scale(self, by: Floats) -> None:
        """Multiply each output by its own number."""
        self.transform_outputs(torch.from_numpy(np.diag(by)).float())


def fit_networks(
    terms: Floats,
    causes: list[Phases],
    held_out: Bools,
    usable: Bools,
    rng: np.random.Generator,
    tracker: Tracker,
) -> Networks:
    """Each member learns every cause from its `usable` terms. Its `held_out` rows validate it."""
    (n_rows, n_terms), n_phases = terms.shape, len(causes[0].hazard)
    n_events, generator = sum(phases.n_events for phases in causes), torch_generator(rng)
    # The outputs are trained as the heights of damped waves, so effects change smoothly in time.
    damping = np.r_[0.3 / np.arange(1, n_phases + 1), [0.3] * (causes[0].spikes is not None)]
    waves = torch.from_numpy(
        block_diag(*(damping[:, None] * c.waves(n_phases) for c in causes))
    ).float()
    networks = Networks(n_terms, len(held_out), _WIDTH, len(waves))
    nn.init.normal_(networks.first, std=0.5 * n_terms**-0.5, generator=generator)
    nn.init.normal_(networks.first_bias, std=0.3, generator=generator)
    nn.init.normal_(networks.second, std=_WIDTH**-0.5, generator=generator)
    # Noise on the terms smooths the fit. It fades as events become plentiful, and is drawn once.
    jitter = torch.randn(_JITTER_ROWS, n_terms, generator=generator)
    jitter *= _JITTER * min(1.0, (_JITTER_EVENTS / n_events) ** 0.5)
    inputs, events, expected, spikes = torch.from_numpy(terms), *_stacked(causes)
    worth = n_events / float(events.sum())
    penalty = _PENALTY * max(1.0, n_events / _PENALTY_EVENTS) / max(worth * (~held_out).sum(), 1)
    learning, validating = _rows_of_each(~held_out), _rows_of_each(held_out)
    validating = validating[:, : _VALIDATION_ROWS // len(held_out)]
    mask = torch.from_numpy(usable[:, None]).float()
    validation_inputs = embedding(validating, inputs) * mask

    # `embedding` gathers rows several times as fast as indexing does.
    def loss(rows: Tensor, given: Tensor) -> Tensor:
        log_ratios = networks(given) @ waves
        if spikes is not None:
            outputs = log_ratios.unflatten(2, (len(causes), -1))
            log_ratios = with_spikes(
                outputs, embedding(rows, spikes).unflatten(2, (len(causes), -1))
            ).flatten(2)
        log_ratios = log_ratios.clamp(max=MAX_LOG_RATIO)
        losses = embedding(rows, expected) * log_ratios.exp() - embedding(rows, events) * log_ratios
        return losses.sum() / max(rows.numel(), 1)

    def batch_loss(places: Tensor) -> Tensor:
        rows, start = learning[:, places], int(rng.integers(_JITTER_ROWS - len(places)))
        given = embedding(rows, inputs).add_(jitter[start : start + len(places)]).mul_(mask)
        # A group lasso takes whole terms out of a member, which silences useless features.
        size = torch.linalg.vector_norm(networks.first, dim=2).sum()
        size = size + networks.second.square().sum() + networks.last.square().sum()
        return loss(rows, given) + penalty * size

    def validation_loss() -> float:
        return loss(validating, validation_inputs).item()

    schedule = _schedule(n_rows, learning.shape[1] / n_rows)
    minimise(networks, batch_loss, learning.shape[1], schedule, rng, tracker, validation_loss)
    networks.first.data *= mask.permute(2, 0, 1)
    networks.transform_outputs(waves)
    return networks


def _stacked(causes: list[Phases]) -> tuple[Tensor, Tensor, Tensor | None]:
    """Every cause's events, expected events and spikes, side by side."""
    events = torch.from_numpy(np.hstack([phases.events for phases in causes]))
    expected = torch.from_numpy(np.hstack([phases.expected for phases in causes]))
    spikes = [torch.from_numpy(phases.spikes) for phases in causes if phases.spikes is not None]
    return events, expected, torch.hstack(spikes) if spikes else None


def _rows_of_each(chosen: Bools) -> Tensor:
    """Each member's chosen rows, some repeated so that all have as many."""
    most = chosen.sum(axis=1).max()
    return torch.from_numpy(np.stack([np.resize(np.flatnonzero(own), most) for own in chosen]))


def _schedule(n_rows: int, share: float) -> Schedule:
    steps = int(np.clip(n_rows / 125, 200, 1000))
    return Schedule(
        steps,
        batch_size=round(share * (256 if n_rows < 20_000 else 512)),
        learning_rate=0.02,
        anneal=True,
        check_every=steps // 16,
        patience=5,
    )
