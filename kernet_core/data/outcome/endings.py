"""Which of several end columns counts: a death date beside a last contact, say."""

import re
from dataclasses import dataclass

import numpy as np

from kernet_core.arrays import Bools, Floats
from kernet_core.data.names import name_words
from kernet_core.data.outcome.durations import Readings

CONTACT_NAME = re.compile(r"follow ?up|\b(last|fu|lfu|contact|seen|censor\w*|alive|visit)\b")
_EVENT_NAME = re.compile(
    r"\b(death|died|dead|dod|deceased|event|fail\w*|cancel\w*|churn\w*|relapse|recurrence"
    r"|progression|terminat\w+)\b"
)


@dataclass(frozen=True, eq=False)
class Endings:
    """Each row's end, the rows for which a column is unreadable, and those that disagree."""

    values: Floats
    unreadable: dict[str, Bools]
    conflicts: dict[str, Bools]


def event_columns(columns: dict[str, Readings], ended: Bools | None) -> tuple[str, ...]:
    """The columns that date an event, and not a last contact. With no status, at least one."""
    filled = {name: ~np.isnan(column.values) for name, column in columns.items()}
    words = {name: name_words(name) for name in columns}
    others = [name for name in columns if not CONTACT_NAME.search(words[name])]
    named = [name for name in others if _EVENT_NAME.search(words[name])]
    if ended is None:
        return tuple(named) or (min(others or columns, key=lambda name: filled[name].sum()),)
    if len(columns) == 1 or ended.all() or not ended.any():
        return tuple(named) if len(named) < len(columns) else ()

    def mostly_for_events(name: str) -> bool:
        of_events, of_censored = filled[name][ended].mean(), filled[name][~ended].mean()
        return bool(of_events - of_censored > 0.2 or of_events > 4 * of_censored)

    return tuple(name for name in columns if name in named or mostly_for_events(name))


def endings(columns: dict[str, Readings], of_events: tuple[str, ...], ended: Bools) -> Endings:
    """An event takes its earliest event column, and other rows the first filled of the rest.

    Either falls back on the other kind.
    """
    event_time: Floats = np.full(len(ended), np.nan)
    contact = event_time.copy()
    unreadable = {name: columns[name].unreadable & ended for name in of_events}
    for name in of_events:
        event_time = np.fmin(event_time, columns[name].values)
    dated = ~np.isnan(event_time)
    waiting = ~(ended & dated)
    for name in (others := [name for name in columns if name not in of_events]):
        unreadable[name] = waiting & columns[name].unreadable
        waiting &= np.isnan(columns[name].values) & ~unreadable[name]
        contact = np.where(np.isnan(contact), columns[name].values, contact)
    values = np.where((ended & dated) | np.isnan(contact), event_time, contact)
    if not (of_events and others):
        return Endings(values, unreadable, {})
    event, other = of_events[0], others[0]
    conflicts = {
        f"no event by the status, yet '{event}' is filled": ~ended & dated,
        f"an event with '{event}' blank, so '{other}' is used": ended & ~dated,
        f"'{other}' is after '{event}', which is used": ended & (contact > event_time),
    }
    return Endings(values, unreadable, conflicts)
