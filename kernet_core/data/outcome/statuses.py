"""From a status column to events: which values are the event, competing, censored or left out."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.levels import level_key, level_label
from kernet_core.data.names import name_words
from kernet_core.data.outcome.definition import ROLES, OutcomeDefinition
from kernet_core.data.outcome.questions import Answer, Question
from kernet_core.errors import OutcomeError
from kernet_core.phrases import quoted_list
from kernet_core.survival.causes import EITHER, MAX_CAUSES, ONE_CAUSE, Causes

MAX_STATUSES = 1_000
_NO_EVENT_FLAG = re.compile(
    r"cens|cnsr|zensi|^(no|not|non) |^survival$|\b0 (dead|died|death|event|churn)"
    r"|\b(alive|living|active|retained|renewed|surviv(ed|or|ing)|ongoing|free|stayed|still)\b"
    r"|\bcurrent$|\b(susp|suspen(ded|sion)s?|run ?out|unfailed|running|working|intact)\b"
    r"|\b(withdrawn|in service|lost to)\b"
    r"|\b(viv[oa]s?|vivante?|en vie|survie|lebt|lebend|(über|ueber)lebt|in leven|am leben"
    r"|levend|acti[fv]|a[ck]tiv[oa]?|attiv[oa]|actief)\b"
)

_STILL_AT_RISK = re.compile(
    r"^(0|c|no|none|false)$|cens|\b(alive|living|active|ongoing|current|running|working|lost"
    r"|withdr\w+|unknown|trial\w*|paused|past due|suspended|free|no event|not)\b"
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

    def only(self, rows: Bools) -> "Statuses":
        return replace(self, codes=self.codes[rows])

    def among(self, values: tuple[str, ...]) -> Bools:
        keys = set(map(level_key, values))
        return np.array([*(level_key(label) in keys for label in self.labels), False])[self.codes]

    def absent(self, values: tuple[str, ...]) -> list[str]:
        keys = set(map(level_key, self.labels))
        return [value for value in values if level_key(value) not in keys]

    @property
    def listing(self) -> str:
        return quoted_list(self.labels) or "only blanks"

    def causes(self, definition: OutcomeDefinition) -> Ints:
        """Each row's cause: 1 for the event, 2 onward for competing events, and else 0."""
        number = dict.fromkeys(map(level_key, definition.event_values), 1)
        number |= {level_key(v): k + 2 for k, v in enumerate(definition.competing_values)}
        of_label = [number.get(level_key(label), 0) for label in self.labels]
        return np.array([*of_label, 0], np.int8)[self.codes]

    def faults(self, definition: OutcomeDefinition) -> dict[str, Bools]:
        """The rows whose status gives no outcome, by reason."""
        return {f"'{self.name}' is blank": self.codes < 0} | {
            f"'{self.name}' is '{value}', which is excluded": self.among((value,))
            for value in definition.excluded_values
        }

    def unnamed(self, definition: OutcomeDefinition) -> list[str]:
        """The statuses to which the definition gives no meaning."""
        named = {level_key(value) for role in ROLES for value in getattr(definition, role)}
        return [label for label in self.counts() if level_key(label) not in named]

    def spelled(self, values: tuple[str, ...]) -> tuple[str, ...]:
        """These statuses as the column spells them, each once."""
        labels = {level_key(label): label for label in self.labels}
        return tuple({level_key(v): labels.get(level_key(v), str(v)) for v in values}.values())

    def evident_event(self) -> str:
        """The event's value when it goes without saying, which is only for 0/1 and true/false."""
        keys = set(map(level_key, self.labels))
        if not (keys <= {"0", "1"} or keys <= {"true", "false"}):
            doubt = f"holds {self.listing}"
        elif named_like_censoring(self.name):
            doubt = (
                f"is named like a censoring flag, so either of {self.listing} could be the event"
            )
        else:
            return self.spelled(("1" if keys <= {"0", "1"} else "true",))[0]
        raise Question(
            self.name,
            f"The status column '{self.name}' {doubt}. Choose the event value: the one that means "
            "the event happened.",
            tuple(Answer(f"It is '{v}'", {"event_value": v}) for v in self.labels[:MAX_CAUSES]),
            suggests=False,
        )


def named_like_censoring(name: str) -> bool:
    return bool(_NO_EVENT_FLAG.search(name_words(name)))


def reads_as_censored(label: str) -> bool:
    return bool(_STILL_AT_RISK.search(name_words(label)))


def cause_names(definition: OutcomeDefinition) -> Causes:
    if definition.event is None:
        return ONE_CAUSE
    return (EITHER.join(definition.event_values), *definition.competing_values)


def with_statuses_found(
    statuses: Statuses, definition: OutcomeDefinition, stored: bool
) -> OutcomeDefinition:
    """The definition with its event named, and its statuses as the column spells them.

    A `stored` one keeps its model's spellings, and this file may lack some of its statuses.
    """
    named = [str(value) for role in ROLES for value in getattr(definition, role)]
    absent, events = statuses.absent(tuple(named)), definition.event_values
    if absent and (not stored or 0 < len(statuses.absent(events)) == len(events)):
        raise OutcomeError(
            f"The status column '{statuses.name}' never holds "
            f"{quoted_list(statuses.absent(events) or absent)}. "
            f"Choose among its values: {statuses.listing}."
        )
    definition = replace(definition, event_values=events or (statuses.evident_event(),))
    if not stored:
        spelled = {role: statuses.spelled(getattr(definition, role)) for role in ROLES}
        definition = replace(definition, **spelled)  # type: ignore[arg-type]
    meanings: dict[str, str] = {}
    for role, meaning in zip(
        ROLES, ("the event", "competing", "censored", "excluded"), strict=True
    ):
        for value in getattr(definition, role):
            if (other := meanings.setdefault(level_key(value), meaning)) != meaning:
                raise OutcomeError(
                    f"The status '{value}' is both {other} and {meaning}. Choose one."
                )
    if len(definition.competing_values) >= MAX_CAUSES:
        raise OutcomeError(
            f"Kernet takes {MAX_CAUSES - 1} competing events. Give the rarest ones one status."
        )
    return definition


def censored_statuses(
    statuses: Statuses, time: Floats, definition: OutcomeDefinition, stored: bool
) -> tuple[str, ...]:
    """The statuses that mean no event so far. None is taken for one in silence if in doubt."""
    unnamed = statuses.unnamed(definition)
    if unnamed and stored and definition.censored_values:
        raise _never_seen(statuses, definition, unnamed)
    several = len(unnamed) + len(definition.censored_values) > 1
    if unnamed and several and not definition.competing_values:
        raise _competing_or_censored(statuses, time, definition, unnamed)
    return (*definition.censored_values, *unnamed)


def _with_counts(statuses: Statuses, labels: list[str]) -> str:
    counts = statuses.counts()
    listed = ", ".join(f"'{label}' ({counts[label]:,})" for label in labels[:8])
    return listed + f" and {len(labels) - 8:,} more" * (len(labels) > 8)


def _competing_or_censored(
    statuses: Statuses, time: Floats, definition: OutcomeDefinition, unnamed: list[str]
) -> Question:
    ends = [label for label in unnamed if not reads_as_censored(label)]
    if len(ends) == len(unnamed) and not definition.censored_values:
        ends = ends[1:]
    asked = (ends or unnamed[-1:])[: MAX_CAUSES - 1]
    answers = (
        Answer("Yes, a competing event", {"competing_value": tuple(asked)}),
        Answer("No, censored", {"censored_value": tuple(unnamed)}),
    )
    return Question(
        statuses.name,
        f"Besides the event, '{statuses.name}' holds {_with_counts(statuses, unnamed)}. A "
        "competing event rules the event out, and treating it as censored overstates the risk. "
        f"Does {' or '.join(map(repr, asked))} rule the event out?",
        answers if ends else answers[::-1],
        follow_up=_two_of_each(statuses, time, definition.event_values),
    )


def _two_of_each(statuses: Statuses, time: Floats, events: tuple[str, ...]) -> pd.DataFrame:
    names, rows = [], []
    for code, label in enumerate(statuses.labels[:MAX_CAUSES]):
        for place, row in enumerate(np.flatnonzero(statuses.codes == code)[:2]):
            names.append(f"{label} ({place + 1})")
            rows.append(row)
    ended = statuses.among(events)[rows]
    return pd.DataFrame({"person": names, "entry": 0.0, "time": time[rows], "ended": ended})


def _never_seen(statuses: Statuses, definition: OutcomeDefinition, unseen: list[str]) -> Question:
    values = tuple(unseen[:MAX_CAUSES])
    return Question(
        statuses.name,
        f"'{statuses.name}' holds {_with_counts(statuses, unseen)}, which training never saw. "
        f"There the event was {quoted_list([*definition.event_values])} and censored was "
        f"{quoted_list([*definition.censored_values])}, so this file may be coded another way. "
        f"What does {quoted_list([*values])} mean here?",
        (
            Answer("The event", {"event_value": values}),
            Answer("Censored", {"censored_value": values}),
            Answer("Leave those rows out", {"exclude_value": values}),
        ),
        suggests=False,
    )
