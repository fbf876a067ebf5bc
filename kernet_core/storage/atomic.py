"""Write a file whole or not at all."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kernet_core.errors import FileError


@contextmanager
def atomic_write(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write beside `path`, and replace it only once the whole file is on disk.

    A link is followed, and a file that is replaced passes on its permissions.
    """
    with _draft(path, mode) as (file, draft, target):
        yield file
        file.flush()
        os.fsync(file.fileno())
        if not draft.exists():
            _give_name(file.fileno(), draft)
        file.close()
        draft.replace(target)


def check_writable(path: Path) -> None:
    """Fail now, before long work, if `atomic_write` would."""
    with _draft(path, 0o600):
        pass


@contextmanager
def _draft(path: Path, mode: int) -> Iterator[tuple[BinaryIO, Path, Path]]:
    """An open draft, the hidden name that it has or will get, and the file that it replaces."""
    try:
        target = Path(os.path.realpath(path))
        if target.exists():
            if not target.is_file():
                kind = "a folder" if target.is_dir() else "not an ordinary file"
                raise FileError(f"Cannot write '{path}': it is {kind}. Name a file.")
            mode &= stat.S_IMODE(target.stat().st_mode)
        draft = target.with_name(f".{target.name[:80]}.{secrets.token_hex(4)}.partial")
        try:
            with open(_create(draft, mode), "wb") as file:
                yield file, draft, target
        finally:
            with suppress(OSError):
                draft.unlink()
    except OSError as error:
        raise FileError(f"Cannot write '{path}': {error.strerror or error}.") from None


def _create(draft: Path, mode: int) -> int:
    # On Linux a draft needs no name until it is whole, so even a killed process leaves nothing.
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, mode)
    return os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0), mode)


def _give_name(descriptor: int, name: Path) -> None:
    # Python follows the link only if it is also given a descriptor, which the kernel then ignores.
    os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor, follow_symlinks=True)
