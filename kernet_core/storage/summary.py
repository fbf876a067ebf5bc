"""What a model file keeps of its groups' findings, so that it shows them again without the rows.

Curves are read off at round times, and a group of a handful of people has none.
"""

from dataclasses import dataclass
from math import inf, isfinite
from typing import Annotated, TypeAlias

from pydantic import PlainSerializer

# JSON has no infinity or NaN, so they are written as text.
Number: TypeAlias = Annotated[float, PlainSerializer(lambda v: v if isfinite(v) else str(v))]
Columns: TypeAlias = dict[str, tuple[Number, ...]]


@dataclass(frozen=True)
class Condition:
    """Met by a number in (low, high], by a level among `codes`, or by a blank number if `blank`.

    With a `period`, the number is what is left over after whole periods.
    """

    feature: str
    low: Number = -inf
    high: Number = inf
    blank: bool = False
    codes: tuple[int, ...] = ()
    period: float = 0.0


@dataclass(frozen=True)
class Rule:
    """A question and the rule after each answer. Without a question, the answer is `group`.

    `share` is the part of that group's training rows that comes this way.
    """

    group: int
    share: float = 1.0
    question: Condition | None = None
    yes: "Rule | None" = None
    no: "Rule | None" = None


@dataclass(frozen=True)
class Description:
    """`coverage` is the share of the group that meets the rule; `precision`, the reverse."""

    rule: str
    coverage: Number
    precision: Number


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether the groups' outcomes differ and whether the groups recur, with a sentence on each."""

    differ: bool
    recur: bool
    on_outcomes: str
    on_recurrence: str
    p_value: Number

    @property
    def holds(self) -> bool:
        return self.differ and self.recur

    @property
    def sentence(self) -> str:
        return f"{self.on_outcomes} {self.on_recurrence}".strip()

    def __repr__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class SavedStability:
    """Each refit's agreement, each group's overlap and its reading, and any word on the shape."""

    agreement: tuple[Number, ...]
    overlap: tuple[Number, ...]
    readings: tuple[str, ...]
    shape: str


@dataclass(frozen=True)
class SavedCurves:
    """For one cause: the groups' table, their curves' points, and the numbers at risk."""

    table: Columns
    points: Columns
    counts: Columns


@dataclass(frozen=True)
class Summary:
    """`rows` names those whom it describes. `curves` and `rule_curves` have one entry per cause."""

    rows: str
    horizons: tuple[float, ...]
    verdict: Verdict
    stability: SavedStability
    descriptions: tuple[Description, ...]
    curves: tuple[SavedCurves, ...]
    rule: Rule
    leaves: Columns
    rule_curves: tuple[SavedCurves, ...]
