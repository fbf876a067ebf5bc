"""A kernet and its groups tested on rows that it never saw: held out, or from another file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import betainc, gammaincc

from kernet_core.analysis.accuracy import FEW_EVENTS, Accuracy, compare, evaluate, sample_note
from kernet_core.analysis.cross_validation import cross_validate
from kernet_core.analysis.drift import drift
from kernet_core.analysis.populations import Rows
from kernet_core.analysis.scoring_run import stray_sentences
from kernet_core.analysis.study import Design, Study, fingerprint
from kernet_core.analysis.verdict import NO_FEATURES
from kernet_core.data.cohort import Cohort, build_cohort
from kernet_core.data.definition import OutcomeDefinition
from kernet_core.data.reading import Table
from kernet_core.data.screening import Selection
from kernet_core.errors import NotComputable, OutcomeError
from kernet_core.models.base import SurvivalModel
from kernet_core.progress import ProgressCallback, Tracker

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

_COINCIDENCE = 0.01
# A file with more than this many times the training rows seldom falls short, whoever is in it.
_COMPARABLE_SIZE = 2


@dataclass(frozen=True, eq=False)
class Validation:
    """A frozen model on another file's rows."""

    cohort: Cohort
    rows: Rows
    accuracy: Accuracy
    drift: pd.DataFrame


def needs_cross_validation(study: Study) -> bool:
    """With few held-out events, one split's scores are mostly noise."""
    return study.held_out is None or study.held_out.y.n_events < FEW_EVENTS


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
        if _holds_training_rows(rows):
            rows = replace(rows, label="rows, which include the training rows", unseen=False)
            notes.append(
                "This file appears to include the rows that the model was trained on, so these "
                "scores flatter it. Validate on other records, or on the unchanged training file."
            )
    scored = rows.sample
    population = model.grid_.curves(model.counts_.outcomes.pooled_hazard[None])
    forecasts = {"Kernet": rows.forecasts, NO_FEATURES: population[np.zeros_like(scored)]}
    accuracy = evaluate(forecasts, rows.y[scored], people=rows.people[scored], progress=progress)
    accuracy = accuracy.with_notes(*notes, *sample_note(len(scored), len(rows.y)))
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


def _holds_training_rows(rows: Rows) -> bool:
    """Whether the clusters' bins fall short of their training counts far too seldom for chance.

    Other records fall short here and there. The training file, sorted anew or grown, hardly does.
    """
    counts, features = rows.model.counts_, rows.model.encoding_.bin_slices
    trained, share = counts.profiles, len(rows.y) / (len(rows.y) + counts.sizes.sum())
    if len(rows.y) > _COMPARABLE_SIZE * counts.sizes.sum():
        return False
    # The chance of falling short, by the negative binomial that predicts one count from another.
    chances, filled = np.zeros(trained.shape), trained[trained > 0]
    chances[trained > 0] = betainc(filled, filled, 1 - share)
    short = (rows.profiles < trained).sum()
    if short >= chances.sum() / 2:
        return False
    # Features describe the same rows, so together they count as the evidence of only one.
    expected = max(chances[:, where].sum() for where in features)
    return gammaincc(1 + short * expected / chances.sum(), expected) < _COINCIDENCE
