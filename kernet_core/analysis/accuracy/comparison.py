"""How well forecasts match held-out outcomes, with intervals and beside other models."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.notes import sample_note
from kernet_core.analysis.accuracy.peers import Baselines, fit_baselines, model_name
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.tested import Columns, Tested, censoring_forecasts
from kernet_core.analysis.horizons import round_horizons
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.names import find_column
from kernet_core.data.rows import Rows
from kernet_core.errors import SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.metrics.estimate import scored
from kernet_core.survival.outcome import Outcome, as_outcome
from kernet_core.survival.splits import sample_with_events

SCORED_ROWS = 20_000


def evaluate(
    forecasts: dict[str, SurvivalCurves],
    y: Any,
    *,
    at: Sequence[float] = (),
    X: Any = None,
    censoring: SurvivalCurves | None = None,
    seed: int = 0,
    people: Any = None,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """Score each model's forecasts for rows that none of them was fitted or tuned on.

    `at` holds the horizons. Rows that share a value of `people` (an ID) are resampled together.
    The censoring weights see the features `X`, or else the forecasts. `censoring` gives them the
    curves of your own model of `y.censoring()` instead.
    """
    if not forecasts:
        raise SettingError("There are no forecasts to score. Give at least one model's curves.")
    for curves in (*forecasts.values(), *([] if censoring is None else [censoring])):
        scored(curves, y)
    source, units = as_outcome(y).with_people(people).units()
    rows = sample_with_events(units, SCORED_ROWS, np.random.default_rng(seed))
    inputs = columns = None
    if X is not None:
        frame = Rows.of(X, y).frame
        columns, sample = frame_columns(frame, rows), frame.iloc[rows]
        inputs = Encoding.fit(sample).transform(sample)
    chosen = {name: curves[source[rows]] for name, curves in forecasts.items()}
    if censoring is None:
        tested = tested_rows(chosen, units[rows], inputs, seed, None, columns)
    else:
        tested = Tested(chosen, units[rows], seed, None, censoring[source[rows]], columns)
    return accuracy_of(tested, at, "", sample_note(len(rows), len(units)), Tracker(progress))


def compare(
    model: SurvivalModel,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any,
    *,
    at: Sequence[float] = (),
    others: dict[str, SurvivalModel] | None = None,
    baselines: Baselines | None = None,
    groups: Any = None,
    people: Any = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """Score a fitted model beside the baselines, and any fitted `others`, on the test rows.

    The baselines are fitted on the training rows, unless `fit_baselines` has done so already.
    `groups` holds the training rows' IDs and `people` those of the test rows.
    """
    tracker, others = Tracker(progress), others or {}
    given, name = Rows.of(X_test, y_test, people), model_name(model, others)
    if baselines is None:
        fitting = tracker.part(0, 0.5, "Fitting the baselines")
        baselines = fit_baselines(
            X_train, y_train, groups=groups, seed=seed, progress=fitting.forward
        )
    rows = sample_with_events(given.y, SCORED_ROWS, np.random.default_rng(seed))
    sample, models, forecasts = given[rows], {name: model, **baselines, **others}, {}
    for done, (label, each) in enumerate(models.items()):
        tracker.part(0.5, 0.6, "Forecasting").report(done / len(models))
        forecasts[label] = each.predict_survival(sample.frame)
    inputs = model.encoding_.transform(model.encoding_.align(sample.frame))
    tested = tested_rows(forecasts, sample.y, inputs, seed, None, frame_columns(given.frame, rows))
    remarks = [*baselines.notes, *sample_note(len(rows), len(given))]
    return accuracy_of(tested, at, "", remarks, tracker.part(0.6, 1))


def tested_rows(
    forecasts: dict[str, SurvivalCurves],
    y: Outcome,
    inputs: Floats | None,
    seed: int,
    folds: Ints | None,
    columns: Columns | None,
) -> Tested:
    """With a censoring model that sees the encoded features, `inputs`."""
    censoring = censoring_forecasts(y, inputs, list(forecasts.values()))
    return Tested(forecasts, y, seed, folds, censoring, columns)


def accuracy_of(
    tested: Tested, horizons: Sequence[float], unit: str, remarks: Sequence[str], tracker: Tracker
) -> Accuracy:
    """Without horizons, at up to three round times within the follow-up.

    A caller that follows the progress gets the work done now.
    """
    limit = min(np.quantile(tested.y.time, 0.9) or tested.y.time.max(), tested.reach)
    chosen = horizons if np.size(horizons) else round_horizons(limit or 1.0, unit)
    accuracy = Accuracy(tested, (), unit, remarks=tuple(remarks)).at(chosen)
    return accuracy.prepare(tracker) if tracker.callback else accuracy


def frame_columns(frame: pd.DataFrame, rows: Ints) -> Columns:
    return Columns(partial(_column, frame), rows)


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[find_column(frame, name, SettingError)]
