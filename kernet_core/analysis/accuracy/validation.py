"""A frozen model and its groups tested on another file's outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.accuracy.comparison import accuracy_of, tested_rows
from kernet_core.analysis.accuracy.measures import NO_FEATURES
from kernet_core.analysis.accuracy.notes import sample_note
from kernet_core.analysis.accuracy.peers import model_name, pooled
from kernet_core.analysis.accuracy.results import Accuracy
from kernet_core.analysis.accuracy.review import cohort_columns, sampled_folds
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.predict.drift import drift, profile_of
from kernet_core.analysis.predict.levels import count_unseen, unseen_levels
from kernet_core.analysis.predict.run import stray_sentences
from kernet_core.analysis.training import own_rows
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.errors import OutcomeError
from kernet_core.phrases import quoted_list
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_SEEN_BEFORE = (
    "This file repeats rows that the model was trained on, so these scores flatter it and test "
    "nothing. Validate on other records."
)
_LATER_EXPORT = (
    " If it is a later export, check what was forecast on an earlier day: use --since, or the "
    "dashboard's tab Since a date."
)
_HELD_OUT = "This is the cohort that the model was trained on, so only its held-out rows are used."
_CROSS_FITTED = (
    "The model learned from every row of this file, so the file tests nothing new: each row is "
    "scored by a refit that never saw it, as in training."
)


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """A frozen model on another file's rows. `matching` holds the options that renamed its
    columns and values.
    """

    cohort: Cohort
    rows: Placed
    accuracy: Accuracy
    drift: pd.DataFrame
    matching: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"{self.cohort.sentence}.\n{self.accuracy!r}"

    def _repr_html_(self) -> str:
        return self.accuracy.with_notes(f"{self.cohort.sentence}.")._repr_html_()


def validate(
    model: "SurvivalKernet",
    table: Table,
    definition: OutcomeDefinition | None = None,
    horizons: Sequence[float] = (),
    progress: ProgressCallback | None = None,
) -> Validation:
    """Score a model as it stands on a file with outcomes, by default defined as in training."""
    context, encoding, tracker = context_of(model), model.encoding_, Tracker(progress, "Scoring")
    definition = definition or context.origin.definition_for(table)
    if not definition.sources:
        raise OutcomeError("The model does not say which columns hold the outcome. Name them.")
    cohort = build_cohort(table, definition, stored=True)
    encoding.read(cohort.frame.head(0).assign(**{CLOCK: 0.0}))  # Names any missing column.
    notes = _unit_notes(context.unit, cohort.definition)
    notes += stray_sentences(table.strays, encoding.columns)
    unseen = unseen_levels(encoding, count_unseen(encoding, cohort.frame), len(cohort.frame))
    notes += [f"{each.sentence} They count as average." for each in unseen if each.is_notable]
    own = own_rows(model, cohort)
    rows = own or _new_rows(model, cohort)
    tracker.report(0.2)

    sample, folds = rows.rows[rows.sample], sampled_folds(rows)
    fitted = [fold.model for fold in rows.folds] or [model]
    averages = [m.clusters_.population[0 * folds[folds == k]] for k, m in enumerate(fitted)]
    tested = tested_rows(
        {model_name(model, ()): rows.forecasts, NO_FEATURES: pooled(averages, folds)},
        sample.y,
        encoding.transform(sample.frame),
        context.split.seed,
        folds if len(fitted) > 1 else None,
        cohort_columns(cohort, rows.positions[rows.sample]),
    )
    notes += sample_note(len(sample), len(rows.y))
    unit = context.unit or cohort.definition.unit
    found = accuracy_of(
        tested, horizons or usual_horizons(model), unit, notes, tracker.part(0.4, 1)
    )
    if own:
        found = replace(found, preface=_HELD_OUT if fitted[0] is model else _CROSS_FITTED)
    elif not rows.unseen:
        found = replace(
            found, objection=_SEEN_BEFORE + _LATER_EXPORT * bool(cohort.layout.timeline)
        )
    return Validation(cohort, rows, found, drift(model, profile_of(model, rows.frame)))


def _new_rows(model: "SurvivalKernet", cohort: Cohort) -> Placed:
    rows = cohort.rows(model.encoding_.columns)
    if len(rows.y.causes) == len(model.causes_):
        # Another file may spell the same causes in another way.
        rows = Rows(rows.frame, rows.y.with_causes(rows.y.cause, model.causes_))
    elif len(model.causes_) > 1:
        raise OutcomeError(
            f"The model forecasts the causes {quoted_list(list(model.causes_))}, and this outcome "
            f"has {quoted_list(list(rows.y.causes))}. Name a status for each, in that order."
        )
    seen = model.sketch_.overlaps(model.encoding_, rows.frame, rows.y)
    label = "rows, which include training rows" if seen else "new rows"
    return Placed(label, model, rows, not seen, np.arange(len(rows)))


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
