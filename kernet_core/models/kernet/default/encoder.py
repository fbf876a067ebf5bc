"""The default encoder: from a record to its forecast curve, and from the curve to a point."""

from typing import Any

import torch
from torch import Tensor, nn

from kernet_core.models.kernet.default.networks import Networks
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO


class DefaultEncoder(nn.Module):
    """Ramps, then log hazard ratios by phase, then a survival curve, then its main axes.

    `DefaultEncoder(**encoder.config)` rebuilds its shape for a saved state.
    """

    source: Tensor
    low: Tensor
    high: Tensor
    centre: Tensor
    gain: Tensor
    weight: Tensor
    bias: Tensor
    hazard: Tensor
    axes: Tensor
    origin: Tensor
    floor: Tensor
    ceiling: Tensor

    def __init__(
        self, n_terms: int, n_members: int, width: int, n_phases: int, n_axes: int
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "n_terms": n_terms,
            "n_members": n_members,
            "width": width,
            "n_phases": n_phases,
            "n_axes": n_axes,
        }
        self.networks = Networks(n_members, n_terms, width, n_phases)
        self.register_buffer("source", torch.zeros(n_terms, dtype=torch.long))
        shapes = {
            **dict.fromkeys(["low", "high", "centre", "gain"], (n_terms,)),
            **dict.fromkeys(["bias", "hazard"], (n_phases,)),
            **dict.fromkeys(["origin", "floor", "ceiling"], (n_axes,)),
            "weight": (n_terms, n_phases),
            "axes": (n_phases, n_axes),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, inputs: Tensor) -> Tensor:
        terms = ramp_terms(inputs, self.source, self.low, self.high, self.centre, self.gain)
        log_ratios = torch.addmm(self.bias, terms, self.weight) + self.networks(terms).sum(dim=0)
        points = curve_angles(log_ratios, self.hazard) @ self.axes - self.origin
        return points.clamp(self.floor, self.ceiling)


def ramp_terms(
    inputs: Tensor, source: Tensor, low: Tensor, high: Tensor, centre: Tensor, gain: Tensor
) -> Tensor:
    return inputs.T[source].T.clamp_(low, high).sub_(centre).mul_(gain)


def curve_angles(log_ratios: Tensor, hazard: Tensor) -> Tensor:
    """arccos √S at the end of each phase: equal distances are equally easy to tell from counts."""
    cumulative = (log_ratios.clamp(max=MAX_LOG_RATIO).exp() * hazard).cumsum(dim=1)
    return torch.exp(-cumulative / 2).arccos()
