"""A frozen model and its groups tested on another file's outcomes."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.comparison import (
    Accuracy,
    evaluate,
    sample_note,
)
from kernet_core.analysis.accuracy.verdict import NO_FEATURES
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.predict.drift import drift
from kernet_core.analysis.predict.run import stray_sentences
from kernet_core.analysis.training import Design, fingerprint
from kernet_core.data.features.screening import Selection
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.reading import Table
from kernet_core.errors import OutcomeError
from kernet_core.progress import ProgressCallback
from kernet_core.storage.context import context_of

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
    rows: Placed
    accuracy: Accuracy
    drift: pd.DataFrame


def validate(
    model: "SurvivalKernet",
    table: Table,
    definition: OutcomeDefinition | None = None,
    progress: ProgressCallback | None = None,
) -> Validation:
    """Score a model as it stands on a file with outcomes, by default defined as in training."""
    context = context_of(model)
    definition = definition or context.origin.outcome
    if not definition.sources:
        raise OutcomeError("The model does not say which columns hold the outcome. Name them.")
    cohort = build_cohort(table, definition, stored=True)
    model.encoding_.read(cohort.frame.head(0))  # Names any missing column.
    notes = _unit_notes(context.unit, cohort.definition)
    notes += stray_sentences(table.strays, model.encoding_.columns)
    design = Design(cohort, Selection(model.encoding_.columns, {}), context.split.seed)
    if _has_the_training_split(model, cohort):
        rows = Placed("held-out rows", model, design.rows[design.split[1]], True, design.split[1])
        notes.append(
            "This is the cohort that the model was trained on, so only its held-out rows are used."
        )
    else:
        rows = Placed("new rows", model, design.rows, True, np.arange(len(design.rows)))
        if model.sketch_.overlaps(model.encoding_, rows.frame, rows.y):
            rows = replace(rows, label="rows, which include training rows", unseen=False)
    scored = rows.sample
    population = model.clusters_.population
    forecasts = {"Kernet": rows.forecasts, NO_FEATURES: population[np.zeros_like(scored)]}
    accuracy = evaluate(forecasts, rows.y[scored], progress=progress)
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
    trained = context_of(model).origin.outcome
    repeats = cohort.outcome.has_repeats
    same_people = cohort.definition.id == trained.id or not (trained.id or repeats)
    return same_people and fingerprint(cohort) == context_of(model).split.fingerprint
