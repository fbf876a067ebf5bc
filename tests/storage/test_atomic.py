import errno
import os
import subprocess
import sys

import pytest

from kernet_core.errors import FileError
from kernet_core.storage.atomic import atomic_write, check_writable

WRITER = """
import os, sys, pathlib
from kernet_core.storage.atomic import atomic_write
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with atomic_write(pathlib.Path(sys.argv[1])) as file:
    file.write(bytes(100_000))
    file.flush()
    print("half way", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["unnamed", "named"])
def drafts(request, monkeypatch):
    """Linux writes to a file with no name, and other systems to a hidden one."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    elif not hasattr(os, "O_TMPFILE"):
        pytest.skip("needs Linux")
    return request.param


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.kernet").write_bytes(b"old")
    return tmp_path / "model.kernet"


def write(path):
    with atomic_write(path) as file:
        file.write(b"new")


def test_a_process_killed_while_writing_leaves_the_old_file(drafts, path):
    command = [sys.executable, "-c", WRITER, path, drafts]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"half way"
        writer.kill()
    assert path.read_bytes() == b"old"
    left = [other.name for other in path.parent.iterdir() if other != path]
    assert len(left) <= (drafts == "named")
    assert all(name.startswith(".") and name.endswith(".partial") for name in left)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Disk full"), FileError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(drafts, path, failure, raised):
    with pytest.raises(raised), atomic_write(path) as file:
        file.write(b"half")
        raise failure
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_private_file_stays_private_and_a_link_stays_a_link(drafts, path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    write(link)
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert set(path.parent.iterdir()) == {path, link}


def test_the_longest_name(drafts, tmp_path):
    write(tmp_path / ("n" * 255))
    assert (tmp_path / ("n" * 255)).read_bytes() == b"new"


@pytest.mark.parametrize("attempt", [write, check_writable])
def test_places_that_cannot_be_written(drafts, tmp_path, attempt):
    os.mkfifo(tmp_path / "pipe")
    for place in (tmp_path, tmp_path / "pipe", tmp_path / "absent" / "model.kernet"):
        with pytest.raises(FileError, match=f"Cannot write '{place}'"):
            attempt(place)
    assert (tmp_path / "pipe").is_fifo()


def test_checking_changes_nothing(drafts, path):
    check_writable(path)
    check_writable(path.with_name("other"))
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"
