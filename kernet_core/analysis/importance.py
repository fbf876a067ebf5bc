"""Permutation importance: how much worse forecasts get when a column is shuffled."""

from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.verdict import MIN_EVENTS
from kernet_core.arrays import Floats, Ints
from kernet_core.data.rows import Rows
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.metrics.bootstrap import Bootstrap
from kernet_core.survival.metrics.brier import BrierLoss
from kernet_core.survival.metrics.censoring import Censoring
from kernet_core.survival.metrics.estimate import Estimate
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import sample_rows

# The rows, and the shuffles of each, are chosen to come to about this many forecasts in all.
FORECASTS = 150_000
MIN_ROWS, MAX_ROWS = 200, 5000
MAX_SHUFFLES = 10
BATCH_ROWS, BATCH_CELLS = 20_000, 5_000_000


def permutation_importance(
    model: SurvivalModel,
    X: Any,
    y: Any,
    *,
    seed: int = 0,
    people: Any = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """The rise in integrated Brier score on held-out rows when each column is shuffled.

    Gives feature, importance, lower and upper, most important first, for every column that the
    model uses. It tells what the model leans on, not what causes the event.
    """
    given = Rows.of(X, y, people)
    frame, y = given.frame, given.y
    rng, tracker = np.random.default_rng(seed), Tracker(progress, "Shuffling each feature")
    follow_up = model.predict_survival(frame.iloc[:1]).follow_up
    features = model.encoding_.columns
    rows, stands_for = _sample(y, np.clip(FORECASTS // len(features), MIN_ROWS, MAX_ROWS), rng)
    loss, sample = BrierLoss(Censoring(y), rows, follow_up), frame.iloc[rows]
    n_shuffles = np.clip(FORECASTS // (len(features) * len(rows)), 1, MAX_SHUFFLES)

    rises = np.zeros((len(features), len(rows)))
    intact = loss(model.predict_survival(sample))
    jobs = np.repeat(np.arange(len(features)), n_shuffles)
    per_batch = max(min(BATCH_ROWS, BATCH_CELLS // frame.shape[1]) // len(rows), 1)
    for first in range(0, len(jobs), per_batch):
        tracker.report(first / len(jobs))
        batch = jobs[first : first + per_batch]
        curves = model.predict_survival(_shuffled(frame, rows, features, batch, rng))
        for copy, feature in enumerate(batch):
            rise = loss(curves[copy * len(rows) : (copy + 1) * len(rows)]) - intact
            rises[feature] += rise / n_shuffles
    tracker.report(1)

    shares = stands_for / len(y)
    importance = rises @ shares
    estimate = Estimate(importance, (rises - importance[:, None]) * shares)
    limits = Bootstrap(y.people[rows], rng).interval(estimate)
    lower, upper = limits if y.n_events >= MIN_EVENTS else (np.nan, np.nan)
    table = {"feature": features, "importance": importance, "lower": lower, "upper": upper}
    ranked = pd.DataFrame(table).sort_values("importance", ascending=False, kind="stable")
    return ranked.reset_index(drop=True)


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
