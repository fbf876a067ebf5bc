"""What the user says about how to read a file."""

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
