"""From a model and a table to its forecasts, its list, and the check of an earlier forecast."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.predict.backtest import Backtest, look_back
from kernet_core.analysis.predict.matching import Headers, reading_like_training
from kernet_core.analysis.predict.ranking import USUAL_TOP
from kernet_core.analysis.predict.request import REQUEST_OPTIONS, Request, check_known
from kernet_core.analysis.predict.run import PredictionRun
from kernet_core.analysis.predict.sources import LocalSource, Source
from kernet_core.charts.forecasts import totals_lines, totals_table
from kernet_core.charts.tables import TABLE_STYLE, html_table
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Scan, Upload, load_table
from kernet_core.data.read.table import Table
from kernet_core.data.rows import as_frame
from kernet_core.errors import OutcomeError, SettingError
from kernet_core.models.threads import one_blas_thread
from kernet_core.phrases import texts
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of
from kernet_core.storage.exports import write_table
from kernet_core.workflow.prepare import Options, example_named, open_table

PREDICT_OPTIONS = (*REQUEST_OPTIONS, *ReadOptions().as_options())
_THREADS = 2


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A table's forecasts, held in memory. `forecasts` has its rows in order."""

    run: PredictionRun
    forecasts: pd.DataFrame

    @property
    def totals(self) -> pd.DataFrame:
        """By group and horizon: how many are active, and the events and value to expect."""
        return self.run.totals

    @property
    def drift(self) -> pd.DataFrame:
        return self.run.drift

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """Everyone who is still active and has a forecast, by rank."""
        return self.run.ranking.numbered()

    def top(self, count: int | None = None) -> pd.DataFrame:
        """The head of `ranked`, with intervals and reasons. By default as many as were asked."""
        request = replace(self.run.request, top=count or self.run.request.top or USUAL_TOP)
        return self.run.ranking.explained(self.run.predictor, request.top)

    def __repr__(self) -> str:
        return "\n".join([*totals_lines(self.run), *self.run.summary()])

    def _repr_html_(self) -> str:
        remarks = html_table(pd.DataFrame({"Remarks": self.run.summary()}), 1)
        return f"<style>{TABLE_STYLE}</style>{html_table(totals_table(self.run), 1)}{remarks}"


def predict(
    groups: Groups, source: Any, options: Options, progress: ProgressCallback | None = None
) -> Prediction:
    """Forecast a path or a table in memory. The options are those of `kernet predict`."""
    check_known(options, PREDICT_OPTIONS, "predict")
    request = Request.of(options, usual_horizons(groups.model))
    with one_blas_thread(), _opened(groups, source, request, options, _THREADS) as opened:
        run = PredictionRun.of(groups, request, opened.columns, None)
        parts = list(run.forecast(opened, _reading(run, options), Tracker(progress, "Scoring")))
    return Prediction(run, pd.concat([part for part in parts if len(part)] or parts[:1]))


def predict_to_file(
    groups: Groups,
    file: str | PathLike[str],
    output: Path,
    options: Options,
    progress: ProgressCallback | None = None,
    threads: int = 1,
) -> PredictionRun:
    """Stream a file of any size, through Dask if it is a folder or there is a scheduler."""
    request = Request.of(options, usual_horizons(groups.model))
    with _opened(groups, file, request, options, threads, output) as opened:
        run = PredictionRun.of(groups, request, opened.columns, request.top or 0)
        write_table(
            run.output(opened, _reading(run, options), Tracker(progress, "Scoring")), output
        )
    return run


def backtest(
    groups: Groups, source: Any, options: Options, progress: ProgressCallback | None = None
) -> Backtest:
    """Did the forecast from the day `since` hold, by a later export?

    The options are `since`, `at`, `top`, `value`, `rename`, `map` and `accept`, with any of the
    outcome and the reading that differ from training. The export needs a cut-off of its own.
    """
    if not (since := next(iter(texts(options.get("since"))), None)):
        raise SettingError("Name the day of the forecast to check, as in --since 2025-03-31.")
    table = matched_table(groups, source, options)
    context = context_of(groups.model)
    cohort = build_cohort(table, context.origin.definition_for(table, options), stored=True)
    ours, theirs = (
        unit.lower().removesuffix("s") for unit in (context.unit, cohort.definition.unit)
    )
    if ours != theirs and (ours or not options.get("unit")):
        raise OutcomeError(
            f"The model counts time in {context.unit or 'a unit that has no name'}, and these "
            f"dates would be counted in {cohort.definition.unit}. Name its unit with --unit."
        )
    # The table has the model's names by now, and without horizons the check runs to its cut-off.
    request = Request.of({**options, "rename": None}, [groups.model.horizon_])
    with one_blas_thread():
        return look_back(groups, cohort, since, request, Tracker(progress, "Scoring"))


def matched_table(groups: Groups, source: Any, options: Options) -> Table:
    """A whole table, read as the training file was and under its column names."""
    reading = reading_like_training(groups, options.get("id")).updated(options)

    def read(choices: ReadOptions) -> Table:
        return (
            load_table(source, choices) if isinstance(source, Upload) else _table(source, choices)
        )

    table, stated = read(reading), Request.of({"rename": options.get("rename")}, [1]).rename
    headers = Headers.match(groups, list(table.frame.columns), stated)
    headers.check_features()
    return headers.renamed_table(read(headers.reading(reading)) if headers.renames else table)


def _table(source: Any, reading: ReadOptions, key: str | None = None) -> Table:
    if isinstance(source, str | PathLike | Table):
        return open_table(source, reading)
    # IDs that are stored as numbers have no spelling to lose, and must still join the caller's.
    frame = as_frame(source)
    if key in frame and frame[key].dtype.kind in "iuf":
        reading = replace(reading, types={n: t for n, t in reading.types.items() if n != key})
    return Table.from_frame("table", frame, reading)


def _reading(run: PredictionRun, options: Options) -> ReadOptions:
    return run.reading(reading_like_training(run.groups, run.request.id).updated(options))


@contextmanager
def _opened(
    groups: Groups,
    source: Any,
    request: Request,
    options: Options,
    threads: int,
    output: Path | None = None,
) -> Iterator[Source]:
    reading = reading_like_training(groups, request.id).updated(options)
    if not isinstance(source, str | PathLike) or example_named(source):
        key = request.id or context_of(groups.model).origin.outcome.id
        yield LocalSource.of_table(_table(source, reading, key), threads)
    elif options.get("scheduler") or Path(source).is_dir():
        from kernet_core.analysis.distributed.running import partitioned

        with partitioned(source, options.get("scheduler"), output) as opened:
            yield opened
    else:
        yield LocalSource.of_file(Scan(Path(source), reading), threads)
