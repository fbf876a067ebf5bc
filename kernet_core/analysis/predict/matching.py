"""Reading another file as the training file was read, and finding the model's columns in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

import pandas as pd

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.request import Request
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.data.names import find_column
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ColumnType, EarlierFile, ReadOptions
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK
from kernet_core.errors import FeatureError, OutcomeError, SettingError
from kernet_core.storage.context import context_of


def reading_like_training(groups: Groups, id_column: str | None = None) -> ReadOptions:
    """The training file's blank markers and column kinds, for reading another file."""
    origin = context_of(groups.model).origin
    types: dict[str, ColumnType] = {
        feature.name: "number" if isinstance(feature, NumberFeature) else "category"
        for feature in groups.model.encoding_.features
    }
    types |= dict.fromkeys(groups.model.encoding_.date_columns, "date")
    # An ID is copied as it is written, unless the model needs its value.
    if id_column := id_column or origin.outcome.id:
        types.setdefault(id_column, "category")
    earlier_file = origin.reading.earlier_file or EarlierFile()
    return replace(
        origin.reading, types=types | origin.reading.types, sheet=None, earlier_file=earlier_file
    )


def status_column(outcome: OutcomeDefinition) -> str | None:
    """The column that says who has left: the status, or else the end date."""
    return outcome.event or next(iter(outcome.end), None)


@dataclass(frozen=True, eq=False)
class Headers:
    """A file's headers, and the model's names for those that it knows by another."""

    groups: Groups
    written: Sequence[str]
    renames: dict[str, str]

    @classmethod
    def match(cls, groups: Groups, written: Sequence[str], stated: Sequence[str] = ()) -> "Headers":
        """Headers that differ only in case or punctuation match by themselves."""
        known, renames = _known_names(groups), {}
        for text in stated:
            name = next((name for name in known if text.endswith(f"={name}")), None)
            if name is None:
                raise SettingError(
                    f"--rename takes HEADER=NAME, and not '{text}'. The model's names are "
                    f"{', '.join(known[:20])}{' and others' * (len(known) > 20)}."
                )
            header = _found(written, text.removesuffix(f"={name}"))
            if name in written and header != name:
                raise SettingError(f"The file already has a column '{name}'. Remove one of them.")
            renames[header] = name
        free = set(written) - set(known) - set(renames)
        for name in set(known) - set(written) - set(renames.values()):
            with suppress(FeatureError):
                free.remove(header := _found(sorted(free), name))
                renames[header] = name
        return cls(groups, written, {h: renames[h] for h in written if renames.get(h, h) != h})

    @property
    def names(self) -> list[str]:
        return [self.renames.get(header, header) for header in self.written]

    @property
    def unused(self) -> list[str]:
        """The headers that have no part in the model."""
        known = set(_known_names(self.groups))
        return [name for name in self.names if name not in known]

    @property
    def notes(self) -> list[str]:
        return [f"Read '{header}' as '{name}'." for header, name in self.renames.items()]

    def find(self, name: str) -> str:
        return self.renames.get(name) or _found(self.names, name)

    def headers_of(self, names: Sequence[str | None]) -> list[str]:
        wanted = set(names)
        return [header for header in self.written if self.renames.get(header, header) in wanted]

    def likely(self, name: str) -> str | None:
        """An unused header that reads much like a name which the file lacks."""
        folded = {header.casefold(): header for header in self.unused}
        return next((folded[h] for h in get_close_matches(name.casefold(), folded, 1, 0.66)), None)

    def check_features(self) -> None:
        """Names any that is missing. A history's clock comes from its times."""
        header = pd.DataFrame(columns=list({*self.names, CLOCK}), dtype=float)
        self.groups.model.encoding_.read(header)

    def resolved(self, request: Request) -> Request:
        """The request with its columns under the model's names. Stops if any is missing."""
        outcome = context_of(self.groups.model).origin.outcome
        self.check_features()
        # Without its status, everyone who has left would be taken for active.
        status = status_column(outcome)
        likely = status and status not in self.names and self.likely(status)
        if likely and likely not in request.accept:
            raise OutcomeError(
                f"The file has no column '{status}' to say who has left. If '{likely}' says so, "
                f'add --rename "{likely}={status}". If not, add --accept "{likely}".'
            )
        given, key, value = (n and self.find(n) for n in (request.given, request.id, request.value))
        key = key or (outcome.id if outcome.id in self.names else None)
        carry = tuple(dict.fromkeys(map(self.find, request.carry)))
        return replace(request, given=given, id=key, value=value, carry=carry)

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Options that treat each header as they do the model's name for it."""
        earlier, pairs = options.earlier_file or EarlierFile(), self.renames.items()
        dates = [header for header, name in pairs if name in earlier.date_columns]
        units = {header: earlier.units[name] for header, name in pairs if name in earlier.units}
        types = {header: options.types[name] for header, name in pairs if name in options.types}
        earlier = replace(
            earlier, date_columns=(*earlier.date_columns, *dates), units=earlier.units | units
        )
        return replace(options, types=types | options.types, earlier_file=earlier)

    def renamed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame under the model's names, without the `attrs` that pandas copies each step."""
        names = [self.renames.get(str(header), str(header)) for header in frame.columns]
        plain = frame.set_axis(names, axis=1, copy=False)
        plain.attrs = {}
        return plain

    def renamed_table(self, table: Table) -> Table:
        if not self.renames:
            return table
        return replace(
            table,
            frame=self.renamed(table.frame),
            options=self.renamed_options(table.options),
            strays={self.renames.get(h, h): words for h, words in table.strays.items()},
            stray_rows={self.renames.get(h, h): rows for h, rows in table.stray_rows.items()},
            notes=(*table.notes, *self.notes),
        )

    def renamed_options(self, options: ReadOptions) -> ReadOptions:
        """What reading found out about each header, filed under the model's name too."""
        return replace(self, renames={n: h for h, n in self.renames.items()}).reading(options)


def _known_names(groups: Groups) -> list[str]:
    outcome = context_of(groups.model).origin.outcome
    names = (*outcome.sources, outcome.id, *groups.model.encoding_.columns)
    return list(dict.fromkeys(name for name in names if name and name != CLOCK))


def _found(columns: Sequence[str], name: str) -> str:
    return find_column(pd.DataFrame(columns=list(columns)), name, FeatureError)
