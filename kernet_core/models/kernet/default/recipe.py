"""Learn the default geometry from training rows."""

import numpy as np
import torch

from kernet_core.data.encoding import Encoding
from kernet_core.models.base import TrainingRows
from kernet_core.models.kernet.default.encoder import DefaultEncoder
from kernet_core.models.kernet.geometry import Geometry
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.progress import Tracker


def learn_geometry(
    rows: TrainingRows, encoding: Encoding, rng: np.random.Generator, tracker: Tracker
) -> Geometry:
    """Ridge regression on the chance of an event in each third of the event times."""
    x, grid = encoding.transform(rows.frame).astype(float), TimeGrid.fit(rows.y, 3)
    target = (rows.y.time[:, None] <= grid.ends) & rows.y.event[:, None]
    x -= x.mean(axis=0)
    weight = np.linalg.solve(x.T @ x + 30 * np.eye(x.shape[1]), x.T @ target)
    encoder = DefaultEncoder(*weight.shape)
    encoder.weight.data = torch.from_numpy(8 * weight).float()
    return Geometry(encoder, epsilon=0.5, tau=2.5)
