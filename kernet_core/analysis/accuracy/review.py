"""A kernet tested on its own cohort, by the same folds that test its groups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.comparison import accuracy_of, tested_rows
from kernet_core.analysis.accuracy.notes import fold_note, sample_note
from kernet_core.analysis.accuracy.peers import forecast_folds, model_name, pooled
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.tested import Columns
from kernet_core.analysis.design import Design
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.training import Fit
from kernet_core.arrays import Ints
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort
from kernet_core.data.rows import CLOCK
from kernet_core.errors import NotComputable, SettingError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker

_HISTORY = "The baselines cannot follow renewal dates, and are easy to beat where those matter."


def score_fit(
    fit: Fit,
    horizons: Sequence[float] = (),
    others: dict[str, SurvivalModel] | None = None,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """The kernet beside the baselines and `others`, which are fitted to each fold's rows."""
    (design, held_out), tracker, others = tested_part(fit), Tracker(progress), others or {}
    scored, folds = held_out.positions[held_out.sample], sampled_folds(held_out)
    trainings, start = [fold.training for fold in fit.folds], 0.6 if others else 0.0
    forecasts = {}
    for done, (name, model) in enumerate(others.items()):
        fitting = tracker.part(start * done / len(others), start * (done + 1) / len(others))
        parts = []
        for fold, rows in enumerate(trainings):
            part = fitting.part(fold / len(trainings), (fold + 1) / len(trainings))
            fitted = design.fit(model, part.part(0, 1, f"Fitting the {name}").forward, rows=rows)
            parts.append(fitted.predict_survival(design.rows.frame.iloc[scored[folds == fold]]))
        forecasts[name] = pooled(parts, folds)
    fitting, encoding = tracker.part(start, 0.8), fit.model.encoding_
    peers = forecast_folds(design.rows, encoding, trainings, scored, folds, design.seed, fitting)
    tested = tested_rows(
        {model_name(fit.model, others): held_out.forecasts} | peers.forecasts | forecasts,
        design.rows.y[scored],
        peers.inputs,
        design.seed,
        folds if len(trainings) > 1 else None,
        cohort_columns(design.cohort, scored),
    )
    remarks = [fold_note(len(trainings)), *sample_note(len(scored), len(held_out.y)), *peers.notes]
    chosen = horizons or usual_horizons(fit.model)
    accuracy = accuracy_of(tested, chosen, fit.unit, remarks, tracker.part(0.8, 1))
    return replace(accuracy, preface=_HISTORY) if CLOCK in encoding.columns else accuracy


def tested_part(fit: Fit) -> tuple[Design, Placed]:
    if fit.design is None or fit.held_out is None:
        raise NotComputable("There are no held-out rows to score. Train on a file with more rows.")
    return fit.design, fit.held_out


def sampled_folds(rows: Placed) -> Ints:
    """The fold of each row that has a forecast."""
    return np.zeros_like(rows.sample) if rows.fold_of is None else rows.fold_of[rows.sample]


def cohort_columns(cohort: Cohort, rows: Ints) -> Columns:
    return Columns(partial(_column, cohort), cohort.unit_rows[rows])


def middle_horizon(accuracy: Accuracy) -> float:
    """The one time at which charts are drawn unless another is chosen."""
    within = sorted(time for time in accuracy.horizons if time <= accuracy.follow_up)
    return within[len(within) // 2] if within else accuracy.follow_up


def _column(cohort: Cohort, name: str) -> pd.Series:
    column = find_column(cohort.frame, name, SettingError)
    if column in (*cohort.definition.time, *cohort.definition.end, cohort.definition.event):
        raise SettingError(f"'{column}' is part of the outcome. Choose a column known beforehand.")
    return cohort.frame[column]
