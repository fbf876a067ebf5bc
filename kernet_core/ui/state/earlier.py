"""The choices made for a file, kept on disk for when it is opened again. They hold no rows.

They are found by the hash of the file's bytes, so only someone who has the file can be shown them.
"""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions
from kernet_core.errors import KernetError
from kernet_core.storage import cache
from kernet_core.storage.atomic import atomic_write

_MOST_KEPT = 200


@dataclass(frozen=True)
class Naming:
    """The groups and horizons last chosen for one model. `members` is a hash of its grouping."""

    linkage: str
    names: tuple[str, ...]
    members: str
    horizons: tuple[float, ...]


@dataclass(frozen=True)
class Earlier:
    """`settings` are the Train page's, and `namings` has an entry for each model, latest last."""

    definition: OutcomeDefinition
    reading: ReadOptions
    overruled: dict[str, bool] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    namings: dict[str, Naming] = field(default_factory=dict)


def keep(file: str, owner: str, choices: Earlier) -> None:
    """A folder that cannot be written costs only the offer."""
    with suppress(KernetError, OSError):
        cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(mode=0o700, exist_ok=True)
        with atomic_write(_folder() / f"{file}.{owner}.json", mode=0o600) as written:
            written.write(TypeAdapter(Earlier).dump_json(choices))
        _remove(_entries()[_MOST_KEPT:])


def recall(file: str, owner: str, present: Container[str]) -> Earlier | None:
    """This browser's own choices, or else the latest of a browser that has since left."""
    entries = {path.suffixes[0][1:]: path for path in _entries(file)}
    left = [other for other in entries if other not in present]
    for found in [owner] * (owner in entries) + left:
        with suppress(OSError, ValidationError):
            return TypeAdapter(Earlier).validate_json(entries[found].read_bytes())
    return None


def count() -> int:
    return len({path.name.partition(".")[0] for path in _entries()})


def forget(file: str = "*") -> None:
    """One file's choices, or all."""
    _remove(_entries(file))


def _folder() -> Path:
    return cache.folder() / "choices"


def _entries(file: str = "*") -> list[Path]:
    """Latest first."""
    with suppress(OSError):
        found = _folder().glob(f"{file}.{'[0-9a-f]' * 16}.json")
        return sorted(found, key=lambda path: -path.stat().st_mtime_ns)
    return []


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
