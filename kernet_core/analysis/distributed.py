"""Fit and score on a Dask cluster. Counts add up, so only the encoder needs rows in one place."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from operator import add
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from kernet_core.analysis.groups import superclusters
from kernet_core.analysis.scoring import Scorer
from kernet_core.errors import SettingError
from kernet_core.models.kernet.counts import Counts
from kernet_core.models.kernet.estimator import SurvivalKernet
from kernet_core.survival.outcome import Outcome

try:
    import dask
    import dask.dataframe as dd
    from dask.distributed import Client
except ImportError as error:
    raise ImportError("This needs Dask. Install Kernet with its 'dask' extra.") from error

Source: TypeAlias = dd.DataFrame | str | PathLike[str]
"""A Dask DataFrame, or a folder of Parquet files."""

_SUMS_AT_ONCE = 8


def fit_partitions(
    model: SurvivalKernet,
    source: Source,
    *,
    features: Sequence[str],
    time: str,
    event: str,
    scheduler: str | None = None,
    sample_rows: int = 200_000,
) -> SurvivalKernet:
    """Learn the encoder and exemplars on a sample, then count every row into the clusters.

    `event` names a 0/1 or true/false column. `scheduler` is the address of a Dask scheduler;
    without one, Dask's current client or its local threads do the work.
    """
    if model.fine_tune or model.sample_split:
        raise SettingError("Fine-tuning and sample splitting need every row on one machine.")
    table = _open(source)[[*features, time, event]]
    with _computing(scheduler) as compute:
        last_event = table[time].where(table[event] == 1).max()
        n_rows, follow_up, last_event = compute(table.shape[0], table[time].max(), last_event)
        share = min(1.0, sample_rows / max(n_rows, 1))
        (sample,) = compute(table.sample(frac=share, random_state=model.random_state))
    model.fit(sample[list(features)], Outcome(sample[time], sample[event]))
    # The last step stretches over events and follow-up that the sample missed.
    ends = np.r_[model.grid_.ends[:-1], last_event]
    model.grid_ = replace(model.grid_, ends=ends, follow_up=float(follow_up))
    model.counts_ = count_partitions(model, table, time=time, event=event, scheduler=scheduler)
    return model


def count_partitions(
    model: SurvivalKernet, source: Source, *, time: str, event: str, scheduler: str | None = None
) -> Counts:
    """What `model.count` gives for all the rows, added up over the partitions."""
    shared = dask.delayed(model, traverse=False)
    parts = [dask.delayed(_count)(shared, part, time, event) for part in _open(source).to_delayed()]
    while len(parts) > 1:
        batches = (parts[n : n + _SUMS_AT_ONCE] for n in range(0, len(parts), _SUMS_AT_ONCE))
        parts = [dask.delayed(reduce)(add, batch) for batch in batches]
    with _computing(scheduler) as compute:
        return compute(parts[0])[0]


def score_partitions(
    model: SurvivalKernet,
    source: Source,
    output: str | PathLike[str],
    *,
    horizons: Sequence[float],
    given: str | None = None,
    id_column: str | None = None,
    scheduler: str | None = None,
) -> None:
    """Write the scores as a Parquet folder, one file per partition, with rows in order."""
    scorer = Scorer(superclusters(model), horizons, given, id_column=id_column)
    table, shared = _open(source), dask.delayed(scorer, traverse=False)
    with _computing(scheduler) as compute:
        (sizes,) = compute(table.map_partitions(len))
        firsts = np.r_[0, np.cumsum(sizes)[:-1]].tolist()
        parts = [shared.score(*pair) for pair in zip(table.to_delayed(), firsts, strict=True)]
        scores = dd.from_delayed(parts, meta=scorer.score(table._meta), verify_meta=False)
        compute(scores.to_parquet(output, write_index=False, compute=False))


def _count(model: SurvivalKernet, part: pd.DataFrame, time: str, event: str) -> Counts:
    return model.count(part, Outcome(part[time], part[event]))


def _open(source: Source) -> dd.DataFrame:
    return source if isinstance(source, dd.DataFrame) else dd.read_parquet(source)


@contextmanager
def _computing(scheduler: str | None) -> Iterator[Callable[..., tuple[Any, ...]]]:
    if scheduler is None:
        yield dask.compute
    else:
        with Client(scheduler, set_as_default=False) as client:
            yield lambda *work: dask.compute(*work, scheduler=client)
