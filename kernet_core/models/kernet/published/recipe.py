"""The published training procedure, with its search on validation rows."""

import copy
import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.errors import SettingError, TrainingError
from kernet_core.models.base import refuse_shapes
from kernet_core.models.kernet.geometry import Geometry, embed_inputs
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.models.kernet.published.encoder import SphereEncoder
from kernet_core.models.kernet.published.fine_tuning import (
    Embedded,
    TunableSummaries,
    TuningPlan,
    plan_tuning,
)
from kernet_core.models.kernet.published.losses import (
    SurvivalLoss,
    Targets,
    gaussian_kernel,
    kernel_hazard,
    leave_one_out_hazard,
    likelihood_loss,
)
from kernet_core.models.kernet.published.sample import Sample
from kernet_core.models.kernet.published.tuna import warm_start
from kernet_core.models.kernet.settings import PublishedSettings
from kernet_core.models.training import Schedule, minimise, torch_generator
from kernet_core.progress import Tracker
from kernet_core.survival.splits import assign_folds, sample_rows

# Beyond these sizes only the final counting pass grows with the cohort.
_TRAINING_ROWS = 2**17
_VALIDATION_ROWS = 4096
_MAX_STEPS = 10_000
_MAX_CHECK_INTERVAL = 32
_PATIENCE = 10


@dataclass(frozen=True, eq=False)
class Plan:
    """What the search settled on: a geometry, the rows to count in it, and any fine-tuning."""

    geometry: Geometry
    counted: Rows
    tuning: TuningPlan | None = None


def learn_plan(
    rows: Rows,
    encoding: Encoding,
    settings: PublishedSettings,
    rng: np.random.Generator,
    tracker: Tracker,
) -> Plan:
    """Train an encoder for each loss, try each radius on it, and keep the likeliest pair."""
    refuse_shapes(rows.y, "The published method", instead="the default method")
    pretraining_rows, counting_rows, held = split_rows(rows, settings.sample_split, rng)
    training = Sample.draw(pretraining_rows, encoding, _TRAINING_ROWS, rng)
    validation = Sample.draw(held, encoding, _VALIDATION_ROWS, rng)
    counting = training
    if settings.sample_split:
        counting = Sample.draw(counting_rows, encoding, _TRAINING_ROWS, rng)
    # Once the search is over, the validation rows can be counted too, unless the guarantee needs
    # the counted rows to have played no part in learning the encoder.
    counted = counting_rows if settings.sample_split else rows
    grid = _grid(training, settings)
    start = _start(settings, training, validation, rng, tracker.part(0, 0.35))
    losses = [SurvivalLoss(*pair) for pair in product(settings.eta, settings.sigma_rank)]
    trials = []
    for loss, part in zip(losses, _parts(tracker.part(0.35, 1), len(losses)), strict=True):
        encoder = copy.deepcopy(start)
        if encoder.trainable:
            learning = part.part(0, 0.5, "Learning the embedding")
            _train(encoder, loss, training, validation, grid, settings, rng, learning)
        encoder.double().eval()
        trying = _parts(part.part(0.5, 1, "Trying the clusters"), len(settings.beta))
        for beta, step in zip(settings.beta, trying, strict=True):
            geometry = Geometry(encoder, beta * settings.tau, settings.tau)
            if len(losses) == len(settings.beta) == 1 and not settings.fine_tune:
                return Plan(geometry, counted)
            score, tuning = _try(geometry, loss, counting, validation, settings, rng, step)
            trials.append((score, Plan(geometry, counted, tuning)))
    return min(trials, key=lambda trial: trial[0])[1]


def split_rows(rows: Rows, sample_split: bool, rng: np.random.Generator) -> tuple[Rows, Rows, Rows]:
    """The rows for the encoder, for the counts and for validation.

    They are 60%, 20% and 20% with a sample split. Without one, the first two are the same 80%.
    """
    folds = assign_folds(rows.y, 5, rng)
    # Events are dealt from fold 0 on, so these parts each have one as soon as that is possible.
    held, apart = folds == 1, (folds == 2) & sample_split
    masks = (~held & ~apart, apart if sample_split else ~held, held)
    if folds.max() < 4 or not all(rows.y.event[mask].any() for mask in masks):
        raise TrainingError(
            f"The published method sets rows aside, so it needs at least 5 people, "
            f"{2 + sample_split} of them with the event. Add rows, or use the default method."
        )
    pretraining, counting, validation = (rows[np.flatnonzero(mask)] for mask in masks)
    return pretraining, counting, validation


def _parts(tracker: Tracker, count: int) -> list[Tracker]:
    return [tracker.part(i / count, (i + 1) / count) for i in range(count)]


def _grid(rows: Sample, settings: PublishedSettings) -> TimeGrid:
    grid = TimeGrid.fit(rows.y, settings.time_steps)
    if len(grid) > _MAX_STEPS:
        raise SettingError(
            f"time_steps={settings.time_steps!r} gives {len(grid):,} steps, and the published "
            f"method can train on {_MAX_STEPS:,}. Give a smaller number, or round the times."
        )
    return grid


def _start(
    settings: PublishedSettings,
    training: Sample,
    validation: Sample,
    rng: np.random.Generator,
    tracker: Tracker,
) -> SphereEncoder:
    if settings.encoder is None:
        n_inputs, generator = training.inputs.shape[1], torch_generator(rng)
        encoders = [
            SphereEncoder.perceptron(n_inputs, widths, generator)
            for widths in settings.hidden_layers
        ]
    else:
        encoders = [SphereEncoder.around(settings.encoder, training.inputs[:3])]
    if settings.method == "tuna" and encoders[0].trainable:
        return warm_start(encoders, training, validation, rng, tracker)
    return encoders[0]


def _train(
    encoder: SphereEncoder,
    loss: SurvivalLoss,
    training: Sample,
    validation: Sample,
    grid: TimeGrid,
    settings: PublishedSettings,
    rng: np.random.Generator,
    tracker: Tracker,
) -> None:
    """Minimise equation 2.7, and stop early on the validation rows' forecasts."""
    targets, held = Targets.on(grid, training.y), Targets.on(grid, validation.y)
    known = torch.from_numpy(sample_rows(len(training), 2 * _VALIDATION_ROWS, rng))

    def batch_loss(rows: Tensor) -> Tensor:
        batch = targets[rows]
        return loss(leave_one_out_hazard(encoder(training.inputs[rows]), batch), batch)

    def validation_loss() -> float:
        points, outcomes = encoder(training.inputs[known]), targets[known]
        blocks = encoder(validation.inputs).split(128)
        hazard = [kernel_hazard(gaussian_kernel(points, block), outcomes) for block in blocks]
        return loss(torch.cat(hazard), held).item()

    epoch = math.ceil(len(training) / settings.batch_size)
    schedule = Schedule(
        settings.max_epochs * epoch,
        settings.batch_size,
        settings.learning_rate,
        check_every=min(epoch, _MAX_CHECK_INTERVAL),
        patience=_PATIENCE,
    )
    minimise(encoder, batch_loss, len(training), schedule, rng, tracker, validation_loss)


def _try(
    geometry: Geometry,
    loss: SurvivalLoss,
    counting: Sample,
    validation: Sample,
    settings: PublishedSettings,
    rng: np.random.Generator,
    tracker: Tracker,
) -> tuple[float, TuningPlan | None]:
    """Build a whole kernet, and give its validation likelihood loss and how it was fine-tuned."""
    grid = _grid(counting, settings)
    fitted, held = (
        Embedded(embed_inputs(geometry.encoder, rows.inputs), Targets.on(grid, rows.y))
        for rows in (counting, validation)
    )
    net, labels = geometry.cluster(
        fitted.points, counting.y.people, settings.max_neighbours, rng, tracker.part(0, 0.2)
    )
    summaries = TunableSummaries(net, grid.tally(counting.y, labels, len(net)))
    plan = None
    if settings.fine_tune:
        plan = plan_tuning(summaries, loss, fitted, held, rng, tracker.part(0.2, 1))
    with torch.no_grad():
        return likelihood_loss(summaries(held.points), held.targets).item(), plan
