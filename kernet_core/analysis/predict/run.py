"""Forecasting a file part by part, with a tally of what was met on the way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.activity import Standing, needed_columns, standing
from kernet_core.analysis.predict.drift import drift, drift_sentences, profile_of
from kernet_core.analysis.predict.levels import (
    LevelCounts,
    UnseenLevels,
    check_levels,
    count_unseen,
    unseen_levels,
)
from kernet_core.analysis.predict.matching import Headers, status_column
from kernet_core.analysis.predict.predictor import BLANK_VALUE, NO_MEDIAN, Predictor
from kernet_core.analysis.predict.ranking import Ranking
from kernet_core.analysis.predict.request import Request
from kernet_core.analysis.predict.sources import Source
from kernet_core.analysis.predict.totals import Sums
from kernet_core.analysis.record.support import NO_FORECAST, SUPPORTED
from kernet_core.arrays import Ints
from kernet_core.data.outcome.definition import HISTORY
from kernet_core.data.read.options import ColumnType, ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK
from kernet_core.errors import FeatureError, FileError, SettingError
from kernet_core.phrases import counted, quoted_list
from kernet_core.progress import Tracker
from kernet_core.storage.context import context_of

_MOST_STRAY_WORDS = 50


def stray_sentences(strays: dict[str, dict[str, int]], columns: Iterable[str | None]) -> list[str]:
    """What was read as blank in these columns, because it was no number or date."""
    return [
        f"Read {counted(sum(strays[name].values()), 'cell')} of '{name}' as blank: "
        f"{quoted_list(list(strays[name]), 3)}."
        for name in dict.fromkeys(columns)
        if name in strays
    ]


@dataclass(frozen=True, eq=False)
class Part:
    """One part's output, and its share of each tally."""

    table: pd.DataFrame
    sums: Sums
    ranking: Ranking
    profile: Ints
    unseen: LevelCounts
    strays: dict[str, dict[str, int]]
    notes: tuple[str, ...]


@dataclass(eq=False)
class PredictionRun:
    """One pass over a file. Of all its rows, only the ID, status and time survived are held.

    `most_ranked` is the length of the list to keep, and None keeps every active row.
    """

    predictor: Predictor
    headers: Headers
    most_ranked: int | None
    n_read: int = 0
    n_rows: int = 0
    is_history: bool = False
    from_now: bool = False
    remarks: Counter[str] = field(default_factory=Counter)
    strays: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    notes: tuple[str, ...] = ()
    profile: Ints = field(default_factory=lambda: np.zeros((), dtype=np.intp))
    _unseen: LevelCounts = field(default_factory=Counter)
    _sums: Sums | None = None
    _rankings: list[Ranking] = field(default_factory=list)

    @classmethod
    def of(
        cls, groups: Groups, request: Request, columns: list[str], most_ranked: int | None
    ) -> "PredictionRun":
        """Whatever the header can show to be wrong stops the run here."""
        headers = Headers.match(groups, columns, request.rename)
        follow_up = groups.model.clusters_.follow_up
        if request.top and request.at[0] > follow_up:
            raise SettingError(
                f"The list is ranked by the first horizon, and {request.at[0]:g} is past the "
                f"training follow-up. Give one of up to {follow_up:g}."
            )
        return cls(Predictor(groups, headers.resolved(request)), headers, most_ranked)

    @property
    def groups(self) -> Groups:
        return self.predictor.groups

    @property
    def request(self) -> Request:
        return self.predictor.request

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Copied columns keep their spelling, unless something needs their values."""
        request, outcome = self.request, context_of(self.groups.model).origin.outcome
        copied = {request.id, *request.carry} - {None, request.given, *outcome.sources}
        types: dict[str, ColumnType] = dict.fromkeys(map(str, copied), "category")
        if request.value:
            types[request.value] = "number"
        return self.headers.reading(replace(options, types=types | options.types))

    def forecast(
        self, source: Source, reading: ReadOptions, tracker: Tracker, known: Standing | None = None
    ) -> Iterator[pd.DataFrame]:
        """Each part's output, in order. `known` stands in for the file's own word on its rows."""
        request, encoding = self.request, self.groups.model.encoding_
        everyone = known or self._standing(source, reading, tracker.part(0, 0.1, "Reading"))
        self.n_read, self.is_history = len(everyone.state), everyone.latest_only
        self.from_now = everyone.elapsed is not None
        used = self.headers.headers_of(
            [*encoding.columns, request.id, request.value, *request.carry]
        )
        job, scoring = (self.predictor, self.headers, self.most_ranked), tracker.part(0.1, 1)
        for part, done in source.each(
            lambda rows: partial(_forecast_part, *job, everyone[rows], rows.start), reading, used
        ):
            self._tally(part)
            scoring.report(done)
            yield part.table
        check_levels(self.unseen, request.accept)
        if self.n_rows and self.remarks[BLANK_VALUE] == self.n_rows:
            raise FeatureError(f"'{request.value}' holds no numbers. Choose another as the value.")

    def output(
        self, source: Source, reading: ReadOptions, tracker: Tracker
    ) -> Iterator[pd.DataFrame]:
        """What to write: every part, or the top of the list if that was asked for."""
        top = self.request.top
        yield from (table for table in self.forecast(source, reading, tracker) if not top)
        if top:
            yield self.ranking.explained(self.predictor, top)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """By group and horizon: how many are active, and the events and value to expect."""
        assert self._sums
        return self._sums.table(self.groups, self.request.at, valued=bool(self.request.value))

    @property
    def overall(self) -> pd.DataFrame:
        return self.totals[: len(self.request.at)]

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.merged(self._rankings, self.most_ranked)

    @property
    def unused_time(self) -> str | None:
        """The column by which the records seem to be under way, if risks count from time zero."""
        outcome = context_of(self.groups.model).origin.outcome
        present = (name for name in (*outcome.time, outcome.start) if name in self.headers.names)
        return None if self.from_now else next(present, None)

    @property
    def unseen(self) -> list[UnseenLevels]:
        return unseen_levels(self.groups.model.encoding_, self._unseen, self.n_rows)

    @property
    def drift(self) -> pd.DataFrame:
        """Those still active have always come further than the training rows had."""
        shifts = drift(self.groups.model, self.profile)
        return shifts[shifts["feature"] != CLOCK].reset_index(drop=True)

    def summary(self) -> list[str]:
        scored = f"Scored {counted(self.n_rows, 'row')}"
        if self.is_history:
            scored += f" of {self.n_read:,}: the latest of each person who is still active"
        lines = [f"{scored}.", *self.notes, *self.headers.notes]
        status = status_column(context_of(self.groups.model).origin.outcome)
        if status and status not in self.headers.names:
            lines.append(f"The file has no '{status}', so everyone is taken to be active.")
        # Most medians are not reached, which matters only to those who read that column.
        unremarkable = ("", SUPPORTED, NO_FORECAST, NO_MEDIAN if self.request.top else "")
        lines += [
            f"{counted(count, 'row')}: {reason}."
            for reason, count in self.remarks.most_common()
            if count and reason not in unremarkable
        ]
        return lines + self.differences()

    def differences(self) -> list[str]:
        """How the features are unlike those in training."""
        lines = [unseen.sentence for unseen in self.unseen if unseen.is_notable][:10]
        strays = {name: dict(words) for name, words in self.strays.items()}
        lines += stray_sentences(strays, strays)
        return lines + (drift_sentences(self.drift) if self.n_rows else [])

    def _standing(self, source: Source, reading: ReadOptions, tracker: Tracker) -> Standing:
        origin, request = context_of(self.groups.model).origin, self.request
        if CLOCK in self.groups.model.encoding_.columns and CLOCK not in self.headers.names:
            # A bare estimator that was fitted on a history's rows has no origin to say so.
            origin = replace(origin, outcome=replace(origin.outcome, repeats=HISTORY))
        names = needed_columns(origin, request, self.headers.names)
        read_for_value = request.id in (request.given, *origin.outcome.sources)
        task = partial(_outcome_part, self.headers, None if read_for_value else request.id)
        frames, options = [], reading
        columns = self.headers.headers_of(names) or source.columns[:1]
        for (frame, attrs), done in source.each(lambda _: task, reading, columns):
            frames += [frame] * bool(len(frame))
            options, strays = attrs.get("options", options), attrs.get("strays", {})
            given = set(self.headers.headers_of([request.given])) & set(strays)
            # A feature's stray words are counted with the rest of the features.
            if request.given not in self.groups.model.encoding_.columns:
                self._tally_strays({header: strays[header] for header in given})
            tracker.report(done)
        if not frames:
            raise FileError("The table holds no rows. Export the records again.")
        whole = pd.concat(frames, ignore_index=True)
        return standing(
            Table("", "", whole, self.headers.renamed_options(options)), origin, request
        )

    def _tally(self, part: Part) -> None:
        self.n_rows, self.notes = self.n_rows + len(part.table), part.notes or self.notes
        self.profile = self.profile + part.profile
        self._sums = part.sums if self._sums is None else self._sums + part.sums
        self._unseen += part.unseen
        self._rankings.append(part.ranking)
        if self.most_ranked is not None:
            self._rankings = [Ranking.merged(self._rankings, self.most_ranked)]
        self._tally_strays(part.strays)
        for column in ("support", "note"):
            for reasons, count in part.table[column].value_counts().items():
                for reason in str(reasons).split("; "):
                    self.remarks[reason] += count

    def _tally_strays(self, strays: dict[str, dict[str, int]]) -> None:
        for name, words in strays.items():
            # A message names only a few words, and a file may have millions.
            known = self.strays[name]
            for word, count in words.items():
                known[word if len(known) < _MOST_STRAY_WORDS else next(iter(known))] += count


def _outcome_part(
    headers: Headers, key: str | None, part: pd.DataFrame
) -> tuple[pd.DataFrame, dict[Any, Any]]:
    """IDs are held for the whole file, so each is swapped for a hash of eight bytes."""
    frame = headers.renamed(part)
    if key:
        hashes = pd.util.hash_pandas_object(frame[key], index=False, categorize=False).to_numpy()
        frame[key] = pd.arrays.IntegerArray(hashes, frame[key].isna().to_numpy())
    return frame, part.attrs


def _forecast_part(
    predictor: Predictor,
    headers: Headers,
    most_ranked: int | None,
    rows: Standing,
    first_row: int,
    part: pd.DataFrame,
) -> Part:
    frame, model = headers.renamed(part), predictor.groups.model
    frame.index = pd.RangeIndex(first_row, first_row + len(frame))
    if rows.latest_only:
        latest = np.flatnonzero(rows.active)
        frame, rows = frame.take(latest), rows[latest]
    made = predictor.forecast(frame, rows)
    profile = profile_of(model, made.features)
    return Part(
        made.table,
        Sums.of(made.active, predictor.groups, predictor.request.at),
        Ranking.of(predictor, made, most_ranked),
        profile,
        count_unseen(model.encoding_, made.features, profile),
        {h: words for h, words in part.attrs.get("strays", {}).items() if h in part},
        part.attrs.get("notes", ()),
    )
