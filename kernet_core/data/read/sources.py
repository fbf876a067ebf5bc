"""The bytes of a file on disk or of an upload. An upload is never written to disk."""

import gzip
import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, cast

import pyarrow as pa

from kernet_core.data.read import limits
from kernet_core.errors import FileError


@dataclass(frozen=True)
class Upload:
    """A file's bytes. The name is only a label: it is never opened."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class Source:
    """Bytes that can be read more than once. `streamed` lifts the limits on bytes and rows."""

    origin: Path | Upload
    streamed: bool = False

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def is_gzip(self) -> bool:
        with self.open() as file:
            return file.read(2) == b"\x1f\x8b"

    def check_size(self) -> None:
        if isinstance(self.origin, Upload):
            size, limit = len(self.origin.content), limits.MAX_UPLOAD_BYTES
        elif self.origin.is_file():
            size, limit = self.origin.stat().st_size, limits.MAX_FILE_BYTES
        else:
            raise FileError(f"There is no file at '{self.origin}'. Check the path.")
        if not self.streamed:
            limits.check_bytes(self.name, size, limit)

    def check_unpacked(self, size: int) -> None:
        uploaded = isinstance(self.origin, Upload)
        limit = limits.MAX_UNPACKED_UPLOAD_BYTES if uploaded else limits.MAX_FILE_BYTES
        if not self.streamed:
            limits.check_bytes(self.name, size, limit, unpacked=True)

    def check_shape(self, rows: int, columns: int) -> None:
        limits.check_shape(self.name, 0 if self.streamed else rows, columns)

    def open(self) -> BinaryIO:
        if isinstance(self.origin, Upload):
            return io.BytesIO(self.origin.content)
        return self.origin.open("rb")

    @contextmanager
    def unpacked(self) -> Iterator[BinaryIO]:
        with self.open() as file:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if self.is_gzip else file

    def open_arrow(self) -> pa.NativeFile:
        """The unpacked bytes, as a stream that Arrow reads without going through Python."""
        if isinstance(self.origin, Upload):
            file = pa.BufferReader(self.origin.content)
        else:
            file = pa.OSFile(bytes(self.origin))
        return pa.CompressedInputStream(file, "gzip") if self.is_gzip else file

    def digest(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
