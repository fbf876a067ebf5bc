"""Fitted models kept on disk, so that the same request returns at once."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import platformdirs

from kernet_core.errors import KernetError
from kernet_core.storage.atomic import atomic_write
from kernet_core.storage.model_file import load, to_bytes

if TYPE_CHECKING:
    from kernet_core.models.base import SurvivalModel

MAX_BYTES = 512 * 2**20
Model = TypeVar("Model", bound="SurvivalModel")


def cached_fit(model: Model, data_key: str, fit: Callable[[], Model]) -> Model:
    """The model that `fit` gives, from the cache if these data and settings were fitted before.

    `data_key` must identify the training rows in full. A damaged entry is fitted again, and a
    cache that cannot be written costs only time.
    """
    settings = model.get_params(deep=False)
    if model.random_state is None or settings.get("encoder") is not None:
        return fit()  # Neither a fresh seed nor a caller's module can be told by a key.
    request = [data_key, type(model).__name__, settings, code_version()]
    text = json.dumps(request, sort_keys=True, default=_spelled_out)
    entry = folder() / f"{hashlib.sha256(text.encode()).hexdigest()}.kernet"
    with suppress(KernetError):
        found: Model = load(entry)
        with suppress(OSError):
            entry.touch()
        return found
    fitted = fit()
    with suppress(KernetError, OSError):
        # A model that could not stay would push out all the others first.
        if len(content := to_bytes(fitted)) <= MAX_BYTES:
            entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(entry, mode=0o600) as file:
                file.write(content)
            _trim_to(MAX_BYTES)
    return fitted


def folder() -> Path:
    return Path(os.environ.get("KERNET_CACHE") or platformdirs.user_cache_dir("kernet"))


def size() -> int:
    return sum(status.st_size for _, status in _entries())


def clear() -> None:
    _trim_to(-1)


def _spelled_out(setting: object) -> object:
    # An array's repr rounds, and would give two settings one key.
    return setting.tolist() if isinstance(setting, np.ndarray | np.generic) else repr(setting)


def _entries() -> list[tuple[Path, os.stat_result]]:
    """Entries and killed writes, last used first. Other files in the folder are not ours."""
    key, found = "[0-9a-f]" * 64, []
    for pattern in (f"{key}.kernet", f".{key}.kernet.*.partial"):
        with suppress(OSError):
            for path in folder().glob(pattern):
                with suppress(OSError):
                    found.append((path, path.stat()))
    return sorted(found, key=lambda entry: -entry[1].st_mtime_ns)


def _trim_to(limit: int) -> None:
    total = 0
    for path, status in _entries():
        total += status.st_size
        if total > limit:
            with suppress(OSError):
                path.unlink()


@cache
def code_version() -> str:
    """A hash of the source, since two installs from git can share a release number."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
