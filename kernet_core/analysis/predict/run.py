"""Forecasting a file part by part, with a tally of what was met on the way."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kernet_core.analysis.predict.drift import drift, drift_sentences, profile_of
from kernet_core.analysis.predict.predictor import Predictor
from kernet_core.analysis.record.support import NO_FORECAST, SUPPORTED
from kernet_core.arrays import Ints
from kernet_core.data.rows import as_frame
from kernet_core.phrases import counted, quoted_list
from kernet_core.progress import Tracker


def in_parts(frame: pd.DataFrame, size: int = 100_000) -> Iterator[tuple[pd.DataFrame, float]]:
    """A table in memory, cut up as a file on disk would be."""
    for start in range(0, len(frame), size):
        part = frame.iloc[start : start + size]
        # Every slice inherits the whole table's tally of stray words, which counts only once.
        part.attrs = {} if start else frame.attrs
        yield part, min(1, (start + size) / len(frame))


def stray_sentences(strays: dict[str, dict[str, int]], columns: Iterable[str | None]) -> list[str]:
    """What was read as blank in these columns, because it was no number or date."""
    return [
        f"Read {counted(sum(strays[name].values()), 'cell')} of '{name}' as blank: "
        f"{quoted_list(list(strays[name]), 3)}."
        for name in dict.fromkeys(columns)
        if name in strays
    ]


@dataclass(frozen=True, eq=False)
class PredictedPart:
    """One part's scores and feature profile. `done` is the share of the file that it ends at."""

    forecasts: pd.DataFrame
    profile: Ints
    strays: dict[str, dict[str, int]]
    notes: tuple[str, ...]
    done: float

    @classmethod
    def of(
        cls, predictor: Predictor, frame: pd.DataFrame, first_row: int, done: float
    ) -> "PredictedPart":
        forecasts = predictor.predict(frame, first_row)
        profile = profile_of(predictor.groups.model, as_frame(frame))
        return cls(
            forecasts, profile, frame.attrs.get("strays", {}), frame.attrs.get("notes", ()), done
        )


@dataclass
class PredictionRun:
    """One pass over a file. Memory does not grow with the rows."""

    predictor: Predictor
    n_rows: int = 0
    remarks: Counter[str] = field(default_factory=Counter)
    profile: Ints = field(default_factory=lambda: np.zeros((), dtype=np.intp))
    strays: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: tuple[str, ...] = ()

    def predict(
        self, parts: Iterable[tuple[pd.DataFrame, float]], tracker: Tracker, threads: int = 1
    ) -> Iterator[pd.DataFrame]:
        """The scores of each part, in order. A part comes with the share of the file it ends at."""
        return self.tally(self._in_threads(parts, threads), tracker)

    def tally(self, parts: Iterable[PredictedPart], tracker: Tracker) -> Iterator[pd.DataFrame]:
        """The scores of parts that are scored already, taking note of each on the way."""
        for part in parts:
            self.n_rows, self.notes = self.n_rows + len(part.forecasts), part.notes or self.notes
            self.profile = self.profile + part.profile
            for name, words in part.strays.items():
                # A message names only a few words, and a file may have millions.
                known = self.strays[name]
                for word, count in words.items():
                    known[word if len(known) < 50 else next(iter(known))] += count
            for column in ("support", "note"):
                for reasons, count in part.forecasts[column].value_counts().items():
                    for reason in str(reasons).split("; "):
                        self.remarks[reason] += count
            tracker.report(part.done)
            yield part.forecasts

    @property
    def drift(self) -> pd.DataFrame:
        return drift(self.predictor.groups.model, self.profile)

    def summary(self) -> list[str]:
        lines = [f"Scored {counted(self.n_rows, 'row')}.", *self.notes]
        lines += [
            f"{counted(count, 'row')}: {reason}."
            for reason, count in self.remarks.most_common()
            if count and reason not in ("", SUPPORTED, NO_FORECAST)
        ]
        used = [*self.predictor.groups.model.encoding_.columns, self.predictor.given]
        lines += stray_sentences({name: dict(words) for name, words in self.strays.items()}, used)
        return lines + (drift_sentences(self.drift) if self.n_rows else [])

    def _in_threads(
        self, parts: Iterable[tuple[pd.DataFrame, float]], threads: int
    ) -> Iterator[PredictedPart]:
        """The caller reads and writes while the threads score, at most one part ahead of them."""
        waiting: deque[Future[PredictedPart]] = deque()
        pool, first_row = ThreadPoolExecutor(threads), self.n_rows
        try:
            for frame, done in parts:
                waiting.append(
                    pool.submit(PredictedPart.of, self.predictor, frame, first_row, done)
                )
                first_row += len(frame)
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
