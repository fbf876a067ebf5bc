"""Where a table's rows went, and the sentence that says what the outcome is."""

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Ints
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.phrases import counted
from kernet_core.survival.outcome import Outcome

_ROWS_NAMED = 10


def by_reason(reasons: dict[str, Bools], places: Ints, n_rows: int, rest: str = "") -> pd.DataFrame:
    """Each row (counted from 1) with the first reason that holds for it.

    The reasons are about the rows at `places`. The table's other rows get `rest`, if given.
    """
    first = np.full(len(places), -1, dtype=np.int16)
    for code, rows in reversed(list(enumerate(reasons.values(), 1))):
        first[rows] = code
    codes = np.full(n_rows, 0 if rest else -1, dtype=np.int16)
    codes[places] = first
    listed = np.flatnonzero(codes >= 0)
    texts = pd.Index([reason[:1].upper() + reason[1:] for reason in (rest, *reasons)])
    why = pd.Categorical.from_codes(codes[listed], texts).remove_unused_categories()
    return pd.DataFrame({"row": listed + 1, "reason": why})


def flow_of(left_out: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    counts = left_out["reason"].value_counts(sort=False)
    steps = [(f"Left out: {why[0].lower()}{why[1:]}", n) for why, n in counts.to_dict().items()]
    steps = [("Rows in the file", n_rows), *steps, ("Rows analysed", n_rows - len(left_out))]
    return pd.DataFrame(steps, columns=["step", "rows"])


def rows_by_reason(listed: pd.DataFrame) -> dict[str, list[int]]:
    groups = listed.groupby("reason", observed=True)["row"]
    return {str(reason): rows.tolist() for reason, rows in groups}


def row_numbers(rows: list[int]) -> str:
    rest = f" and {len(rows) - _ROWS_NAMED:,} more" * (len(rows) > _ROWS_NAMED)
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_ROWS_NAMED]))}{rest}"


def conditions(definition: OutcomeDefinition) -> str:
    values: dict[str, list[str]] = {}
    for name, _, value in (text.partition("=") for text in definition.where):
        values.setdefault(name, []).append(value)
    return " and ".join(f"{name} = {' or '.join(some)}" for name, some in values.items())


def event_rule(definition: OutcomeDefinition, event_columns: tuple[str, ...]) -> str:
    if definition.event is None:
        return f"{' or '.join(event_columns)} is filled"
    return f"{definition.event} = {' or '.join(definition.event_values)}"


def sentence(outcome: Outcome, definition: OutcomeDefinition, rule: str) -> str:
    """Who was followed, by which time, and how it ended. A history counts each person once."""
    n_people = outcome.n_people
    who = f"{n_people:,} {'person' if n_people == 1 else 'people'}"
    if definition.count:
        who = counted(n_people, "unit")
    if n_people != len(outcome):
        who += f" in {counted(len(outcome), 'row')}"
    if definition.where:
        who += f" where {conditions(definition)}"
    timed = f"timed by {' or '.join(definition.time)}"
    if definition.start:
        until = " or ".join(definition.end) or "the end of the last snapshot"
        timed = f"timed from {definition.start} to {until}"
    if definition.entry:
        timed += f", {'each row ' * definition.is_history}followed from {definition.entry}"
    if definition.observed_from:
        timed += f", observed from {definition.observed_from}"
    ends = [f"{counted(outcome.n_events, 'event')} ({rule})"]
    if definition.competing_values:
        ends.append(f"{outcome.n_competing:,} competing ({', '.join(definition.competing_values)})")
    followed = n_people if definition.is_history else outcome.n_units
    ends.append(f"{followed - outcome.n_events - outcome.n_competing:,} censored")
    cutoff = f" (cut-off {definition.cutoff})" if definition.cutoff else ""
    return f"{who}, {timed}: {', '.join(ends)}{cutoff}"
