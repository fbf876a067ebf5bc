"""Results and choices that belong to one browser."""

import secrets
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Value = TypeVar("Value")


class Memo:
    """The results used most recently. Streamlit's own caches are shared by all browsers."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        # One step to look and take, since a browser's tabs run in threads of their own.
        kept = self._results.pop(key, None)
        self._results[key] = found = compute() if kept is None else kept
        if len(self._results) > self._size:
            self._results.popitem(last=False)
        return found


def new_key() -> str:
    """A prefix for widget keys, so that choices made for one file never carry over to the next."""
    return secrets.token_hex(4)


@dataclass(eq=False, kw_only=True)
class Home:
    """Where choices live. A widget only shows one, so every page, tab and refresh agrees."""

    key: str = field(default_factory=new_key)
    choices: dict[str, Any] = field(default_factory=dict)
