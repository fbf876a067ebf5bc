"""What the user says about a table: which columns make the outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from kernet_core.phrases import texts


@dataclass(frozen=True)
class OutcomeDefinition:
    """A duration (the first filled of `time`) or `start` and `end` dates, and what the event is.

    Statuses in neither `event_values` nor `excluded_values` are censored. `cutoff` is an ISO
    date. `unit` names the time unit; dates are converted to it, or to days when it is blank.
    `entry` is the column of times from which rows were followed, and `count` of their units.
    """

    time: tuple[str, ...] = ()
    event: str | None = None
    event_values: tuple[str, ...] = ()
    excluded_values: tuple[str, ...] = ()
    start: str | None = None
    end: tuple[str, ...] = ()
    cutoff: str | None = None
    id: str | None = None
    unit: str = ""
    entry: str | None = None
    count: str | None = None

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that the times and events come from."""
        names = (*self.time, self.start, *self.end, self.event, self.entry, self.count)
        return tuple(name for name in names if name)

    def as_options(self) -> dict[str, Any]:
        """The keywords of `kc.study`, which are the command line's options, for this definition."""
        return {option: getattr(self, name) for option, name in _FIELDS.items()}

    def updated(self, options: Mapping[str, Any]) -> "OutcomeDefinition":
        """The definition that these options name. Whatever they leave open stays as it is."""
        given: dict[str, Any] = {}
        for option, name in _FIELDS.items():
            if values := texts(options.get(option)):
                given[name] = values if isinstance(getattr(self, name), tuple) else values[-1]
        base = self
        # Stored choices about a column make no sense for another one.
        if given.get("event", base.event) != base.event:
            base = replace(base, event_values=(), excluded_values=())
        if base.start and "time" in given:
            base = replace(base, start=None, end=(), cutoff=None)
        if base.time and "start" in given:
            base = replace(base, time=())
        return replace(base, **given)


_OPTIONS = {"event_values": "event_value", "excluded_values": "exclude_value"}
_FIELDS = {_OPTIONS.get(field.name, field.name): field.name for field in fields(OutcomeDefinition)}
