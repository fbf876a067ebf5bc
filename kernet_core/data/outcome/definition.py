"""What the user says about a table: which columns make the outcome, and what a row is."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from kernet_core.data.levels import level_key
from kernet_core.errors import SettingError
from kernet_core.phrases import texts

HISTORY, SEPARATE, FIRST = REPEATS = ("history", "separate", "first")
ROLES = ("event_values", "competing_values", "censored_values", "excluded_values")


@dataclass(frozen=True)
class OutcomeDefinition:
    """A duration in `time`, or `start` and `end` dates, and what each status means.

    Attributes
    ----------
    time, end : with several columns, a row's status decides which of them counts.
    competing_values : each is a cause of its own, and the statuses left unnamed are censored.
    cutoff, observed_from : the ISO dates up to which, and from which, the file is complete.
    unit : dates, and durations that carry a unit, are converted to it. Else it is only a label.
    entry : the column of times or dates from which rows were followed.
    count : the column that says how many units each row stands for.
    repeats : one of `REPEATS`, for the rows that share an `id`.
    where : "COL=VALUE" texts that choose the rows to use.
    declined : columns about which the answer to any question is no.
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
    competing_values: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()
    observed_from: str | None = None
    repeats: str | None = None
    where: tuple[str, ...] = ()
    declined: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that the times and events come from."""
        names = (*self.time, self.start, *self.end, self.event, self.entry, self.count)
        return tuple(name for name in names if name)

    @property
    def is_history(self) -> bool:
        return self.repeats == HISTORY

    def as_options(self) -> dict[str, Any]:
        """The keywords of `kc.study`, which are the command line's options, for this definition.

        Each of `declined` is to be kept or dropped as well, according to whether it is a feature.
        """
        return {option: getattr(self, name) for option, name in _FIELDS.items()}

    def updated(self, options: Mapping[str, Any]) -> "OutcomeDefinition":
        """The definition that these options name. Whatever they leave open stays as it is."""
        given: dict[str, Any] = {}
        for option, name in _FIELDS.items():
            value = options.get(option)
            if isinstance(value, Mapping):
                value = [f"{column}={v}" for column, some in value.items() for v in texts(some)]
            if values := texts(value):
                given[name] = values if isinstance(getattr(self, name), tuple) else values[-1]
        if given.get("repeats", HISTORY) not in REPEATS:
            raise SettingError(f"--repeats takes {', '.join(REPEATS)}, not '{given['repeats']}'.")
        base = self._making_room_for(given)
        for name in ("censored_values", "excluded_values"):
            given[name] = getattr(base, name) + given.get(name, ())
        declined = (*base.declined, *texts(options.get("keep")), *texts(options.get("drop")))
        return replace(base, **given, declined=tuple(dict.fromkeys(declined)))

    def _making_room_for(self, given: dict[str, Any]) -> "OutcomeDefinition":
        """Stored choices about a column make no sense for another one, or another coding of it."""
        named = {level_key(value) for role in ROLES for value in given.get(role, ())}
        same_column = given.get("event", self.event) == self.event
        kept: dict[str, Any] = {
            role: tuple(v for v in getattr(self, role) if same_column and level_key(v) not in named)
            for role in ROLES
        }
        events = given.get("event_values", self.event_values)
        if set(map(level_key, events)) != set(map(level_key, self.event_values)):
            kept["censored_values"] = ()
        if self.start and "time" in given:
            kept |= {"start": None, "end": (), "cutoff": None, "observed_from": None}
        if self.time and "start" in given:
            kept["time"] = ()
        return replace(self, **kept)


_OPTIONS = {role: role.removesuffix("s") for role in ROLES} | {"excluded_values": "exclude_value"}
_FIELDS = {
    _OPTIONS.get(field.name, field.name): field.name
    for field in fields(OutcomeDefinition)
    if field.name != "declined"
}
