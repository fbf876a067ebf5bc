"""What the user says about how to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from kernet_core.errors import SettingError
from kernet_core.phrases import texts

ColumnType = Literal["number", "category", "date"]
# As the reader records them, without a plural's s. A lone m could be minutes, months or metres.
_TIME_UNITS = {
    "seconds": "s sec second sekunde sekunden seconde segundo secondi",
    "minutes": "min minute minuten minuto minuti",
    "hours": "h hr hour std stunde stunden heure hora ore uur",
    "days": "d day tag tage tagen jour día dia giorno giorni dag dagen dagar",
    "weeks": "w wk week woche wochen semaine semana settimana settimane weken",
    "months": "mo mon mth month monat monate monaten moi me mese mesi maand maanden",
    "quarters": "qtr quarter quartal quartale trimestre",
    "years": "y yr year jahr jahre jahren an année año ano anno anni jaar år",
}


@dataclass(frozen=True)
class EarlierFile:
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
    """Choices that settle what a file leaves open. Reading a file fills in `earlier_file`."""

    blanks: tuple[str, ...] = ()
    types: dict[str, ColumnType] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    sheet: str | None = None
    earlier_file: EarlierFile | None = field(default=None, compare=False)
    encoding: str | None = None

    def check(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise SettingError(
                f"There is no encoding called '{self.encoding}'. Give a name such as utf-8, "
                "windows-1252, windows-1250 or shift-jis."
            ) from None
        if self.decimal not in (None, ".", ","):
            raise SettingError(f"The decimal mark must be '.' or ',', not '{self.decimal}'.")
        for name, wanted in self.types.items():
            if wanted not in get_args(ColumnType):
                raise SettingError(
                    f"The type of '{name}' must be number, category or date, not '{wanted}'."
                )

    def time_unit(self, column: str) -> str:
        """The unit of time, such as "days", that a column's cells name or store. Else ""."""
        named = self.earlier_file.units.get(column, "").casefold() if self.earlier_file else ""
        return next((unit for unit, words in _TIME_UNITS.items() if named in words.split()), "")

    def as_options(self) -> dict[str, Any]:
        """The keywords of `kc.study`, which are the command line's options, for these choices."""
        return {
            "blank": self.blanks,
            "type": tuple(f"{column}={kind}" for column, kind in self.types.items()),
            "decimal": self.decimal,
            "date_order": {None: None, True: "day", False: "month"}[self.day_first],
            "sheet": self.sheet,
            "encoding": self.encoding,
        }

    def updated(self, options: Mapping[str, Any]) -> "ReadOptions":
        """These choices with the options on top. A sheet's name holds for one file only."""
        given, order = options.get("type") or {}, options.get("date_order")
        if not isinstance(given, Mapping):
            given = dict(entry.rpartition("=")[::2] for entry in texts(given))
        for column, kind in given.items():
            if not column or kind not in get_args(ColumnType):
                entry = f"{column}={kind}".lstrip("=")
                raise SettingError(
                    f"--type takes COL=number, COL=category or COL=date, not '{entry}'."
                )
        if order not in (None, "day", "month") or options.get("decimal") not in (None, ".", ","):
            raise SettingError(
                'The date order is "day" or "month", and the decimal mark "." or ",".'
            )
        return ReadOptions(
            blanks=self.blanks + texts(options.get("blank")),
            types=self.types | dict(given),
            decimal=options.get("decimal") or self.decimal,
            day_first=self.day_first if order is None else order == "day",
            sheet=options.get("sheet"),
            earlier_file=self.earlier_file,
            encoding=options.get("encoding") or self.encoding,
        )
