"""The default encoder: from a record to a forecast, and from the forecast to a point."""

from typing import Any

import torch
from torch import Tensor, nn

from kernet_core.arrays import Floats
from kernet_core.models.kernet.default.clock import spikes_ahead
from kernet_core.models.kernet.default.networks import Networks
from kernet_core.models.kernet.default.phases import MAX_LOG_RATIO, with_spikes
from kernet_core.models.kernet.default.ramps import ramp_terms


class DefaultEncoder(nn.Module):
    """Ramps, then log hazard ratios by cause and phase, then their chances, then the main axes.

    `DefaultEncoder(**encoder.config)` rebuilds its shape for a saved state. `n_knots` is 0 unless
    the model follows spikes on a history's clock.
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
    clock: Tensor
    knots: Tensor
    ahead: Tensor
    cumulative: Tensor

    def __init__(
        self,
        n_terms: int,
        n_members: int,
        width: int,
        n_phases: int,
        n_axes: int,
        n_causes: int = 1,
        n_knots: int = 0,
    ) -> None:
        super().__init__()
        self.config: dict[str, Any] = {
            "n_terms": n_terms,
            "n_members": n_members,
            "width": width,
            "n_phases": n_phases,
            "n_axes": n_axes,
            "n_causes": n_causes,
            "n_knots": n_knots,
        }
        n_outputs = n_causes * (n_phases + bool(n_knots))
        self.networks = Networks(n_terms, n_members, width, n_outputs)
        self.register_buffer("source", torch.zeros(n_terms, dtype=torch.long))
        shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(["low", "high", "centre", "gain"], (n_terms,)),
            **dict.fromkeys(["origin", "floor", "ceiling"], (n_axes,)),
            "weight": (n_terms, n_outputs),
            "bias": (n_outputs,),
            "hazard": (n_causes * n_phases,),
            "axes": (n_causes * n_phases + 1, n_axes),
            "reasons": (n_terms, n_axes),
        }
        if n_knots:
            self.register_buffer("clock", torch.zeros((), dtype=torch.long))
            shapes |= {"knots": (n_knots,), "ahead": (n_phases + 1,)}
            shapes["cumulative"] = (2, n_causes, n_knots)
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    @classmethod
    def assemble(cls, networks: Networks, **arrays: Floats) -> "DefaultEncoder":
        """The encoder with these networks, and an array for each buffer."""
        (n_terms, n_members, width), (n_causes, n_phases) = (
            networks.first.shape,
            arrays["hazard"].shape,
        )
        n_axes, n_knots = len(arrays["origin"]), len(arrays.get("knots", ()))
        encoder = cls(n_terms, n_members, width, n_phases, n_axes, n_causes, n_knots)
        arrays["hazard"] = arrays["hazard"].ravel()
        state = {name: torch.tensor(values.copy()) for name, values in arrays.items()}
        encoder.load_state_dict(state | networks.state_dict(prefix="networks."))
        return encoder

    def forward(self, inputs: Tensor) -> Tensor:
        terms = ramp_terms(inputs, self.source, self.low, self.high, self.centre, self.gain)
        outputs = torch.addmm(self.bias, terms, self.weight) + self.networks(terms).sum(dim=0)
        log_ratios = outputs.unflatten(1, (self.config["n_causes"], -1))
        if self.config["n_knots"]:
            spikes = spikes_ahead(inputs, self.clock, self.knots, self.ahead, self.cumulative)
            log_ratios = with_spikes(log_ratios, spikes)
        roots = root_chances(log_ratios, self.hazard.view(log_ratios.shape[1:]))
        points = roots @ self.axes + terms @ self.reasons
        return (points - self.origin).clamp(self.floor, self.ceiling)


def root_chances(log_ratios: Tensor, hazard: Tensor) -> Tensor:
    """The square roots of the chance of each cause in each phase, and of no event at all.

    `log_ratios` is shaped (rows, causes, phases). Roots are used because a gap between them is as
    easy to see in counts where a chance is small as where it is large (Hellinger's distance).
    """
    within = log_ratios.clamp(max=MAX_LOG_RATIO).exp_().mul_(hazard)
    total = within.sum(dim=1, keepdim=True)
    so_far = total.cumsum(dim=2)
    chances = (total - so_far).exp_().mul_(total.neg().expm1_().neg_())
    if len(hazard) > 1:
        chances = within.mul_(chances.div_(total.clamp_(min=1e-30)))
    return torch.cat([chances.flatten(1), so_far[:, :, -1].neg().exp_()], dim=1).sqrt_()
