"""Cross-validation of the whole pipeline, for cohorts too small to spare a test set."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from kernet_core.analysis.accuracy.comparison import accuracy_of, frame_columns, tested_rows
from kernet_core.analysis.accuracy.notes import fold_note, sample_note
from kernet_core.analysis.accuracy.peers import forecast_folds, model_name, pooled
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.arrays import Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.rows import Rows
from kernet_core.errors import NotComputable, SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.survival.curves import SurvivalCurves
from kernet_core.survival.outcome import Outcome
from kernet_core.survival.splits import assign_folds, sample_with_events

N_FOLDS = 5
# Fewer than a held-out comparison scores, since pooled curves carry the knots of every fold.
SCORED_ROWS = 10_000


def cross_validate(
    model: SurvivalModel,
    X: Any,
    y: Any,
    *,
    at: Sequence[float] = (),
    others: dict[str, SurvivalModel] | None = None,
    groups: Any = None,
    n_folds: int = N_FOLDS,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """Refit the model, the baselines and `others` without each fold, and score them on it.

    The models passed in lend their settings only, and are left as they are. Rows that share a
    value of `groups` (an ID) share a fold.
    """
    given, name = Rows.of(X, y, groups), model_name(model, others or {})
    templates = {name: model} | (others or {})
    rng, tracker = np.random.default_rng(seed), Tracker(progress)
    folds = _folds(given.y, n_folds, rng)
    rows = sample_with_events(given.y, SCORED_ROWS, rng)
    trainings = [np.flatnonzero(folds != fold) for fold in range(n_folds)]

    parts: dict[str, list[SurvivalCurves]] = {each: [] for each in templates}
    for fold, training in enumerate(map(given.__getitem__, trainings)):
        stage = f"Fitting fold {fold + 1} of {n_folds}"
        fitting = tracker.part(0.7 * fold / n_folds, 0.7 * (fold + 1) / n_folds, stage)
        for done, (each, template) in enumerate(templates.items()):
            part = fitting.part(done / len(templates), (done + 1) / len(templates))
            fitted = _fresh(template, seed).fit(training.frame, training.y, progress=part.forward)
            parts[each].append(fitted.predict_survival(given.frame.iloc[rows[folds[rows] == fold]]))
    forecasts = {each: pooled(curves, folds[rows]) for each, curves in parts.items()}

    encoding, rest = Encoding.fit(given.frame.iloc[rows]), tracker.part(0.7, 0.9)
    peers = forecast_folds(given, encoding, trainings, rows, folds[rows], seed, rest)
    forecasts = {name: forecasts[name]} | peers.forecasts | forecasts
    columns = frame_columns(given.frame, rows)
    tested = tested_rows(forecasts, given.y[rows], peers.inputs, seed, folds[rows], columns)
    remarks = [fold_note(n_folds), *sample_note(len(rows), len(given)), *peers.notes]
    return accuracy_of(tested, at, "", remarks, tracker.part(0.9, 1))


def _folds(y: Outcome, n_folds: int, rng: np.random.Generator) -> Ints:
    if not isinstance(n_folds, Integral) or n_folds < 2:
        raise SettingError(f"n_folds must be a whole number from 2 up, not {n_folds!r}.")
    if (found := len(np.unique(y.people[y.event]))) < n_folds:
        raise NotComputable(
            f"{n_folds} folds need an event each, but the number of people with one is {found}. "
            "Use fewer folds, or more data."
        )
    return assign_folds(y, n_folds, rng)


def _fresh(template: SurvivalModel, seed: int) -> SurvivalModel:
    model = clone(template)
    return model.set_params(random_state=seed) if model.random_state is None else model
