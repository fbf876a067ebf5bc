"""What a way of training hands to the counting pass: an encoder, and distances that suit it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.errors import TrainingError
from kernet_core.models.kernet.centres import centred_net
from kernet_core.models.kernet.net import Net, epsilon_net, row_blocks
from kernet_core.models.threads import in_background, one_torch_thread
from kernet_core.progress import Tracker
from kernet_core.survival.splits import sample_rows

_ENCODED_CELLS = 2**22
_NETWORK_ROWS = 2048
_CENTRED_ROWS = 40_000
_ASSIGNED_ROWS = 2**14
_EMBEDDED_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class Geometry:
    """`encoder` maps encoded features to the embedding, where the kernel is exp(-distance²).

    With `centred`, clusters are the centres of several people and not single records' points.
    `first_ends` are times that the encoder tells apart, and so the counts should too.
    """

    encoder: nn.Module
    epsilon: float
    tau: float
    centred: bool = False
    first_ends: tuple[float, ...] = ()

    def cluster(
        self,
        points: Floats,
        people: Ints,
        max_neighbours: int,
        rng: np.random.Generator,
        tracker: Tracker,
    ) -> tuple[Net, Ints]:
        """The net of these embedded rows, and each row's cluster. No cluster is empty."""
        if not np.isfinite(points).all():
            raise TrainingError(
                "The encoder gave values that are not finite numbers for some rows. Check the "
                "features for extreme values, and your own encoder if you passed one."
            )
        drawn = sample_rows(len(points), _CENTRED_ROWS, rng) if self.centred else slice(None)
        exemplars = epsilon_net(points[drawn], self.epsilon, rng, tracker.part(0, 0.5))
        net, labels = Net(exemplars, self.tau, max_neighbours), np.empty(len(points), dtype=np.intp)
        if self.centred:
            net = centred_net(net, points[drawn], people[drawn])
        for rows in row_blocks(len(points), _ASSIGNED_ROWS):
            tracker.report(0.5 + 0.5 * rows.start / len(points))
            labels[rows] = net.nearest(points[rows])
        # Rounding or the approximate search can send even an exemplar's own row elsewhere.
        while len(empty := np.flatnonzero(np.bincount(labels, minlength=len(net)) == 0)):
            for cluster in empty:
                labels[(points == exemplars[cluster]).all(axis=1)] = cluster
        return net, labels


def embed(encoder: nn.Module, encoding: Encoding, frame: pd.DataFrame, tracker: Tracker) -> Floats:
    """Embed raw rows with an encoder in float64, a block at a time.

    In float32 a row's last digits depend on its batch, which could move it across the kernel's
    cut-off and so change its forecast.
    """

    def embedded(rows: slice) -> Floats:
        return embed_inputs(encoder, torch.from_numpy(encoding.transform(frame.iloc[rows])))

    size = min(_ENCODED_CELLS // len(encoding.input_names), _EMBEDDED_ROWS)
    blocks = list(row_blocks(max(len(frame), 1), size))
    if len(blocks) == 1:
        return embedded(blocks[0])
    parts: list[Floats] = []
    with in_background([partial(embedded, rows) for rows in blocks]) as results:
        for part in results:
            # This thread has done half when the two meet.
            tracker.report(min(2 * len(parts) / len(blocks), 1))
            parts.append(part)
    return np.concatenate(parts)


def embed_inputs(encoder: nn.Module, inputs: Tensor) -> Floats:
    """Embed rows that are already encoded."""
    with torch.inference_mode(), one_torch_thread():
        return np.concatenate(
            [encoder(rows.double()).numpy() for rows in inputs.split(_NETWORK_ROWS)]
        )
