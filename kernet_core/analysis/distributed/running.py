"""Fit and score on a Dask cluster. Counts add up, so only the encoder needs rows in one place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.distributed.partitions import (
    Partitioned,
    Partitions,
    Scheduler,
    connect,
    delayed,
)
from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.analysis.predict.predictor import Predictor
from kernet_core.analysis.predict.run import PredictedPart, PredictionRun
from kernet_core.data.features.screening import choose_features, screen
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.data.rows import as_frame
from kernet_core.errors import FeatureError, FileError, SettingError
from kernet_core.models.base import seeded_generator
from kernet_core.models.kernet.counts import Counts
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of, with_context
from kernet_core.storage.exports import write_table
from kernet_core.survival.outcome import Outcome

SAMPLE_ROWS = 200_000
_SUMS_AT_ONCE = 8
_DEFAULTS = ReadOptions()


def fit_partitions(
    model: SurvivalKernet,
    source: Partitioned,
    *,
    features: Sequence[str] | None = None,
    scheduler: Scheduler = None,
    sample_rows: int = SAMPLE_ROWS,
    progress: ProgressCallback | None = None,
    **outcome: Any,
) -> SurvivalKernet:
    """Learn the encoder and exemplars on a sample, then count every row into the clusters.

    `outcome` takes the keywords that define one in `kc.study`, such as time, event and entry.
    Without `features`, the sample is screened for them. No row is held out.
    """
    definition = _defined(OutcomeDefinition(), outcome)
    sample = draw_sample(source, model.random_state, scheduler, rows=sample_rows)
    cohort = build_cohort(sample, definition)
    if features is None:
        features = choose_features(cohort, screen(cohort), (), ()).features
    return fit_from_sample(model, cohort, features, source, scheduler, progress)


def count_partitions(
    model: SurvivalKernet,
    source: Partitioned,
    *,
    scheduler: Scheduler = None,
    **outcome: Any,
) -> Counts:
    """What `model.count` gives for all the rows, added up over the partitions.

    The outcome is defined as in training, unless keywords of `kc.study` say otherwise.
    """
    # The training file's cut-off says nothing about when these rows were taken.
    definition = _defined(replace(context_of(model).origin.outcome, cutoff=None), outcome)
    reading = reading_like_training(Groups(model))
    sample = build_cohort(draw_sample(source, 0, scheduler, reading), definition, stored=True)
    reader, shared = (delayed(x, traverse=False) for x in (_OutcomeReader.like(sample), model))
    parts = Partitions.open(source, sample.table.options).parts()
    return _add_up([reader.count(shared, part) for part in parts], scheduler)


def score_partitions(
    model: SurvivalKernet,
    source: Partitioned,
    output: str | PathLike[str],
    *,
    horizons: Sequence[float],
    given: str | None = None,
    as_of: str | None = None,
    id_column: str | None = None,
    scheduler: Scheduler = None,
    progress: ProgressCallback | None = None,
) -> PredictionRun:
    """Score on the workers, and write one .csv or .parquet file here, with the rows in order."""
    if isinstance(source, str | PathLike):
        check_outside(Path(output), source)
    run = PredictionRun(Predictor(superclusters(model), horizons, given, as_of, id_column))
    parts = predicted_parts(run.predictor, source, scheduler, run.predictor.read_options)
    write_table(run.tally(parts, Tracker(progress, "Scoring")), Path(output))
    return run


def check_outside(output: Path, source: str | PathLike[str]) -> None:
    if output.resolve().is_relative_to(Path(source).resolve()):
        raise FileError(f"'{output}' would become part of '{source}'. Write it somewhere else.")


def predicted_parts(
    predictor: Predictor, source: Partitioned, scheduler: Scheduler, options: ReadOptions
) -> Iterator[PredictedPart]:
    """Each partition's scores, in order. Only as many as keep the workers busy are held at once."""
    opened, shared = Partitions.open(source, options), delayed(predictor, traverse=False)
    with connect(scheduler) as workers:
        edges = np.cumsum([0, *opened.sizes(workers)]).tolist()
        parts = [
            delayed(PredictedPart.of)(shared, part, edges[n], edges[n + 1] / max(edges[-1], 1))
            for n, part in enumerate(opened.parts())
        ]
        at_once = 2 * workers.n_threads
        for start in range(0, len(parts), at_once):
            yield from workers.compute(*parts[start : start + at_once])


def draw_sample(
    source: Partitioned,
    seed: int | None,
    scheduler: Scheduler,
    options: ReadOptions = _DEFAULTS,
    rows: int = SAMPLE_ROWS,
) -> Table:
    """About `rows` rows, each partition giving its share."""
    opened = Partitions.open(source, options)
    with connect(scheduler) as workers:
        return opened.sample(workers, rows, int(seeded_generator(seed).integers(2**31)))


def fit_from_sample(
    model: SurvivalKernet,
    sample: Cohort,
    features: Sequence[str],
    source: Partitioned,
    scheduler: Scheduler,
    progress: ProgressCallback | None = None,
) -> SurvivalKernet:
    """Fit on the sample, and count the source. A fit that fails leaves the model as it was."""
    if model.fine_tune or model.sample_split:
        raise SettingError("Fine-tuning and sample splitting need every row on one machine.")
    features = [find_column(sample.frame, name, FeatureError) for name in features]
    if used := set(features) & set(sample.definition.sources):
        raise FeatureError(f"'{used.pop()}' defines the outcome, so it cannot be a feature.")
    tracker, draft = Tracker(progress), type(model)(**model.get_params(deep=False))
    learning = tracker.part(0, 0.6).forward
    draft.fit(sample.frame[features], sample.outcome, progress=learning)

    tracker.part(0.6, 1, "Counting every partition").report(0)
    parts = Partitions.open(source, sample.table.options).parts()
    reader = delayed(_OutcomeReader.like(sample), traverse=False)
    with connect(scheduler) as workers:
        extents = np.array(workers.compute(*(reader.extent(part) for part in parts)))
    grid = _extended(draft.grid_, *extents[:, 2:].max(axis=0))
    draft.clusters_ = replace(draft.clusters_, grid=grid)
    shared = delayed(draft, traverse=False)
    counts = _add_up([reader.count(shared, part) for part in parts], scheduler)
    draft.clusters_ = replace(draft.clusters_, counts=counts)

    caveats = [f"In the sample that the clusters were learned on: {c}" for c in sample.caveats]
    n_rows, n_counted = extents[:, :2].sum(axis=0).astype(int)
    if n_counted < n_rows:
        lost = f"{n_rows - n_counted:,} of {n_rows:,} rows"
        caveats.append(f"{lost} were left out for their time or status.")
    draft = with_context(draft, origin=replace(sample.origin, caveats=tuple(caveats)))
    tracker.part(1, 1, "Done").report(1)
    model.__dict__.update(vars(draft))
    return model


@dataclass(frozen=True, eq=False)
class _OutcomeReader:
    """Reads a partition's outcome by the rules of any cohort.

    A cohort must have an event and a partition need not, so the sample lends it one of each cause.
    """

    definition: OutcomeDefinition
    options: ReadOptions
    lent: pd.DataFrame

    @classmethod
    def like(cls, sample: Cohort) -> "_OutcomeReader":
        firsts = np.unique(sample.outcome.cause, return_index=True)[1]
        lent = sample.frame[list(sample.definition.sources)].iloc[firsts]
        # Repeats of an ID would be found only within a partition, so none are looked for.
        return cls(replace(sample.definition, id=None), sample.table.options, lent)

    def extent(self, part: pd.DataFrame) -> tuple[int, int, float, float]:
        """The numbers of rows and of usable rows, the last event's time and the last time."""
        _, y = self._read(part)
        return len(part), len(y), y.time[y.ended].max(initial=0), y.time.max(initial=0)

    def count(self, model: SurvivalKernet, part: pd.DataFrame) -> Counts:
        return model.count(*self._read(part))

    def _read(self, part: pd.DataFrame) -> tuple[pd.DataFrame, Outcome]:
        part = as_frame(part)
        pieces = [self.lent, part[self.lent.columns]] if len(part) else [self.lent]
        table = Table("a partition", "", pd.concat(pieces, ignore_index=True), self.options)
        cohort = build_cohort(table, self.definition, stored=True)
        own = cohort.source_rows >= len(self.lent)
        return part.iloc[cohort.source_rows[own] - len(self.lent)], cohort.outcome[own]


def _defined(base: OutcomeDefinition, keywords: dict[str, Any]) -> OutcomeDefinition:
    options = {"event_value" if name == "event_values" else name: v for name, v in keywords.items()}
    if unknown := [name for name in options if name not in base.as_options()]:
        raise SettingError(
            f"There is no option '{unknown[0]}'. An outcome takes {', '.join(base.as_options())}."
        )
    return base.updated(options)


def _extended(grid: TimeGrid, last_event: float, follow_up: float) -> TimeGrid:
    """The grid with one more step if there are events later than any in the sample."""
    if last_event <= grid.ends[-1]:
        return replace(grid, follow_up=float(follow_up))
    middle = (grid.ends[-1] + last_event) / 2
    return TimeGrid(np.r_[grid.ends, last_event], np.r_[grid.middles, middle], float(follow_up))


def _add_up(counts: list[object], scheduler: Scheduler) -> Counts:
    """Sum on the workers, a few at a time, so that no one of them holds every partition's."""
    while len(counts) > 1:
        batches = (counts[n : n + _SUMS_AT_ONCE] for n in range(0, len(counts), _SUMS_AT_ONCE))
        counts = [delayed(reduce)(add, batch) for batch in batches]
    with connect(scheduler) as workers:
        return workers.compute(counts[0])[0]
