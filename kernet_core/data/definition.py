"""What the user says about a file: how to read it, and which columns make the outcome."""

from dataclasses import dataclass, field
from typing import Literal

ColumnType = Literal["number", "category", "date"]


@dataclass(frozen=True)
class Precedent:
    """How an earlier file was written. It settles what a later, smaller one cannot prove.

    `units` holds the unit or currency of each column that had one.
    """

    separator: str = ""
    decimal_marks: tuple[str, ...] = ()
    date_orders: tuple[bool, ...] = ()
    date_columns: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ReadOptions:
    """Choices that settle what a file leaves open. Reading a file fills in `precedent`."""

    blanks: tuple[str, ...] = ()
    types: dict[str, ColumnType] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    sheet: str | None = None
    precedent: Precedent | None = field(default=None, compare=False)


@dataclass(frozen=True)
class OutcomeDefinition:
    """A duration (the first filled of `time`) or `start` and `end` dates, and what the event is.

    Statuses in neither `event_values` nor `excluded_values` are censored. `cutoff` is an ISO
    date. `unit` names the time unit; dates are converted to it, or to days when it is blank.
    """

    time: tuple[str, ...] = ()
    event: str | None = None
    event_values: tuple[str, ...] = ()
    excluded_values: tuple[str, ...] = ()
    start: str | None = None
    end: str | None = None
    cutoff: str | None = None
    id: str | None = None
    unit: str = ""

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that the times and events come from."""
        return tuple(name for name in (*self.time, self.start, self.end, self.event) if name)
