"""The columns and the rows that a definition picks out of a table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Ints
from kernet_core.data.levels import level_key, level_label
from kernet_core.data.names import find_column
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.durations import own_unit
from kernet_core.data.outcome.timeline import Timeline
from kernet_core.data.read.table import Table
from kernet_core.data.rows import CLOCK
from kernet_core.errors import OutcomeError
from kernet_core.phrases import quoted_list


def with_columns_found(table: Table, definition: OutcomeDefinition) -> OutcomeDefinition:
    """The definition in the table's own column names, with the unit that its times come in."""
    frame = table.frame

    def found(name: str | None) -> str | None:
        return find_column(frame, name, OutcomeError) if name else None

    def all_found(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(find_column(frame, name, OutcomeError) for name in names))

    _check_complete(definition)
    conditions = conditions_in(frame, definition)
    complete = replace(
        definition,
        time=all_found(definition.time),
        event=found(definition.event),
        start=found(definition.start),
        end=all_found(definition.end),
        entry=found(definition.entry),
        count=found(definition.count),
        id=found(definition.id),
        where=tuple(f"{name}={value}" for name, values in conditions.items() for value in values),
        declined=tuple(filter(None, (column_if_any(frame, name) for name in definition.declined))),
    )
    used = [name for name in (*complete.sources, complete.id) if name]
    if twice := [name for name in used if used.count(name) > 1]:
        raise OutcomeError(f"The column '{twice[0]}' is chosen twice. Give each role its own.")
    if complete.is_history and CLOCK in frame:
        raise OutcomeError(f"A history gains the column '{CLOCK}'. Rename the one in the file.")
    units = [own_unit(frame[name], table.options) for name in complete.time]
    if complete.start and not complete.unit and Timeline.of(frame, complete).counts_days:
        units = ["days"]
    return replace(complete, unit=complete.unit or next(filter(None, units), ""))


def column_if_any(frame: pd.DataFrame, name: str | None) -> str | None:
    try:
        return find_column(frame, name, OutcomeError) if name else None
    except OutcomeError:
        return None


def conditions_in(frame: pd.DataFrame, definition: OutcomeDefinition) -> dict[str, list[str]]:
    """The values that each column of `where` may have."""
    conditions: dict[str, list[str]] = {}
    for text in definition.where:
        name, value = split_condition(frame, text)
        conditions.setdefault(find_column(frame, name, OutcomeError), []).append(value)
    return conditions


def split_condition(frame: pd.DataFrame, text: str) -> tuple[str, str]:
    """Both a column's name and a value may hold an equals sign."""
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
    if not splits:
        raise OutcomeError(f"--where takes COL=VALUE, not '{text}'.")
    return next((split for split in splits if split[0] in frame.columns), splits[0])


def value_labels(values: Iterable[object]) -> list[str]:
    """Values as `where` spells them, without blanks."""
    labels = (level_label(value) for value in values if not pd.isna(value))
    return [label.removesuffix(" 00:00:00") for label in labels]


def with_conditions_that_apply(
    frame: pd.DataFrame, definition: OutcomeDefinition
) -> OutcomeDefinition:
    """Another file may hold only the rows wanted, and so lack the column that chose them."""
    where = [w for w in definition.where if column_if_any(frame, split_condition(frame, w)[0])]
    return replace(definition, where=tuple(where))


def meets_conditions(
    frame: pd.DataFrame, definition: OutcomeDefinition, strict: bool = False
) -> Bools:
    """The rows that `where` chooses. If `strict`, each of its columns and values must be there."""
    chosen = np.ones(len(frame), dtype=bool)
    definition = definition if strict else with_conditions_that_apply(frame, definition)
    for name, values in conditions_in(frame, definition).items():
        codes, levels = pd.factorize(frame[name])
        labels = value_labels(levels)
        keys = list(map(level_key, labels))
        if strict and (absent := [value for value in values if level_key(value) not in keys]):
            raise OutcomeError(
                f"The column '{name}' never holds {quoted_list(absent)}. Choose among its values: "
                f"{quoted_list(labels)}."
            )
        chosen &= np.r_[np.isin(keys, list(map(level_key, values))), False][codes]
    return chosen


def selected(table: Table, definition: OutcomeDefinition, strict: bool) -> tuple[Table, Ints]:
    """The rows that meet `where`, as a table of their own, and their places in the whole."""
    chosen = meets_conditions(table.frame, definition, strict)
    rows = np.flatnonzero(chosen)
    if chosen.all():
        return table, rows
    if strict and not len(rows):
        raise OutcomeError(f"No row has {' and '.join(definition.where)}. Choose other rows.")
    places = chosen.cumsum() - 1
    strays = {name: places[at[chosen[at]]] for name, at in table.stray_rows.items()}
    return replace(table, frame=taken(table.frame, rows), stray_rows=strays), rows


def taken(frame: pd.DataFrame, rows: Ints) -> pd.DataFrame:
    """These rows, numbered from 0. They are in order, so all of them is the frame itself."""
    if len(rows) == len(frame):
        return frame
    part = frame.take(rows)
    part.index = pd.RangeIndex(len(rows))
    return part


def _check_complete(definition: OutcomeDefinition) -> None:
    # Snapshots with a status need no end: each lasts until the next is due.
    ends = definition.end or (definition.start and definition.is_history and definition.event)
    if [bool(definition.start), bool(ends)] != [not definition.time] * 2:
        snapshots = " For snapshots with no end, choose the ID and set repeats to history."
        raise OutcomeError(
            "Choose either a time column, or both a start and an end date column."
            + snapshots * bool(definition.start and not definition.time)
        )
    if definition.time and (definition.cutoff or definition.observed_from):
        what = "A cut-off" if definition.cutoff else "An observed-from date"
        raise OutcomeError(f"{what} applies only to start and end dates. Remove it.")
    statuses = definition.event_values + definition.competing_values + definition.censored_values
    if not definition.event and (definition.time or statuses):
        raise OutcomeError("Choose the status column, which says whether the event happened.")
