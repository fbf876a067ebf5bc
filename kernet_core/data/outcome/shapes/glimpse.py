"""A sample of a table's usable rows, on which its shape is judged however large it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.levels import level_label
from kernet_core.data.names import name_words, named_like_id
from kernet_core.data.outcome.entries import read_entries
from kernet_core.data.outcome.history import MOST, NEARLY_ALL, Courses
from kernet_core.data.outcome.records import Records
from kernet_core.data.read.table import Table, holds_dates
from kernet_core.errors import KernetError
from kernet_core.survival.splits import sample_rows

PERSON_NAME = re.compile(
    r"patient|subj|case|customer|user|member|person|participant|record|employee|account"
    r"|subscriber|client|^p?id$"
)
SAMPLE_ROWS = 2_000
_PEOPLE_SAMPLED, _ROWS_OF_PEOPLE = 300, 20_000
# In a wider table, the columns after these are looked at only if their names call for it.
_LEADING_COLUMNS = 40
_PEOPLE_PICTURED = 8


@dataclass(frozen=True, eq=False)
class Sharing:
    """All the usable rows of some values of a column that could be an ID. `people` numbers them."""

    column: str
    named: bool
    rows: Ints
    people: Ints

    def courses(self, when: Floats) -> Courses:
        """The people with several rows. Its `rows` are positions in these."""
        return Courses.of(self.people, when, np.bincount(self.people)[self.people] > 1)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """`rows` is drawn from the rows that are kept. `usable` includes the repeats that are not."""

    records: Records
    usable: Bools
    rows: Ints

    @classmethod
    def of(cls, records: Records) -> "Glimpse":
        usable = records.given.usable
        rows = np.flatnonzero(records.follow_up.usable)
        return cls(
            records, usable, rows[sample_rows(len(rows), SAMPLE_ROWS, np.random.default_rng(0))]
        )

    @property
    def frame(self) -> pd.DataFrame:
        return self.records.table.frame

    @cached_property
    def words(self) -> dict[str, str]:
        """The words in the name of each column that has no role."""
        definition = self.records.definition
        taken = {*definition.sources, definition.id, *definition.declined}
        return {name: name_words(name) for name in self.frame.columns if name not in taken}

    def columns(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, bool]]:
        """The columns named like this, then the leading others, each with which kind it is."""
        named = [name for name, words in self.words.items() if pattern.search(words)]
        yield from ((name, True) for name in named[:_LEADING_COLUMNS])
        yield from ((name, False) for name in [*self.words][:_LEADING_COLUMNS] if name not in named)

    def as_entries(self, name: str, rows: Ints) -> Floats | None:
        """What a column would give as the entry of these rows, if it could be one."""
        records, column = self.records, self.frame[name].take(rows)
        if column.dtype.kind not in "iufmM" and not holds_dates(column):
            return None
        given, part = records.given, Table("", "", column.to_frame(), records.table.options)
        start = None if given.start is None else given.start[rows]
        try:
            unit = records.definition.unit
            return read_entries(part, name, unit, given.layout.timeline, start).values
        except KernetError:
            return None

    @cached_property
    def sharing(self) -> list[Sharing]:
        """The columns whose values are each on a few rows, the likeliest ID first."""
        definition, found = self.records.definition, []
        named = [name for name in self.words if named_like_id(name)][:_LEADING_COLUMNS]
        named.sort(key=lambda name: not PERSON_NAME.search(self.words[name]))
        chosen = (
            [definition.id] if definition.id and definition.id not in definition.declined else []
        )
        for name in dict.fromkeys([*chosen, *named, *[*self.words][:_LEADING_COLUMNS]]):
            column = self.frame[name]
            values = column.take(self.rows).dropna()
            if column.dtype.kind in "Mmb" or (column.dtype.kind == "f" and (values % 1).any()):
                continue
            some, trusted = values.unique(), name in chosen + named
            if len(some) < (3 if trusted else 10):
                continue
            wanted = _PEOPLE_SAMPLED
            if len(some) < len(values) / 2:
                wanted = min(wanted, _ROWS_OF_PEOPLE * len(some) // len(column))
            if wanted < 10 and not trusted:
                continue
            rows = np.flatnonzero(column.isin(some[: max(wanted, 3)]).to_numpy() & self.usable)
            people = pd.factorize(column.take(rows))[0]
            shared = Sharing(name, trusted, rows, people)
            repeats = len(rows) - people.max() - 1
            if repeats >= 3 and (
                trusted or (repeats >= len(rows) / 5 and self._like_people(shared))
            ):
                found.append(shared)
        return found

    def _like_people(self, shared: Sharing) -> bool:
        """Any feature's values repeat. An ID's rows lie together, or follow a pattern in time."""
        given, rows = self.records.given, shared.rows
        sizes, time = np.bincount(shared.people), given.time[rows]
        if self._recodes_time(shared.column, rows):
            return False
        if holds(np.diff(shared.people) >= 0) or holds(sizes == np.median(sizes), MOST):
            return True
        if given.layout.timeline and given.start is not None:
            time = given.layout.timeline.moment(given.start[rows], time)
        courses = shared.courses(time)
        ended = given.cause[rows][courses.rows] > 0
        tidy = ended[~courses.last].sum() < (1 - NEARLY_ALL) * ended.sum()
        if tidy or courses.step(time) or self.agree(shared, time):
            return True
        later, earlier = rows[courses.rows[~courses.first]], rows[courses.rows[~courses.last]]
        starts = self.frame[self._possible_starts].take(later).astype(float)
        return bool((starts.eq(given.time[earlier], axis=0).mean() >= MOST).any())

    def _recodes_time(self, name: str, rows: Ints) -> bool:
        """Rows that share a recoding of the time share the time too, as a person's visits do."""
        if (values := self.frame[name].take(rows)).dtype.kind not in "iuf":
            return False
        time = self.records.given.time[rows]
        pair = pd.DataFrame({"value": values.to_numpy(float, na_value=np.nan), "time": time})
        return bool(abs(pair.corr("spearman").to_numpy()[0, 1]) > 0.98)

    @cached_property
    def _possible_starts(self) -> list[str]:
        """The columns of numbers that come before the time, as the start of a row does."""
        leading = self.frame[[*self.words][:_LEADING_COLUMNS]].take(self.rows)
        numbers, time = leading.select_dtypes("number", "timedelta"), self.records.given.time
        before = numbers.astype(float).le(time[self.rows], axis=0).mean()
        return list(before.index[before >= NEARLY_ALL])

    def share_features(self, shared: Sharing) -> bool:
        """Whether half of the columns that vary among people are fixed within each."""
        courses, fixed = shared.courses(shared.people.astype(float)), []
        for name in [*self.words][:_LEADING_COLUMNS]:
            codes = pd.factorize(self.frame[name].take(shared.rows))[0] + 1
            varies = np.bincount(codes).max() < MOST * len(codes)
            if varies and name != shared.column and not self._recodes_time(name, shared.rows):
                fixed.append(holds(courses.gaps(codes.astype(float)) == 0))
        return holds(np.array(fixed), 0.5)

    def agree(self, shared: Sharing, time: Floats, *others: np.ndarray) -> bool:
        """Whether each person's rows agree. Sharing a study's last day proves nothing."""
        courses = shared.courses(time)
        same = np.all([courses.gaps(column) == 0 for column in (time, *others)], axis=0)
        telling = time[courses.rows[~courses.last]] < time.max()
        return holds(same) and telling.sum() >= 2 and holds(same[telling])

    def ids(self, shared: Sharing, rows: Ints) -> list[str]:
        return [level_label(value) for value in self.frame[shared.column].take(rows)]

    def picture(
        self, rows: Ints, names: object, entry: Floats | float, time: Floats | None = None
    ) -> pd.DataFrame:
        """The follow-up of the first few of these people, for a `Question`."""
        given = self.records.given
        time = given.time[rows] if time is None else time
        # A row that is cut short by the next visit does not end in the event.
        ended = (given.cause[rows] > 0) & (time >= given.time[rows])
        shown = pd.DataFrame(
            {
                "person": names,
                "entry": entry,
                "time": time,
                "ended": ended,
            }
        )
        return shown[shown["person"].isin(shown["person"].unique()[:_PEOPLE_PICTURED])]

    def names(self, rows: Ints) -> list[str]:
        """What to call these rows in a picture."""
        if name := self.records.definition.id:
            return [f"{name} {value}" for value in self.frame[name].take(rows)]
        return [f"Record {number}" for number in range(1, len(rows) + 1)]


def holds(found: Bools, share: float = NEARLY_ALL) -> bool:
    return bool(len(found) and found.mean() >= share)
