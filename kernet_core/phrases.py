"""Counts and lists as people word them."""

from collections.abc import Iterable
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted_list(names: list[str], limit: int = 8) -> str:
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(f"'{name}'" for name in names[:limit]) + rest


def texts(values: Any) -> tuple[str, ...]:
    """An option that was given once, several times or not at all."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    given = values if several else [] if values is None else [values]
    return tuple(text for text in map(str, given) if text)
