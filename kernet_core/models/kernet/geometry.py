"""What a way of training hands to the counting pass: an encoder, and distances that suit it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import nn

from kernet_core.arrays import Floats
from kernet_core.data.encoding import Encoding
from kernet_core.models.kernet.net import row_blocks
from kernet_core.progress import Tracker

_ENCODED_CELLS = 2**22
_NETWORK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Geometry:
    """`encoder` maps encoded features to the embedding, where the kernel is exp(-distance²)."""

    encoder: nn.Module
    epsilon: float
    tau: float


def embed(encoder: nn.Module, encoding: Encoding, frame: pd.DataFrame, tracker: Tracker) -> Floats:
    """Embed raw rows with an encoder in float64, a block at a time.

    In float32 a row's last digits depend on its batch, which could move it across the kernel's
    cut-off and so change its forecast.
    """
    parts = []
    for rows in row_blocks(max(len(frame), 1), _ENCODED_CELLS // len(encoding.input_names)):
        tracker.report(rows.start / max(len(frame), 1))
        inputs = torch.from_numpy(encoding.transform(frame.iloc[rows]))
        with torch.inference_mode():
            parts += [encoder(block.double()).numpy() for block in inputs.split(_NETWORK_ROWS)]
    return np.concatenate(parts)
