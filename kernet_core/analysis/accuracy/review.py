"""A kernet and its groups tested on rows that it never saw: held out, or from another file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.comparison import (
    FEW_EVENTS,
    Accuracy,
    compare,
    evaluate,
    sample_note,
)
from kernet_core.analysis.accuracy.verdict import NO_FEATURES
from kernet_core.analysis.cross_validation import N_FOLDS, cross_validate
from kernet_core.analysis.groups.populations import Rows
from kernet_core.analysis.predict.drift import drift
from kernet_core.analysis.predict.run import stray_sentences
from kernet_core.analysis.training import Design, Study, fingerprint
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.reading import Table
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_SEEN_BEFORE = (
    "This file repeats rows that the model was trained on, so these scores flatter it and test "
    "nothing. Validate on other records, or on the unchanged training file."
)


@dataclass(frozen=True, eq=False)
class Validation:
    """A frozen model on another file's rows."""

    cohort: Cohort
    rows: Rows
    accuracy: Accuracy
    drift: pd.DataFrame


def needs_cross_validation(study: Study) -> bool:
    """With few held-out events, one split's scores are mostly noise. Each fold needs one."""
    if study.design is None or study.held_out is None:
        return False
    cohort = study.design.cohort
    few = study.held_out.y.n_events < FEW_EVENTS
    return few and len(np.unique(cohort.people[cohort.outcome.event])) >= N_FOLDS


def middle_horizon(accuracy: Accuracy, horizons: Sequence[float]) -> float:
    """The one time at which calibration and capture are shown unless another is chosen."""
    return min(sorted(horizons)[len(horizons) // 2], accuracy.follow_up)


def study_accuracy(
    study: Study,
    cross_validated: bool,
    others: dict[str, SurvivalModel] | None = None,
    progress: ProgressCallback | None = None,
) -> Accuracy:
    """The kernet beside the baselines, and `others` once fitted on the same training rows."""
    design, tracker = study.design, Tracker(progress)
    if design is None or study.held_out is None:
        raise NotComputable("There are no held-out rows to score. Train on a file with more rows.")
    if cross_validated:
        frame, y, people = design.take(slice(None))
        return cross_validate(
            study.model, frame, y, others=others, groups=people, seed=design.seed, progress=progress
        )
    start, fitted = (0.5 if others else 0.0), {}
    for name, model in (others or {}).items():
        fitted[name] = design.fit(model, tracker.part(0, start, f"Fitting the {name}").forward)
    training, held_out = study.training, study.held_out
    assert isinstance(training, Rows)
    return compare(
        study.model,
        training.frame,
        training.y,
        held_out.frame,
        held_out.y,
        others=fitted,
        groups=training.people,
        people=held_out.people,
        seed=design.seed,
        progress=tracker.part(start, 1, "Comparing the models").forward,
    )


def validate(
    model: "SurvivalKernet",
    table: Table,
    definition: OutcomeDefinition | None = None,
    progress: ProgressCallback | None = None,
) -> Validation:
    """Score a model as it stands on a file with outcomes, by default defined as in training."""
    definition = definition or model.card_.outcome
    if definition is None:
        raise OutcomeError("The model does not say which columns hold the outcome. Name them.")
    cohort = build_cohort(table, definition, stored=True)
    model.encoding_.read(cohort.frame.head(0))  # Names any missing column.
    notes = _unit_notes(model.card_.unit, cohort.definition)
    notes += stray_sentences(table.strays, model.encoding_.columns)
    design = Design(cohort, Selection(model.encoding_.columns, {}), model.card_.split_seed)
    if _has_the_training_split(model, cohort):
        rows = Rows("held-out rows", model, *design.take(design.split[1]), unseen=True)
        notes.append(
            "This is the cohort that the model was trained on, so only its held-out rows are used."
        )
    else:
        rows = Rows("new rows", model, *design.take(slice(None)), unseen=True)
        if model.card_.sketch.overlaps(model.encoding_, rows.frame, rows.y):
            rows = replace(rows, label="rows, which include training rows", unseen=False)
    scored = rows.sample
    population = model.grid_.curves(model.counts_.outcomes.pooled_hazard[None])
    forecasts = {"Kernet": rows.forecasts, NO_FEATURES: population[np.zeros_like(scored)]}
    accuracy = evaluate(forecasts, rows.y[scored], people=rows.people[scored], progress=progress)
    accuracy = accuracy.with_notes(*notes, *sample_note(len(scored), len(rows.y)))
    accuracy = accuracy if rows.unseen else replace(accuracy, verdict=_SEEN_BEFORE)
    return Validation(cohort, rows, accuracy, drift(model, rows.profiles.sum(axis=0)))


def _unit_notes(trained: str, definition: OutcomeDefinition) -> list[str]:
    ours, theirs = (unit.strip().lower().removesuffix("s") for unit in (trained, definition.unit))
    if ours and theirs and ours != theirs:
        raise OutcomeError(
            f"The model counts time in {trained}, and this outcome in {definition.unit}. "
            f"Convert the times to {trained}."
        )
    if theirs and not ours:
        return [f"The model's time unit has no name, and is taken to be {definition.unit}."]
    return []


def _has_the_training_split(model: "SurvivalKernet", cohort: Cohort) -> bool:
    """The split follows from the outcomes, their order and who shares an ID."""
    trained = model.card_.outcome or OutcomeDefinition()
    repeats = cohort.people.max() + 1 < len(cohort.people)
    same_people = cohort.definition.id == trained.id or not (trained.id or repeats)
    return same_people and fingerprint(cohort) == model.card_.fingerprint
