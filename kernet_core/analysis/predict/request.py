"""What the user asks of a forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np

from kernet_core.analysis.horizons import horizons_text, parse_horizons
from kernet_core.errors import SettingError
from kernet_core.phrases import texts


@dataclass(frozen=True)
class Request:
    """The options of `kernet predict`, under their names there.

    Attributes
    ----------
    at : the horizons. The list is ranked by the first.
    given : a column of times already survived, or of start dates that are counted up to `as_of`.
    value : a column that says what each record is worth.
    carry : columns to copy to the output.
    rename : "HEADER=NAME" texts, for columns that had another name in training.
    map : "COLUMN:VALUE=LEVEL" texts, for values that were spelled otherwise in training.
    accept : columns to take as they are, although they look like a mistake.
    """

    at: Sequence[float]
    given: str | None = None
    as_of: str | None = None
    id: str | None = None
    top: int | None = None
    value: str | None = None
    carry: tuple[str, ...] = ()
    rename: tuple[str, ...] = ()
    map: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.at) or not all(0 < time < np.inf for time in self.at):
            raise SettingError("Give one or more horizons, each a time above 0, such as 30,90.")
        if self.top is not None and not (isinstance(self.top, Integral) and self.top > 0):
            raise SettingError(f"top is a whole number from 1, and not {self.top!r}.")
        object.__setattr__(self, "at", tuple(dict.fromkeys(map(float, self.at))))

    @classmethod
    def of(cls, options: Mapping[str, Any], usual_horizons: Sequence[float]) -> "Request":
        """From options as typed, or from Python values. `rename` and `map` may be dicts."""
        given = {name: options[name] for name in REQUEST_OPTIONS if options.get(name) is not None}
        if isinstance(renames := given.get("rename"), Mapping):
            given["rename"] = [f"{header}={name}" for header, name in renames.items()]
        if isinstance(maps := given.get("map"), Mapping):
            given["map"] = [f"{c}:{a}={b}" for c, pairs in maps.items() for a, b in pairs.items()]
        given |= {name: texts(given.get(name)) for name in ("carry", "rename", "map", "accept")}
        given["as_of"] = next(iter(texts(given.get("as_of"))), None)
        given["at"] = parse_horizons(texts(given.get("at")) or usual_horizons)
        return cls(**given)

    def as_options(self) -> dict[str, Any]:
        at, top = horizons_text(self.at), self.top and str(self.top)
        return vars(self) | {"at": at, "top": top}


REQUEST_OPTIONS = tuple(option.name for option in fields(Request))


def check_known(options: Mapping[str, Any], known: Sequence[str], taker: str) -> None:
    for name in options.keys() - known:
        near = get_close_matches(name, known, 1)
        advice = f"Did you mean '{near[0]}'?" if near else f"It has {', '.join(known)}."
        raise SettingError(f"{taker} has no option '{name}'. {advice}")
