"""Tell a file's format from its first bytes, whatever its name, and open its cells."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from csv import Error as CsvError

import pyarrow as pa
from python_calamine import CalamineError

from kernet_core.data.read.delimited import read_delimited
from kernet_core.data.read.frames import read_parquet
from kernet_core.data.read.layout import Grid
from kernet_core.data.read.sources import Source
from kernet_core.data.read.workbooks import ZIP, read_workbook
from kernet_core.errors import FileError

_OLD_EXCEL, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1"
_FOREIGN = {
    "a picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"RIFF"),
    "a PDF document": (b"%PDF",),
    "a web page or XML": (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"),
    "JSON": (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"),
    "an SPSS data file": (b"$FL2", b"$FL3"),
    "a SAS data file": (b"HEADER RECORD*", b"\0" * 12 + b"\xc2\xea"),
    "a Stata data file": (b"<stata_dta>",),
    "an R data file": (b"X\n\0\0", b"RDX2", b"RDX3"),
    "an archive": (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd"),
}


def open_grid(source: Source, sheet: str | None) -> Grid:
    source.check_size()
    with source.unpacked() as file:
        start = file.read(32)
    for kind, signatures in _FOREIGN.items():
        if start.startswith(signatures):
            raise FileError(
                f"'{source.name}' is {kind}, which Kernet cannot read as a table. "
                "Export the data as CSV, Excel or Parquet."
            )
    if not start.startswith((ZIP, _OLD_EXCEL, _PARQUET)):
        return read_delimited(source)
    if source.is_gzip:
        raise FileError(f"'{source.name}' is a gzipped Excel or Parquet file. Unpack it first.")
    return read_parquet(source) if start.startswith(_PARQUET) else read_workbook(source, sheet)


@contextmanager
def explained_failures(name: str) -> Iterator[None]:
    """Turn what the file libraries raise into a message for the user."""
    try:
        yield
    except PermissionError:
        raise FileError(f"'{name}' may not be read. Check its permissions.") from None
    except CsvError:
        raise FileError(
            f"'{name}' has a field too long for a table. Look for a quotation mark that is "
            "never closed."
        ) from None
    except (
        OSError,
        UnicodeError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        CalamineError,
        pa.ArrowException,
    ) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise FileError(
                f"'{name}' has letters in an encoding that its first lines do not show, or was "
                "cut off. Save it again as UTF-8 CSV."
            ) from None
        raise FileError(
            f"'{name}' is damaged or was cut off ({str(error)[:200]}). Export or upload it again."
        ) from None
