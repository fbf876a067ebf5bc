"""What the user says about a table: which columns make the outcome."""

from dataclasses import dataclass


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
