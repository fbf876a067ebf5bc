"""From a model and a table to its forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.horizons import parse_horizons, usual_horizons
from kernet_core.analysis.predict.predictor import Predictor
from kernet_core.analysis.predict.run import PredictionRun, in_parts
from kernet_core.data.read.reading import iter_frames
from kernet_core.phrases import texts
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.exports import write_table
from kernet_core.workflow.prepare import Options, example_named, open_table

PREDICT_OPTIONS = ("at", "given", "as_of", "id", "top")


@dataclass(frozen=True, eq=False)
class Prediction:
    """`forecasts` has the file's rows in order, and `ranked` those still active, by risk."""

    run: PredictionRun
    forecasts: pd.DataFrame
    ranked: pd.DataFrame


def predict(
    groups: Groups, source: Any, options: Options, progress: ProgressCallback | None = None
) -> Prediction:
    """Forecast a path or a table in memory. The options are those of `kernet predict`."""
    predictor = _predictor(groups, options)
    table = open_table(source, predictor.read_options.updated(options))
    run = PredictionRun(predictor, notes=table.notes)
    forecasts = pd.concat(run.predict(in_parts(table.frame), Tracker(progress, "Scoring"), 2))
    return Prediction(run, forecasts, predictor.highest_risk([forecasts], options.get("top")))


def predict_to_file(
    groups: Groups,
    file: str | PathLike[str],
    output: Path,
    options: Options,
    progress: ProgressCallback | None = None,
    threads: int = 1,
) -> PredictionRun:
    """Stream a file of any size, through Dask if it is a folder or there is a scheduler."""
    run, top = PredictionRun(_predictor(groups, options)), options.get("top")
    parts = _streamed(run, file, output, options, Tracker(progress, "Scoring"), threads)
    write_table([run.predictor.highest_risk(parts, top)] if top else parts, output)
    return run


def _predictor(groups: Groups, options: Options) -> Predictor:
    at = ",".join(texts(options.get("at")))
    horizons = parse_horizons(at) if at else usual_horizons(groups.model)
    return Predictor(groups, horizons, *map(options.get, ("given", "as_of", "id")))


def _streamed(
    run: PredictionRun,
    file: str | PathLike[str],
    output: Path,
    options: Options,
    tracker: Tracker,
    threads: int,
) -> Iterator[pd.DataFrame]:
    reading, scheduler = run.predictor.read_options.updated(options), options.get("scheduler")
    if scheduler or Path(file).is_dir():
        from kernet_core.analysis.distributed.running import check_outside, predicted_parts

        check_outside(output, file)
        return run.tally(predicted_parts(run.predictor, file, scheduler, reading), tracker)
    if example := example_named(file):
        return run.predict(in_parts(example.load().frame), tracker, threads)
    return run.predict(iter_frames(Path(file), reading), tracker, threads)
