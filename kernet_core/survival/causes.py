"""The ways in which follow-up can end, named by their status values. The event comes first."""

from contextlib import suppress
from typing import TypeAlias

from kernet_core.errors import SettingError
from kernet_core.phrases import quoted_list

Causes: TypeAlias = tuple[str, ...]
ONE_CAUSE: Causes = ("1",)
MAX_CAUSES = 8
EITHER = " or "
"""Joins the status values that make one cause."""


def cause_name(status: object) -> str:
    """One spelling for 2, 2.0 and "2"."""
    with suppress(TypeError, ValueError, OverflowError):
        if (number := float(status)) == int(number):  # type: ignore[arg-type]
            return str(int(number))
    return str(status).strip()


def cause_position(causes: Causes, cause: object) -> int:
    """Where a status value is among the causes. None stands for the event."""
    if cause is None:
        return 0
    wanted = cause_name(cause)
    if wanted in causes:
        return causes.index(wanted)
    for position, name in enumerate(causes):
        if wanted in map(cause_name, [name, *name.split(EITHER)]):
            return position
    raise SettingError(f"There is no cause '{wanted}'. Choose among {quoted_list(list(causes))}.")
