"""Encoded rows that a network learns from or is validated on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

_MAX_CELLS = 2**26


@dataclass(frozen=True, eq=False)
class Sample:
    """Model inputs in float32, and their outcomes."""

    inputs: Tensor
    y: Outcome

    @classmethod
    def draw(cls, rows: Rows, encoding: Encoding, limit: int, rng: np.random.Generator) -> "Sample":
        """At most `limit` of the rows, and fewer if they are very wide."""
        limit = min(limit, _MAX_CELLS // len(encoding.input_names))
        chosen = rows[sample_rows(len(rows), limit, rng)]
        return cls(torch.from_numpy(encoding.transform(chosen.frame)).contiguous(), chosen.y)

    def __len__(self) -> int:
        return len(self.y)
