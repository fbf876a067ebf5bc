"""Cross-validation of the whole pipeline, for cohorts too small to spare a test set."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from kernet_core.analysis.accuracy.comparison import Accuracy, sample_note, score_forecasts
from kernet_core.analysis.accuracy.peers import fit_baselines, model_name
from kernet_core.arrays import Ints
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
    given = Rows.of(X, y, groups)
    frame, y, name = given.frame, given.y, model_name(model, others or {})
    templates = {name: model} | (others or {})
    rng, tracker = np.random.default_rng(seed), Tracker(progress)
    folds = _folds(y, n_folds, rng)
    rows = sample_with_events(y, SCORED_ROWS, rng)

    notes = [f"Each row is scored by models fitted without its fold, one of {n_folds}."]
    notes += sample_note(len(rows), len(y))
    by_fold = []
    for fold in range(n_folds):
        stage = f"Fitting fold {fold + 1} of {n_folds}"
        fitting = tracker.part(0.9 * fold / n_folds, 0.9 * (fold + 1) / n_folds, stage)
        kept = folds != fold
        training, fitted = (frame[kept], y[kept]), {}
        for done, (each, template) in enumerate(templates.items()):
            part = fitting.part(0.8 * done / len(templates), 0.8 * (done + 1) / len(templates))
            fitted[each] = _fresh(template, seed).fit(*training, progress=part.forward)
        baselines = fit_baselines(*training, seed=seed, progress=fitting.part(0.8, 1).forward)
        notes += baselines.notes
        models = {name: fitted[name]} | baselines | fitted
        scored = frame.iloc[rows[folds[rows] == fold]]
        by_fold.append({each: m.predict_survival(scored) for each, m in models.items()})

    forecasts = {
        each: _pooled([found[each] for found in by_fold], folds[rows])
        for each in by_fold[0]
        if all(each in found for found in by_fold)
    }
    accuracy = score_forecasts(forecasts, y[rows], rng, tracker.part(0.9, 1), folds[rows])
    return accuracy.with_notes(*dict.fromkeys(notes))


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


def _pooled(parts: list[SurvivalCurves], folds: Ints) -> SurvivalCurves:
    """The folds' curves in row order, unchanged as far as the shortest follow-up among them."""
    knots = np.unique(np.concatenate([curves.times for curves in parts]))
    knots = knots[knots <= min(curves.follow_up for curves in parts)]
    survival = np.empty((len(folds), len(knots)))
    for fold, curves in enumerate(parts):
        survival[folds == fold] = curves.at(knots)
    return SurvivalCurves(knots, survival)
