"""TUNA (section 4 and appendix B): start the encoder from the kernel of boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import linalg
from torch import Tensor

from kernet_core.arrays import Floats, Ints
from kernet_core.models.kernet.published.encoder import RADIUS, SphereEncoder
from kernet_core.models.kernet.published.losses import kernel_match_loss
from kernet_core.models.kernet.published.sample import Sample
from kernet_core.models.training import Schedule, minimise
from kernet_core.progress import Tracker
from kernet_core.survival.splits import sample_rows

# Node numbers and counts of trees must each fit in a byte: at most depth 7 and 255 trees.
_TREES = {"max_depth": 4, "eta": 0.1, "subsample": 0.8, "colsample_bynode": 0.3}
_MAX_TREES = 100
_TREE_PATIENCE = 10
_MDS_ROWS = 1024
_LEAST_KERNEL = 0.01
_BATCH_SIZE = 256
_MDS_STEPS = 100
_MATCH_EPOCHS = 60
_MATCH_STEPS = (100, 2000)
_RATE = 0.01


@dataclass(frozen=True, eq=False)
class LeafKernel:
    """The share of trees in which two rows reach the same leaf. `leaves` is (trees, rows)."""

    leaves: Ints

    @classmethod
    def fit(
        cls, training: Sample, validation: Sample, rng: np.random.Generator, tracker: Tracker
    ) -> "LeafKernel":
        """Boost on the Cox loss until the validation rows stop gaining."""
        import xgboost

        fitted, held = (
            xgboost.DMatrix(rows.inputs.numpy(), cox_labels(rows, rng))
            for rows in (training, validation)
        )
        settings = _TREES | {"objective": "survival:cox", "seed": int(rng.integers(2**31))}

        class Report(xgboost.callback.TrainingCallback):
            def before_iteration(self, model: object, epoch: int, evals_log: object) -> bool:
                tracker.report(epoch / _MAX_TREES)
                return False

        stopping = xgboost.callback.EarlyStopping(rounds=_TREE_PATIENCE, save_best=True)
        booster = xgboost.train(
            settings,
            fitted,
            _MAX_TREES,
            evals=[(held, "held")],
            verbose_eval=False,
            callbacks=[Report(), stopping],
        )
        leaves = booster.predict(fitted, pred_leaf=True).reshape(len(training), -1)
        return cls(np.ascontiguousarray(leaves.T, dtype=np.uint8))

    def gram(self, rows: Ints) -> Tensor:
        """The kernel between each pair of these rows."""
        shared = np.zeros((len(rows), len(rows)), dtype=np.uint8)
        for leaves in self.leaves.take(rows, axis=1):
            shared += (leaves[:, None] == leaves).view(np.uint8)
        return torch.from_numpy(shared) / len(self.leaves)


def warm_start(
    encoders: Sequence[SphereEncoder],
    training: Sample,
    validation: Sample,
    rng: np.random.Generator,
    tracker: Tracker,
) -> SphereEncoder:
    """Fit each encoder to the trees' kernel, and return the one that matches it best."""
    kernel = LeafKernel.fit(training, validation, rng, tracker.part(0, 0.1, "Growing trees"))
    landmarks = sample_rows(len(training), _MDS_ROWS, rng)
    inputs, gram = training.inputs[landmarks], kernel.gram(landmarks)
    with torch.no_grad():
        widths = [encoder.eval()(inputs[:2]).shape[1] for encoder in encoders]
    coordinates = classical_scaling(gram.double().numpy(), max(widths) - 1)
    tracker = tracker.part(0.1, 1, "Imitating the trees")
    losses = []
    for i, (encoder, width) in enumerate(zip(encoders, widths, strict=True)):
        part = tracker.part(i / len(encoders), (i + 1) / len(encoders))
        _place(encoder, inputs, _lift(coordinates[:, : width - 1]), rng, part.part(0, 0.1))
        losses.append(_match(encoder, training.inputs, kernel, rng, part.part(0.1, 1)))
    return encoders[int(np.argmin(losses))]


def classical_scaling(kernel: Floats, dimensions: int) -> Floats:
    """Points whose exp(-distance²) is near `kernel`, with the widest axis first."""
    inner = np.log(np.maximum(kernel, _LEAST_KERNEL)) / 2
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    n = len(inner)
    values, vectors = linalg.eigh(inner, subset_by_index=(max(n - dimensions, 0), n - 1))
    points = (vectors * np.sqrt(values.clip(0)))[:, ::-1]
    return np.pad(points, ((0, 0), (0, dimensions - len(values))))


def _lift(coordinates: Floats) -> Tensor:
    """Lay centred points on a cap of the sphere, which nearly keeps their distances."""
    height = np.sqrt((RADIUS**2 - np.square(coordinates).sum(axis=1)).clip(0))
    return torch.from_numpy(np.column_stack([coordinates, height])).float()


def _place(
    encoder: SphereEncoder,
    inputs: Tensor,
    points: Tensor,
    rng: np.random.Generator,
    tracker: Tracker,
) -> None:
    def loss(rows: Tensor) -> Tensor:
        return torch.nn.functional.mse_loss(encoder(inputs[rows]), points[rows])

    minimise(encoder, loss, len(inputs), Schedule(_MDS_STEPS, _BATCH_SIZE, 3 * _RATE), rng, tracker)


def _match(
    encoder: SphereEncoder,
    inputs: Tensor,
    kernel: LeafKernel,
    rng: np.random.Generator,
    tracker: Tracker,
) -> float:
    def loss(rows: Tensor) -> Tensor:
        return kernel_match_loss(encoder(inputs[rows]), kernel.gram(rows.numpy()))

    steps = int(np.clip(_MATCH_EPOCHS * len(inputs) // _BATCH_SIZE, *_MATCH_STEPS))
    schedule = Schedule(steps, _BATCH_SIZE, _RATE, anneal=True, check_every=25)
    return minimise(encoder, loss, len(inputs), schedule, rng, tracker)


def cox_labels(rows: Sample, rng: np.random.Generator) -> Floats:
    """Ranks from 1, negative when censored: XGBoost would read an event at time 0 as censored.

    Its gradient follows the order of tied rows, so chance orders them and not the file. Those
    censored at a time were still at risk then, and come after its events.
    """
    order = np.lexsort((rng.random(len(rows)), ~rows.y.event, rows.y.time))
    ranks = order.argsort() + 1
    return np.where(rows.y.event, ranks, -ranks)
