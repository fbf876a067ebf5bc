"""From a status column to events: which values are the event, censored or excluded."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Ints
from kernet_core.data.levels import level_key, level_label
from kernet_core.data.names import name_words
from kernet_core.errors import OutcomeError
from kernet_core.phrases import quoted_list

MAX_STATUSES = 1_000
_NO_EVENT_FLAG = re.compile(
    r"cens|cnsr|zensi|^(no|not|non) |^survival$|\b0 (dead|died|death|event|churn)"
    r"|\b(alive|living|active|retained|renewed|surviv(ed|or|ing)|ongoing|free|stayed|still)\b"
    r"|\bcurrent$"
)


@dataclass(frozen=True, eq=False)
class Statuses:
    """A column's distinct statuses, commonest first, and each row's position among them.

    The position is -1 for a blank. Spellings of one status, such as Dead and DEAD, are merged.
    """

    name: str
    labels: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pd.Series) -> "Statuses":
        positions, values = pd.factorize(column)
        if len(values) > MAX_STATUSES:
            raise OutcomeError(
                f"The column '{column.name}' has {len(values):,} different values, too many for "
                "a status. Choose the column that says whether the event happened."
            )
        rows = np.bincount(positions + 1, minlength=len(values) + 1)[1:]
        labels: dict[str, str] = {}
        for at in np.argsort(-rows, kind="stable"):
            if key := level_key(values[at]):
                labels.setdefault(key, level_label(values[at]))
        places = {key: place for place, key in enumerate(labels)}
        merged = np.array([*(places.get(level_key(value), -1) for value in values), -1], np.int16)
        return cls(str(column.name), list(labels.values()), merged[positions])

    def counts(self, rows: Bools | slice = slice(None)) -> dict[str, int]:
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.labels) + 1)[1:]
        return {label: int(n) for label, n in zip(self.labels, counts, strict=True) if n}

    def among(self, values: tuple[str, ...]) -> Bools:
        keys = set(map(level_key, values))
        return np.array([*(level_key(label) in keys for label in self.labels), False])[self.codes]

    def absent(self, values: tuple[str, ...]) -> list[str]:
        keys = set(map(level_key, self.labels))
        return [value for value in values if level_key(value) not in keys]

    @property
    def listing(self) -> str:
        return quoted_list(self.labels) or "only blanks"

    def evident_event(self) -> str:
        """The event's value when it goes without saying, which is only for 0/1 and true/false."""
        keys = set(map(level_key, self.labels))
        if not (keys <= {"0", "1"} or keys <= {"true", "false"}):
            raise OutcomeError(
                f"The status column '{self.name}' holds {self.listing}. Choose the event value: "
                "the one that means the event happened."
            )
        if named_like_censoring(self.name):
            raise OutcomeError(
                f"The status column '{self.name}' is named like a censoring flag, so either of "
                f"{self.listing} could be the event. Choose the event value."
            )
        usual = "1" if keys <= {"0", "1"} else "true"
        return next((label for label in self.labels if level_key(label) == usual), usual)


def named_like_censoring(name: str) -> bool:
    return bool(_NO_EVENT_FLAG.search(name_words(name)))
