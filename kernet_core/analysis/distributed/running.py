"""Fit and forecast on a Dask cluster. Counts add up, so only the encoder needs rows together."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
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
    Workers,
    connect,
    delayed,
)
from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.analysis.predict.request import REQUEST_OPTIONS, Request, check_known
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.analysis.predict.sources import Result, Tasks
from kernet_core.data.features.screening import choose_features, screen
from kernet_core.data.names import find_column
from kernet_core.data.outcome.cohort import Cohort, build_cohort
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.records import PartReader
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK, Rows
from kernet_core.errors import FeatureError, FileError, OutcomeError, SettingError
from kernet_core.models.base import seeded_generator
from kernet_core.models.kernet.counts import Counts
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.models.kernet.grid import TimeGrid
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of, with_context
from kernet_core.storage.exports import write_table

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
    sample = draw_sample(
        source, model.random_state, scheduler, rows=sample_rows, person=definition.id
    )
    cohort = build_cohort(sample, definition)
    if features is None:
        features = choose_features(cohort, screen(cohort), (), cohort.definition.declined).features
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
    # The training file's first and last days say nothing about when these rows were taken.
    trained = replace(context_of(model).origin.outcome, cutoff=None, observed_from=None)
    definition = _defined(trained, outcome)
    reading = reading_like_training(Groups(model))
    table = draw_sample(source, 0, scheduler, reading, person=definition.repeats and definition.id)
    sample = build_cohort(table, definition, stored=True)
    return _counted(model, sample, _whole_people(source, sample), scheduler)


def score_partitions(
    model: SurvivalKernet,
    source: Partitioned,
    output: str | PathLike[str],
    *,
    horizons: Sequence[float],
    id_column: str | None = None,
    scheduler: Scheduler = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> PredictionRun:
    """Forecast on the workers, and write one .csv or .parquet file here, with the rows in order.

    `options` are those of `kernet predict`, such as given, as_of, top and value.
    """
    check_known(options, REQUEST_OPTIONS, "score_partitions")
    request = Request.of({"at": horizons, "id": id_column} | options, ())
    with partitioned(source, scheduler, Path(output)) as opened:
        groups = superclusters(model)
        run = PredictionRun.of(groups, request, opened.columns, request.top or 0)
        reading = run.reading(reading_like_training(groups, run.request.id))
        write_table(run.output(opened, reading, Tracker(progress, "Scoring")), Path(output))
    return run


@dataclass(frozen=True, eq=False)
class PartitionedSource:
    """Partitions that are worked on by the workers. Only enough to keep them busy are held here."""

    partitions: Partitions
    workers: Workers

    @property
    def columns(self) -> list[str]:
        return self.partitions.columns

    def each(
        self, tasks: Tasks[Result], reading: ReadOptions, columns: Collection[str]
    ) -> Iterator[tuple[Result, float]]:
        parts, edges = replace(self.partitions, options=reading).parts(columns), self._edges
        filled = [n for n in range(len(parts)) if edges[n] < edges[n + 1]]
        at_once = 2 * self.workers.n_threads
        for start in range(0, len(filled), at_once):
            batch = filled[start : start + at_once]
            work = (delayed(tasks(slice(*edges[n : n + 2])), pure=False)(parts[n]) for n in batch)
            shares = (edges[n + 1] / edges[-1] for n in batch)
            yield from zip(self.workers.compute(*work), shares, strict=True)

    @cached_property
    def _edges(self) -> list[int]:
        return np.cumsum([0, *self.partitions.sizes(self.workers)]).tolist()


@contextmanager
def partitioned(
    source: Partitioned, scheduler: Scheduler, output: Path | None
) -> Iterator[PartitionedSource]:
    folder = Path(source).resolve() if isinstance(source, str | PathLike) else None
    if folder and output and output.resolve().is_relative_to(folder):
        raise FileError(f"'{output}' would become part of '{source}'. Write it somewhere else.")
    opened = Partitions.open(source, _DEFAULTS)
    with connect(scheduler) as workers:
        yield PartitionedSource(opened, workers)


def draw_sample(
    source: Partitioned,
    seed: int | None,
    scheduler: Scheduler,
    options: ReadOptions = _DEFAULTS,
    rows: int = SAMPLE_ROWS,
    person: str | None = None,
) -> Table:
    """About `rows` rows. With an ID column in `person`, it has all of a person's rows or none."""
    opened, draw = Partitions.open(source, options), int(seeded_generator(seed).integers(2**31))
    with connect(scheduler) as workers:
        if person and (n_rows := sum(opened.sizes(workers))) > rows:
            name = find_column(opened.table, person, OutcomeError)
            table = opened.table
            chosen = table.map_partitions(_some_people, name, rows / n_rows, draw, meta=table)
            opened, rows = replace(opened, table=chosen), n_rows
        return opened.sample(workers, rows, draw)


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
    rows = sample.rows(features)
    draft.fit(rows.frame, rows.y, progress=learning)

    tracker.part(0.6, 1, "Counting every partition").report(0)
    parts, reader = _whole_people(source, sample), delayed(sample.reader, traverse=False)
    with connect(scheduler) as workers:
        extents = np.array(workers.compute(*(delayed(_extent)(reader, part) for part in parts)))
    grid = _extended(draft.grid_, *extents[:, 2:].max(axis=0))
    draft.clusters_ = replace(draft.clusters_, grid=grid)
    draft.clusters_ = replace(draft.clusters_, counts=_counted(draft, sample, parts, scheduler))

    caveats = [f"In the sample that the clusters were learned on: {c}" for c in sample.caveats]
    n_rows, n_counted = extents[:, :2].sum(axis=0).astype(int)
    if n_counted < n_rows:
        unchosen = ", or were not chosen" * bool(sample.definition.where)
        lost = f"{n_rows - n_counted:,} of {n_rows:,} rows"
        caveats.append(f"{lost} were left out for their time or status{unchosen}.")
    draft = with_context(draft, origin=replace(sample.origin, caveats=tuple(caveats)))
    tracker.part(1, 1, "Done").report(1)
    model.__dict__.update(vars(draft))
    return model


def _some_people(part: pd.DataFrame, name: str, share: float, seed: int) -> pd.DataFrame:
    """The same IDs are chosen in every partition. A row with none is a person of its own."""
    hashes = pd.util.hash_pandas_object(part[name], index=False).to_numpy()
    draws = pd.util.hash_array(hashes + np.uint64(seed)) / 2.0**64
    alone = np.random.default_rng(seed).random(len(part))
    return part[np.where(part[name].isna(), alone, draws) < share]


def _whole_people(source: Partitioned, sample: Cohort) -> list[Any]:
    """The partitions, regrouped by ID if a person's rows must be read together."""
    opened, definition = Partitions.open(source, sample.table.options), sample.definition
    if definition.repeats and definition.id:
        regrouped = opened.table.shuffle(definition.id, ignore_index=True, shuffle_method="tasks")
        opened = replace(opened, table=regrouped)
    return opened.parts()


def _usable(reader: PartReader, part: pd.DataFrame) -> Rows:
    """A partition's rows as the model takes them, but with counts not yet spelled out."""
    positions, y = reader.read(part)
    if not reader.definition.is_history:
        return Rows(part.iloc[positions], y)
    return Rows(part.iloc[positions].assign(**{CLOCK: y.entries}), y.from_each_row())


def _extent(reader: PartReader, part: pd.DataFrame) -> tuple[int, int, float, float]:
    """The numbers of rows and of usable rows, the last event's time and the last time of all."""
    if not len(part):
        return 0, 0, 0, 0
    y = _usable(reader, part).y
    return len(part), len(y), y.time[y.ended].max(initial=0), y.time.max(initial=0)


def _count(model: SurvivalKernet, reader: PartReader, part: pd.DataFrame) -> Counts | None:
    if not len(part) or not len(rows := _usable(reader, part)):
        return None
    return model.count(rows.frame, rows.y)


def _counted(
    model: SurvivalKernet, sample: Cohort, parts: list[Any], scheduler: Scheduler
) -> Counts:
    """Summed on the workers, a few at a time, so that no one of them holds every partition's."""
    shared = [delayed(each, traverse=False) for each in (model, sample.reader)]
    counts = [delayed(_count)(*shared, part) for part in parts]
    while len(counts) > 1:
        batches = (counts[n : n + _SUMS_AT_ONCE] for n in range(0, len(counts), _SUMS_AT_ONCE))
        counts = [delayed(_sum)(batch) for batch in batches]
    with connect(scheduler) as workers:
        return workers.compute(counts[0])[0]


def _sum(counts: list[Counts | None]) -> Counts | None:
    return reduce(add, found) if (found := [each for each in counts if each]) else None


def _defined(base: OutcomeDefinition, keywords: dict[str, Any]) -> OutcomeDefinition:
    options = {"event_value" if name == "event_values" else name: v for name, v in keywords.items()}
    check_known(options, [*base.as_options(), "drop"], "An outcome")
    return base.updated(options)


def _extended(grid: TimeGrid, last_event: float, follow_up: float) -> TimeGrid:
    """The grid with one more step if there are events later than any in the sample."""
    if last_event <= grid.ends[-1]:
        return replace(grid, follow_up=float(follow_up))
    middle = (grid.ends[-1] + last_event) / 2
    return TimeGrid(np.r_[grid.ends, last_event], np.r_[grid.middles, middle], float(follow_up))
