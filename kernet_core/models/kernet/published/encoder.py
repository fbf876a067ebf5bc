"""Encoders onto the hypersphere: the paper's perceptron, or the caller's own module."""

import copy
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kernet_core.errors import SettingError

RADIUS = 1 / math.sqrt(0.1)
# A sphere in fewer dimensions leaves too little room, however few the features are.
_LEAST_DIMENSIONS = 4


class SphereEncoder(nn.Module):
    """`body`, then a projection onto the sphere. `config` is None for a caller's module."""

    def __init__(self, body: nn.Module, config: dict[str, Any] | None) -> None:
        super().__init__()
        self.body, self.config = body, config

    @classmethod
    def perceptron(
        cls, n_inputs: int, hidden_layers: Sequence[int], generator: torch.Generator
    ) -> "SphereEncoder":
        """ReLU and batch normalisation after each hidden layer, with He's initial weights."""
        widths = [n_inputs, *hidden_layers]
        layers: list[nn.Module] = []
        for n_in, n_out in pairwise(widths):
            layers += [_Affine(n_in, n_out, generator), nn.ReLU(), nn.BatchNorm1d(n_out)]
        dimensions = max(min(n_inputs, widths[-1]), _LEAST_DIMENSIONS)
        layers.append(_Affine(widths[-1], dimensions, generator))
        config = {"n_inputs": n_inputs, "hidden_layers": list(hidden_layers)}
        return cls(nn.Sequential(*layers), config)

    @classmethod
    def around(cls, module: nn.Module, inputs: Tensor) -> "SphereEncoder":
        """A copy of the caller's module, once it has shown that it can embed these rows."""
        body, (n_rows, n_inputs) = copy.deepcopy(module).eval(), inputs.shape
        advice = f"It must map a tensor shaped (rows, {n_inputs}) to one shaped (rows, 2 or more)"
        try:
            with torch.no_grad():
                body.double()(inputs.double())
                outputs = body.float()(inputs)
        except RuntimeError as error:
            raise SettingError(
                f"The encoder failed on the {n_inputs} encoded features: {error}. {advice}, "
                "in float32 and in float64."
            ) from error
        shape = tuple(getattr(outputs, "shape", ()))
        if len(shape) != 2 or shape[0] != n_rows or shape[1] < 2:
            raise SettingError(f"The encoder gave shape {shape} for {n_rows} rows. {advice}.")
        return cls(body, None).eval()

    @property
    def trainable(self) -> bool:
        return any(parameter.requires_grad for parameter in self.parameters())

    def forward(self, inputs: Tensor) -> Tensor:
        return RADIUS * nn.functional.normalize(self.body(inputs), dim=1)


class _Affine(nn.Module):
    """nn.Linear, but started from a private generator."""

    def __init__(self, n_inputs: int, n_outputs: int, generator: torch.Generator) -> None:
        super().__init__()
        weight = torch.randn(n_inputs, n_outputs, generator=generator) * math.sqrt(2 / n_inputs)
        self.weight = nn.Parameter(weight)
        # Without a bias, rows that are multiples of each other would share a point on the sphere.
        self.bias = nn.Parameter(torch.randn(n_outputs, generator=generator) / math.sqrt(n_inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)
