"""Permutation importance: how much worse forecasts get when a column is shuffled."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.comparison import SCORED_ROWS
from kernet_core.analysis.accuracy.measures import MIN_EVENTS
from kernet_core.analysis.accuracy.peers import pooled
from kernet_core.analysis.accuracy.review import sampled_folds, tested_part
from kernet_core.analysis.accuracy.tested import censoring_forecasts
from kernet_core.analysis.training import Fit
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.models.base import SurvivalModel
from kernet_core.models.baselines.base import most_related
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.causes import cause_position
from kernet_core.survival.cox import PartialLikelihood
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.bootstrap import Bootstrap
from kernet_core.survival.metrics.brier import BrierLoss
from kernet_core.survival.metrics.censoring import Censoring
from kernet_core.survival.metrics.estimate import Estimate
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows, sample_with_events

# The rows, and the shuffles of each, are chosen to come to about this many forecasts in all.
FORECASTS = 150_000
MIN_ROWS, MAX_ROWS = 200, 5000
MAX_SHUFFLES = 10
# Each shuffle encodes every column again, so the work grows with the square of their number.
MAX_COLUMNS, WIDE_INPUTS = 1000, 50
BATCH_ROWS, BATCH_CELLS = 20_000, 5_000_000


def permutation_importance(
    model: SurvivalModel,
    X: Any,
    y: Any,
    *,
    cause: object = None,
    seed: int = 0,
    people: Any = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """The rise in integrated Brier score on held-out rows when each column is shuffled.

    Gives feature, importance, lower and upper, most important first, for every column that the
    model uses, or of over 1,000 for the 50 that go most with the outcome. It tells what the model
    leans on, not what causes the event. `attrs["rows"]` is the number of rows that were shuffled.
    """
    given = Rows.of(X, y, people)
    given = Rows(model.encoding_.align(given.frame), given.y)
    chosen = sample_with_events(given.y, SCORED_ROWS, np.random.default_rng(seed))
    return _importance(model, [model], given[chosen], 0 * chosen, cause, seed, progress)


def fit_importance(
    fit: Fit, cause: object = None, progress: ProgressCallback | None = None
) -> pd.DataFrame:
    """The same for a kernet's own cohort. Each row is forecast by a model that never saw it."""
    design, held_out = tested_part(fit)
    models, rows = [fold.model for fold in fit.folds], held_out.rows[held_out.sample]
    return _importance(
        fit.model, models, rows, sampled_folds(held_out), cause, design.seed, progress
    )


def _importance(
    main: SurvivalModel,
    models: Sequence[SurvivalModel],
    given: Rows,
    folds: Ints,
    cause: object,
    seed: int,
    progress: ProgressCallback | None,
) -> pd.DataFrame:
    rng, tracker = np.random.default_rng(seed), Tracker(progress, "Shuffling each feature")
    inputs, y = main.encoding_.transform(given.frame), given.y
    own, width = y.of_cause(cause_position(y.causes, cause)), len(main.encoding_.columns)
    features = main.encoding_.columns
    if width > MAX_COLUMNS and own.n_events:
        features = _related_columns(main.encoding_, inputs, own)
    rows, stands_for = _sample(own, np.clip(FORECASTS // width, MIN_ROWS, MAX_ROWS), rng)
    n_shuffles = np.clip(FORECASTS // (width * len(rows)), 1, MAX_SHUFFLES)
    members = [np.flatnonzero(folds == fold) for fold in range(len(models))]
    pairs = zip(models, members, strict=True)
    intact = pooled(
        [model.predict_survival(given.frame.iloc[part]) for model, part in pairs], folds
    )
    seen = censoring_forecasts(y, inputs, [intact])
    loss = BrierLoss(Censoring(y, seen), rows, intact.follow_up, cause)

    rises = np.zeros((len(features), len(rows)))
    for fold, model in enumerate(models):
        part = np.flatnonzero(folds[rows] == fold)
        if len(part):
            shuffling = tracker.part(fold / len(models), (fold + 1) / len(models))
            batches = _shuffles(
                model, given.frame, rows[part], features, n_shuffles, rng, shuffling
            )
            own_loss = loss[part]
            before = own_loss(intact[rows[part]])
            for feature, curves in batches:
                rises[feature, part] += (own_loss(curves) - before) / n_shuffles
    tracker.report(1)

    shares = stands_for / len(y)
    importance = (rises @ shares).round(14)
    estimate = Estimate(importance, (rises.round(14) - importance[:, None]) * shares)
    limits = Bootstrap(y.people[rows], rng).interval(estimate)
    lower, upper = limits if own.n_events >= MIN_EVENTS else (np.nan, np.nan)
    table = {"feature": features, "importance": importance, "lower": lower, "upper": upper}
    ranked = pd.DataFrame(table).sort_values("importance", ascending=False, kind="stable")
    ranked.attrs["rows"] = len(rows)
    return ranked.reset_index(drop=True)


def _related_columns(encoding: Encoding, inputs: Floats, y: Outcome) -> list[str]:
    residuals = y.event - PartialLikelihood(y).expected(np.zeros(len(y)))
    stops = [where.stop for where in encoding.input_slices]
    owners = np.searchsorted(stops, most_related(inputs, residuals, WIDE_INPUTS), "right")
    return [encoding.features[owner].name for owner in np.unique(owners)]


def _shuffles(
    model: SurvivalModel,
    frame: pd.DataFrame,
    rows: Ints,
    features: list[str],
    n_shuffles: int,
    rng: np.random.Generator,
    tracker: Tracker,
) -> Iterator[tuple[int, SurvivalCurves]]:
    """Each feature's position, with the rows' forecasts once it is shuffled, a batch at a time."""
    jobs = np.repeat(np.arange(len(features)), n_shuffles)
    per_batch = max(min(BATCH_ROWS, BATCH_CELLS // frame.shape[1]) // len(rows), 1)
    for first in range(0, len(jobs), per_batch):
        tracker.report(first / len(jobs))
        batch = jobs[first : first + per_batch]
        curves = model.predict_survival(_shuffled(frame, rows, features, batch, rng))
        for copy, feature in enumerate(batch):
            yield feature, curves[copy * len(rows) : (copy + 1) * len(rows)]


def _sample(y: Outcome, limit: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """At most `limit` rows, and how many each stands for. Up to half are events, however rare."""
    events, censored = np.flatnonzero(y.event), np.flatnonzero(~y.event)
    events_taken = min(len(events), max(limit // 2, limit * len(events) // len(y)))
    events_taken = max(events_taken, limit - len(censored))
    chosen_events = events[sample_rows(len(events), events_taken, rng)]
    chosen_censored = censored[sample_rows(len(censored), limit - len(chosen_events), rng)]
    rows = np.r_[chosen_events, chosen_censored]
    status = y.event[rows].astype(int)
    return rows, np.bincount(y.event)[status] / np.bincount(status)[status]


def _shuffled(
    frame: pd.DataFrame, rows: Ints, features: list[str], batch: Ints, rng: np.random.Generator
) -> pd.DataFrame:
    """A copy of the rows for each entry of the batch, with that feature taken from other rows."""
    copies = np.tile(rows, (len(batch), 1))
    stacked = frame.iloc[copies.ravel()].reset_index(drop=True)
    for feature in np.unique(batch):
        donors = copies.copy()
        for copy in np.flatnonzero(batch == feature):
            donors[copy] = rng.choice(len(frame), len(rows), replace=False)
        stacked[features[feature]] = frame[features[feature]].array.take(donors.ravel())
    return stacked
