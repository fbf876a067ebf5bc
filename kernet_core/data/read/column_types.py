"""Settle each column's type from its survey, once for the whole file."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from kernet_core.arrays import Bools
from kernet_core.data.features.kinds import MAX_LEVELS
from kernet_core.data.levels import level_key
from kernet_core.data.names import named_like_code
from kernet_core.data.read.frames import series_column
from kernet_core.data.read.number_text import CURRENCY
from kernet_core.data.read.options import ColumnType, EarlierFile, ReadOptions
from kernet_core.data.read.rules import DateRule, NumberRule, Rule, TextRule
from kernet_core.data.read.stored import cells_of
from kernet_core.data.read.survey import Survey
from kernet_core.errors import FileError

FEW_STRAYS = 0.05
# Letter case tells apart codes such as Salesforce's IDs, so they are never merged.
_CODE = re.compile(r"(?=.*\d)[\w-]{8,}")
_OPEN_ENDED = re.compile(
    r"(?P<over>>=?|≥)? ?(?P<number>\d+(?:[.,]\d\d?)?) ?(?P<plus>\+)? ?(?P<unit>[^\W\d]*?|%)"
    r"(?P<more>\+| ?(?:or|and) (?:more|over|older|above))?"
)


@dataclass(frozen=True)
class Conventions:
    """The decimal marks and date orders that the user chose, or else that the file proves.

    Where it proves none, those of an earlier file with the same separator hold.
    """

    decimal_marks: set[str] = field(default_factory=set)
    date_orders: set[bool] = field(default_factory=set)
    separator: str = ""
    earlier: EarlierFile = field(default_factory=EarlierFile)
    blanks: tuple[str, ...] = ()
    stored_before: bool = False

    @classmethod
    def of(cls, surveys: list[Survey], options: ReadOptions, separator: str = "") -> "Conventions":
        earlier = options.earlier_file or EarlierFile()
        marks = {mark for s in surveys if _holds_numbers(s) for mark in s.decimal_marks}
        orders = {order for s in surveys if _holds_dates(s) for order in s.date_orders}
        if separator == earlier.separator:
            marks, orders = marks or set(earlier.decimal_marks), orders or set(earlier.date_orders)
        # A mark that was chosen for a file of another make gives way to what this one proves.
        outdated = options.earlier_file and separator != earlier.separator and len(marks) == 1
        return cls(
            {options.decimal} if options.decimal and not outdated else marks,
            orders if options.day_first is None else {options.day_first},
            separator,
            earlier,
            options.blanks,
            options.earlier_file is not None and not earlier.separator,
        )


def choose_rule(
    name: str, survey: Survey, conventions: Conventions, wanted: ColumnType | None = None
) -> Rule:
    if wanted == "category":
        return _text_rule(name, survey, chosen=True)
    # A model holds a date as a number, and asks for the column as one.
    if wanted == "number" and name in conventions.earlier.date_columns:
        wanted = "date"
    if wanted == "date" or (wanted is None and _holds_dates(survey)):
        return _date_rule(name, survey, conventions, chosen=wanted is not None)
    if wanted is None and survey.declared_levels and 0 < len(survey.spellings or ()) <= MAX_LEVELS:
        return _text_rule(name, survey, chosen=False)
    if wanted is None and _holds_numbers(survey) and _holds_codes(name, survey):
        note = f"Kept '{name}' as text, because its numbers have leading zeros or over 15 digits."
        return TextRule(_levels(survey) if survey.repeats else {}, note=note)
    if wanted == "number" or _holds_numbers(survey) or survey.filled == survey.dashes:
        return _number_rule(name, survey, conventions, chosen=wanted is not None)
    return _text_rule(name, survey, chosen=False)


def _units(survey: Survey) -> tuple[str, ...]:
    """The units that make one scale: none, and the commonest one or the only currency."""
    by_unit = survey.numbers_by_unit
    named = sorted(filter(None, by_unit), key=lambda unit: (-by_unit[unit], unit))
    if len(named) == 1 and re.fullmatch(CURRENCY, named[0]):
        return "", named[0]
    return ("", named[0]) if named and by_unit[named[0]] >= by_unit[""] else ("",)


def _n_numbers(survey: Survey) -> int:
    plain = sum(survey.numbers_by_unit[unit] for unit in _units(survey))
    if not survey.words or survey.spellings is None:
        return plain
    return plain + sum(survey.spellings[text] for text in _top_class(survey))


def _mostly(survey: Survey, count: int, blanks: int) -> bool:
    """Whether the other cells are strays: few, or a word or two among many different values."""
    others = survey.filled - blanks - count
    if not count or others <= FEW_STRAYS * survey.filled or (others <= 2 and count >= 3 * others):
        return count > 0
    varied = survey.spellings is None or len(survey.spellings) >= 20 + len(survey.words)
    one_kind = survey.numbers_by_unit.total() + survey.dates - count <= FEW_STRAYS * count
    return varied and one_kind and len(survey.words) <= (3 if others > count / 4 else 10)


def _holds_numbers(survey: Survey) -> bool:
    return bool(survey.numbers_by_unit) and _mostly(survey, _n_numbers(survey), survey.dashes)


def _holds_dates(survey: Survey) -> bool:
    return _mostly(survey, survey.dates, survey.dashes + survey.placeholders)


def _holds_codes(name: str, survey: Survey) -> bool:
    """Leading zeros may only fill a measurement out to its field, as in 051 mm."""
    if survey.has_fractions or survey.too_long or not survey.padded:
        return not survey.has_fractions and survey.too_long > 0
    # One 07 among ages is a slip of the pen. Among values that never repeat, it is an ID.
    if survey.repeats and survey.padded <= 0.02 * survey.filled:
        return False
    if survey.spellings is None or named_like_code(name):
        return True
    digits = [text for text in survey.spellings if text.isdigit()]
    widths, unique = set(map(len, digits)), len(survey.spellings) == survey.filled
    serial = unique and survey.highest - min(map(int, digits)) < 2 * survey.filled
    # A postcode fills its width, but for the few that start with a zero.
    postal = min(widths) >= 5 and 2 * survey.padded < survey.filled
    return len(widths) > 1 or serial or postal or (unique and min(widths) >= 6)


def _top_class(survey: Survey) -> dict[str, float]:
    """The likes of '75+ years' with its number, if no value is higher."""
    units = {unit.removesuffix("s") for unit in _units(survey)}
    found = {
        word: float(top["number"].replace(",", "."))
        for word in survey.words
        if (top := _OPEN_ENDED.fullmatch(word)) and (top["over"] or top["plus"] or top["more"])
        if not survey.numbers_by_unit or top["unit"].removesuffix("s") in units
    }
    return found if len(found) == 1 and min(found.values()) >= survey.highest else {}


def _number_rule(name: str, survey: Survey, conventions: Conventions, chosen: bool) -> NumberRule:
    count, units = _n_numbers(survey), _units(survey)
    if not count and (survey.words or survey.dates):
        raise FileError(
            f"The column '{name}' should hold numbers, but it has none{_such_as(survey)}. "
            "Correct it, or name its words as blank markers."
        )
    if (
        chosen
        and units[1:]
        and (earlier := conventions.earlier.units.get(name, units[1])) != units[1]
    ):
        raise FileError(
            f"The column '{name}' is in '{units[1]}' here, but was in '{earlier}' in training. "
            "Convert it."
        )
    # A stored 0.45 and a written 45% may be the same thing, or may not.
    stored_bare = conventions.stored_before and name not in conventions.earlier.units
    if chosen and units[1:] == ("%",) and stored_bare:
        raise FileError(
            f"The column '{name}' holds percentages here, but held plain numbers in training, "
            "which could have been 45 or 0.45 for 45%. Write it as it was then, or train again."
        )
    notes = [f"Read '{name}' as numbers, without the '{units[1]}'."] if units[1:] else []
    marks, doubtful = survey.decimal_marks, survey.doubtful_number
    if len(marks) != 1 and len(conventions.decimal_marks) == 1:
        marks = conventions.decimal_marks
    if doubtful and not marks and _could_be_either(doubtful, survey, conventions.separator):
        raise FileError(
            f"In the column '{name}', '{doubtful}' could have a decimal mark or a thousands "
            "mark. Say whether the file's decimal mark is a point or a comma."
        )
    decimal = None if len(marks) > 1 else min(marks, default=".")
    if doubtful and decimal and decimal not in doubtful and not survey.decimal_marks:
        notes.append(f"In '{name}', read '{doubtful}' as having a thousands mark.")
    exact = not (survey.has_fractions or survey.has_huge or len(survey.decimal_marks) > 1)
    top = _top_class(survey)
    notes += [f"In '{name}', read '{text}' as {number:g}." for text, number in top.items()]
    whole = exact and count == survey.rows and not any(number % 1 for number in top.values())
    return NumberRule(decimal, units, whole, " ".join(notes), top)


def _could_be_either(number: str, survey: Survey, separator: str) -> bool:
    """Whether the likes of 1,234 and 1.234 may well be written the continental way."""
    if "," in number:
        return separator != ","
    return separator == ";" or survey.has_bare_hundreds


def _date_rule(name: str, survey: Survey, conventions: Conventions, chosen: bool) -> Rule:
    orders = survey.date_orders if len(survey.date_orders) == 1 else conventions.date_orders
    if len(orders) != 1 and (survey.doubtful_date or len(survey.date_orders) > 1):
        doubt = (
            f"The column '{name}' mixes dates that put the day first with dates that put the month "
            "first. Write them all one way, best as YYYY-MM-DD."
            if len(survey.date_orders) > 1
            else f"In the column '{name}', '{survey.doubtful_date}' could put the day or the month "
            "first, and no date in the file settles it. Say whether dates are day first."
        )
        if chosen:
            raise FileError(doubt)
        return TextRule(note=f"{doubt} Until then it is kept as text.")
    if not survey.dates and not survey.numbers_by_unit and survey.words:
        raise FileError(
            f"The column '{name}' should hold dates, but it has none{_such_as(survey)}. "
            "Write them as YYYY-MM-DD."
        )
    day_first = min(orders, default=True)
    order = f"Read the dates in '{name}' with the {'day' if day_first else 'month'} first."
    return DateRule(day_first, chosen, order if survey.doubtful_date else "", conventions.blanks)


def _text_rule(name: str, survey: Survey, chosen: bool) -> TextRule:
    if not survey.spellings:
        return TextRule()
    if chosen:
        # It may be an ID, so every spelling stays as typed. The models merge them anyway.
        return TextRule({text: text for text in survey.spellings})
    levels = _levels(survey)
    if {level_key(level) for level in levels.values()} <= {"true", "false"}:
        complete = survey.filled - survey.dashes == survey.rows
        return TextRule(levels, "bool" if complete else "boolean")
    mostly_numbers = 2 * _n_numbers(survey) > survey.filled and len(survey.words) > 0
    if mostly_numbers and len(levels) > len(survey.words) + 10:
        note = (
            f"Read '{name}' as categories, because many of its cells are not numbers in one unit"
            f"{_such_as(survey)}. Set its type to number to read those as blanks."
        )
        return TextRule(levels if survey.repeats else {}, note=note)
    if 2 * len(set(levels.values())) > survey.filled and not survey.declared_levels:
        return TextRule()
    merged = sorted(text for text, level in levels.items() if text != level)
    if not merged:
        return TextRule(levels)
    example = f"such as '{merged[0]}' as '{levels[merged[0]]}'"
    return TextRule(levels, note=f"In '{name}', read other spellings of a level, {example}.")


def _levels(survey: Survey) -> dict[str, str]:
    """Each spelling's commonest form. A lone dash is blank, unless it is the opposite of +."""
    spellings = survey.spellings or Counter()
    commonest: dict[str, str] = {}
    return {
        text: text if _CODE.fullmatch(text) else commonest.setdefault(level_key(text), text)
        for text in sorted(spellings, key=lambda text: (-spellings[text], text))
        if text != "-" or "+" in spellings
    }


def _such_as(survey: Survey) -> str:
    return f" (it holds '{min(survey.words)}')" if survey.words else ""


def retype(column: pd.Series, wanted: ColumnType, options: ReadOptions) -> tuple[Any, Bools]:
    """A column that was read as something else, as numbers or dates, and its stray cells."""
    cells = cells_of(pa.chunked_array([series_column(column)[0]]), options.blanks, wanted)
    survey = Survey()
    survey.add(cells)
    rule = choose_rule(str(column.name), survey, Conventions.of([survey], options), wanted)
    values, strays = rule.read(cells)
    return values, cells.spread(strays)
