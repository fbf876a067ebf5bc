"""The default encoder."""

from typing import Any

import torch
from torch import Tensor, nn


class DefaultEncoder(nn.Module):
    """A linear map. `DefaultEncoder(**encoder.config)` rebuilds its shape for a saved state."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.config: dict[str, Any] = {"n_inputs": n_inputs, "n_outputs": n_outputs}
        self.weight = nn.Parameter(torch.zeros(n_inputs, n_outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight
