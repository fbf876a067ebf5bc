"""Text files whose fields are set apart by commas, semicolons, tabs, bars or spaces."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Any

import chardet
import pyarrow as pa
from pyarrow import csv as arrow_csv

from kernet_core.data import limits
from kernet_core.data.layout import SAMPLE_ROWS, Grid, Row, batches_of, counted, filled, find_header
from kernet_core.data.sources import Source
from kernet_core.errors import FileError

_SEPARATORS = "\t;,|"
_BLOCK_BYTES = 2**21
# Order numbers such as #1001 are data. Old DOS programs end a file with \x1a.
_COMMENT = re.compile(r"#(?!\d)|```|\x1a")
_MAX_NOTES = 20
_ENCODINGS = [
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949",
]  # fmt: skip
_ENDS_INSIDE_QUOTES = re.compile(rb'[,;\t|]"[^"\r\n\0]+')


def read_delimited(source: Source) -> Grid:
    head, encoding, n_lines = _scan(source)
    lines = list(islice(io.StringIO(head, newline=""), 20 * SAMPLE_ROWS))
    comments = next((at for at, line in enumerate(lines) if not line.startswith("#")), 0)
    separator = _separator(lines[comments:])
    reader = _split(lines, separator)
    sample = [(row, reader.line_num) for row in islice(reader, comments + SAMPLE_ROWS)]
    rows = [row for row, _ in sample]
    header = find_header(source.name, rows)
    body = [row for row in rows[header.body :] if not _is_remark(row, len(header.names))]
    names = _names_for(header.names, body)
    source.check_shape(n_lines - header.body, len(names))

    notes = header.notes
    if not encoding.startswith("utf"):
        notes.append(f"Read the text as {encoding}. If letters look wrong, save it as UTF-8.")
    # One short row is damage. Many mean that the export leaves off blanks at the end of a row.
    trimmed = sum(len(row) < len(names) for row in body) > max(2, 0.02 * len(body))
    text = _Text(source, encoding, separator, sample[header.body - 1][1], len(names), notes)
    even = all(len(row) == len(names) for row in body) and f'{separator} "' not in head
    if even and body and separator != " ":
        return Grid(names, text.even_batches, n_lines, notes, separator)
    return Grid(
        names, lambda: batches_of(text.rows(trimmed), len(names)), n_lines, notes, separator
    )


def _scan(source: Source) -> tuple[str, str, int]:
    """The start of the text, its encoding, and the number of lines, from one pass over it all."""
    size = n_lines = 0
    with source.open() as packed, source.unpack(packed) as file:
        head = tail = block = file.read(_BLOCK_BYTES)
        # Only letters beyond ASCII tell encodings apart, and they may first come far down.
        telling = b""
        while block:
            size += len(block)
            n_lines += block.count(b"\n") or block.count(b"\r")
            if not source.streamed:
                limits.check_bytes(source.name, size, source.unpacked_limit, unpacked=True)
            if not telling and not block.isascii():
                telling = block
            tail, block = block, file.read(_BLOCK_BYTES)
    found = chardet.detect(
        telling or head[:10_000], max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS
    )["encoding"]
    if found is None:
        raise FileError(f"'{source.name}' is not a table or text. Export the data as CSV.")
    if _ENDS_INSIDE_QUOTES.fullmatch(tail[max(tail.rfind(b'"') - 1, 0) :]):
        raise FileError(
            f"'{source.name}' ends inside a quoted value, so it was probably cut off. "
            "Export or upload it again."
        )
    encoding = codecs.lookup(found).name.removesuffix("-sig").replace("ascii", "utf-8")
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if size > len(head):
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    return text, encoding, n_lines


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str]) -> str:
    """Spaces, as R's write.table has them, count only where nothing else splits the lines."""
    fits = {separator: _fit(lines, separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if fits[best][0]:
        return best
    share, width = _fit(lines, " ")
    return " " if share > 0.8 and width > 2 and " " in lines[0].strip() else best


def _fit(lines: list[str], separator: str) -> tuple[float, int]:
    """How well a separator suits: the share of lines that it splits evenly, and into how many.

    Decimal commas split rows too, but unevenly, and they do not split the header.
    """
    try:
        rows = [row for row in _split(lines[:SAMPLE_ROWS], separator) if any(map(str.strip, row))]
    except csv.Error:
        return 0, 1
    widths = Counter(len(row) for row in rows if len(row) > 1)
    below_titles = list(dropwhile(lambda row: len(row) == 1, rows))
    if not widths or widths.total() < len(below_titles) / 4:
        return 0, 1
    width, agreeing = widths.most_common(1)[0]
    return (widths.total() + agreeing) / (2 * len(rows)), width


def _names_for(names: list[str], body: list[Row]) -> list[str]:
    """The names, made as many as the fields in a row."""
    widths = Counter(map(len, body))
    width = widths.most_common(1)[0][0] if body else len(names)
    if width < len(names) and not any(names[width:]):
        return names[:width]
    if width > len(names) and not any(filled(row[len(names) :]) for row in body):
        return names + [""] * (width - len(names))
    # R's write.table gives the row names a field in every row but the header.
    if list(widths) == [len(names) + 1] and len({row[0] for row in body}) == len(body) > 1:
        return ["", *names]
    return names


def _is_remark(row: Row, width: int) -> bool:
    """Whether a line is no record: empty, a comment, or a sentence such as an export's footer."""
    if len(row) == width:
        return False
    first = row[0].strip() if row else ""
    return bool(_COMMENT.match(first)) or not filled(row) or (len(row) == 1 and " " in first)


@dataclass(frozen=True)
class _Text:
    """The lines under the header."""

    source: Source
    encoding: str
    separator: str
    skipped_lines: int
    width: int
    notes: list[str]

    def even_batches(self) -> Iterator[pa.RecordBatch]:
        """The fast way, for rows of one width."""
        misfits: list[Row] = []

        def judge(line: arrow_csv.InvalidRow) -> str:
            row: Row = next(_split([line.text], self.separator), [])
            if self._skips(row):
                return "skip"
            misfits.append(row)
            return "error"

        names = [str(position) for position in range(self.width)]
        reading = arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=self.skipped_lines,
            encoding=self.encoding,
            block_size=max(_BLOCK_BYTES, 2000 * self.width),
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, invalid_row_handler=judge
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[]
        )
        last = ""
        try:
            with self.source.open_arrow() as file:
                for batch in arrow_csv.open_csv(file, reading, parsing, converting):
                    last = batch[-1][-1].as_py() if len(batch) else last
                    yield batch
        except pa.ArrowInvalid:
            if misfits:
                raise self._misfit(misfits[0]) from None
            raise
        self._check_closed(last)

    def rows(self, trimmed: bool) -> Iterator[Row]:
        """The slow way, for rows that end unevenly or have spaces before their quotes."""
        last = ""
        with self.source.open() as packed, self.source.unpack(packed) as file:
            lines = io.TextIOWrapper(file, self.encoding, newline="")
            for row in _split(islice(lines, self.skipped_lines, None), self.separator):
                if not row or self._skips(row):
                    continue
                if filled(row[self.width :]) or (len(row) < self.width and not trimmed):
                    raise self._misfit(row)
                last = row[-1]
                yield row
        self._check_closed(last)

    def _skips(self, row: Row) -> bool:
        if not _is_remark(row, self.width):
            return False
        note = f"Skipped a line that is not a row of the table: '{_shorten(''.join(row))}'."
        if filled(row) and note not in self.notes:
            if len(self.notes) >= _MAX_NOTES:
                # So many sentences are no footer: they are rows written another way.
                return row[0].startswith("#")
            self.notes.append(note)
        return True

    def _check_closed(self, last_cell: str) -> None:
        """A quote that never closes takes the rest of the file into the last cell."""
        later_lines = last_cell.splitlines()[1:]
        if later_lines and later_lines[0].count(self.separator) == self.width - 1 > 0:
            raise FileError(
                f"In '{self.source.name}', the quotation mark before '{_shorten(last_cell)}' is "
                "never closed, so the rows after it cannot be told apart. Close or remove it."
            )

    def _misfit(self, row: Row) -> FileError:
        cause = (
            "The file may have been cut off, or a quotation mark is not closed. Export or upload "
            "it again, or correct that row."
            if len(row) < self.width
            else "A value probably holds the separator. Put that value in double quotes."
        )
        return FileError(
            f"In '{self.source.name}', the row that starts '{_shorten(self.separator.join(row))}' "
            f"has {counted(len(row), 'field')} where the table has {self.width:,}. {cause}"
        )


def _shorten(text: str) -> str:
    line = " ".join(text[:200].split())
    return line if len(line) <= 60 else f"{line[:60]}…"
