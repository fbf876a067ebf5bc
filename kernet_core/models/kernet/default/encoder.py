"""The default encoder: from a record to a forecast, and from the forecast to a point."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kernet_core.arrays import Floats
from kernet_core.models.kernet.default.networks import Networks
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO
from kernet_core.models.kernet.default.ramps import ramp_terms


class DefaultEncoder(nn.Module):
    """Ramps, then log hazard ratios by phase, then chances of the event, then their main axes.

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
    reasons: Tensor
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
        self.networks = Networks(n_terms, n_members, width, n_phases)
        self.register_buffer("source", torch.zeros(n_terms, dtype=torch.long))
        shapes = {
            **dict.fromkeys(["low", "high", "centre", "gain"], (n_terms,)),
            **dict.fromkeys(["bias", "hazard"], (n_phases,)),
            **dict.fromkeys(["origin", "floor", "ceiling"], (n_axes,)),
            "weight": (n_terms, n_phases),
            "axes": (n_phases + 1, n_axes),
            "reasons": (n_terms, n_axes),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    @classmethod
    def assemble(cls, networks: Networks, **arrays: Floats) -> "DefaultEncoder":
        """The encoder with these networks, and an array for each buffer."""
        n_terms, n_members, width = networks.first.shape
        encoder = cls(n_terms, n_members, width, len(arrays["hazard"]), len(arrays["origin"]))
        state = {name: torch.tensor(values.copy()) for name, values in arrays.items()}
        encoder.load_state_dict(state | networks.state_dict(prefix="networks."))
        return encoder

    def forward(self, inputs: Tensor) -> Tensor:
        terms = ramp_terms(inputs, self.source, self.low, self.high, self.centre, self.gain)
        log_ratios = torch.addmm(self.bias, terms, self.weight) + self.networks(terms).sum(dim=0)
        points = root_chances(log_ratios, self.hazard) @ self.axes + terms @ self.reasons
        return (points - self.origin).clamp(self.floor, self.ceiling)


def root_chances(log_ratios: Tensor, hazard: Tensor) -> Tensor:
    """The square roots of the chance of an event in each phase, and of none at all.

    Distances between them are Hellinger's: equal ones are equally easy to tell from counts.
    """
    within = log_ratios.clamp(max=MAX_LOG_RATIO).exp_().mul_(-hazard)
    alive = pad(within.cumsum(dim=1), (1, 0)).exp_()
    return alive.mul_(pad(within.expm1_().neg_(), (0, 1), value=1.0)).sqrt_()
