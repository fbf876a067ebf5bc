"""Tell a file's format from its first bytes, whatever its name, and open its cells."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from csv import Error as CsvError
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, PasswordError

from kernet_core.data.read import limits
from kernet_core.data.read.delimited import read_delimited
from kernet_core.data.read.frames import read_parquet
from kernet_core.data.read.layout import Grid
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.sources import Source
from kernet_core.data.read.statistical import SIGNATURES, read_statistical
from kernet_core.data.read.workbooks import ZIP, read_workbook
from kernet_core.errors import FileError

_OLD_EXCEL, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1"
_FOREIGN = {
    "a picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"RIFF"),
    "a PDF document": (b"%PDF",),
    "a web page or XML": (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"),
    "JSON": (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"),
    "an R data file": (b"X\n\0\0", b"RDX2", b"RDX3"),
    "an archive": (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd"),
}
_FAILURES = (
    *(OSError, UnicodeError, EOFError, MemoryError, ParseError),
    *(zlib.error, zipfile.BadZipFile, CalamineError, pa.ArrowException),
)
# Under a limit on memory, starting a thread is often what fails first.
_NO_MEMORY = re.compile(r"(?i)alloc.*(fail|memory)|bad_alloc|out of memory|launch worker thread")
_TOO_MANY_CELLS = re.compile(r"(?i)too large|too many|exceed|limit")


def open_grid(source: Source, options: ReadOptions) -> Grid:
    source.check_size()
    with source.unpacked() as file:
        start = file.read(32)
    for kind, signatures in _FOREIGN.items():
        if start.startswith(signatures):
            raise FileError(
                f"'{source.name}' is {kind}, which Kernet cannot read as a table. "
                "Export the data as CSV, Excel or Parquet."
            )
    if not start.startswith((ZIP, _OLD_EXCEL, _PARQUET, *SIGNATURES)):
        return read_delimited(source, options)
    if source.is_gzip:
        raise FileError(f"'{source.name}' is gzipped, but is not a text file. Unpack it first.")
    if start.startswith(SIGNATURES):
        return read_statistical(source, start, options)
    if start.startswith(_PARQUET):
        return read_parquet(source)
    return read_workbook(source, options.sheet)


@contextmanager
def explained_failures(name: str) -> Iterator[None]:
    """Turn what the file libraries raise into a message for the user."""
    try:
        yield
    except PermissionError:
        raise FileError(f"'{name}' may not be read. Check its permissions.") from None
    except PasswordError:
        raise FileError(f"'{name}' has a password. Save a copy without one.") from None
    except CsvError:
        raise limits.line_too_long(name) from None
    except _FAILURES as error:
        raise FileError(f"'{name}' {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    said = str(error)[:200]
    if isinstance(error, MemoryError) or _NO_MEMORY.search(said):
        return (
            "does not fit in the memory that is free. Close other programs, or export fewer rows "
            "or columns."
        )
    if isinstance(error, CalamineError) and _TOO_MANY_CELLS.search(said):
        return (
            f"has a sheet that is too large to read ({said}). Delete any cells far from the table, "
            "or export it as CSV."
        )
    if isinstance(error, UnicodeError) or "invalid UTF8" in said:
        return (
            "has letters that do not fit the encoding that it was read in, or was cut off. "
            "Save it again as UTF-8 CSV, or name its encoding."
        )
    return f"is damaged or was cut off ({said}). Export or upload it again."
