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
import pyarrow.compute as pc
from chardet import EncodingEra
from pyarrow import csv as arrow_csv

from kernet_core.data.read import limits
from kernet_core.data.read.layout import (
    SAMPLE_ROWS,
    Grid,
    Row,
    batches_of,
    filled,
    find_header,
    is_figure,
    shortened,
)
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.sources import Source
from kernet_core.errors import FileError
from kernet_core.phrases import counted

_SEPARATORS = "\t;,|"
BLOCK_BYTES = 2**21
# Comments, Markdown's fences, psql's rules and DOS's end mark. Order numbers like #1001 are data.
_COMMENT = re.compile(r"#(?!\d)|```|---|\x1a")
_MAX_NOTES = 20
_LETTERS_TO_JUDGE = 8
_CONTROLS = bytes(set(range(1, 32)) - set(b"\t\n\r"))
_WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ENDS_INSIDE_QUOTES = re.compile(rb'[,;\t|]"[^"\r\n\0]+')


def read_delimited(source: Source, options: ReadOptions) -> Grid:
    encoding = _encoding(source, options)
    lines = _first_lines(source, encoding)
    comments = next((at for at, line in enumerate(lines) if not line.startswith("#")), 0)
    separator = _separator(lines[comments:])
    reader = _split(lines, separator)
    sample = [(row, reader.line_num) for row in islice(reader, comments + SAMPLE_ROWS)]
    rows = [row for row, _ in sample]
    header = find_header(source.name, rows)
    skipped_lines = sample[header.body - 1][1]
    body = [row for row in rows[header.body :] if not _is_remark(row, len(header.names))]
    # Between commas, one field too many in every row may also be a number's decimal comma.
    like_r = separator != "," or lines[-1].startswith('"')
    names = _names_for(header.names, body, like_r)
    _check_extent(source, skipped_lines, len(names))

    notes = header.notes
    if not encoding.startswith("utf") and not options.encoding:
        notes.append(f"Read the text as {encoding}. If letters look wrong, name its encoding.")
    # One short row is damage. Many mean that the export leaves off blanks at the end of a row.
    trimmed = sum(len(row) < len(names) for row in body) > max(2, 0.02 * len(body))
    text = _Text(source, encoding, separator, skipped_lines, len(names), notes)
    even = bool(body) and all(len(row) == len(names) for row in body)
    fast = even and separator != " " and not any(f'{separator} "' in line for line in lines)
    return Grid(names, lambda: text.batches(fast, trimmed), notes, separator)


def _encoding(source: Source, options: ReadOptions) -> str:
    if options.encoding and options.earlier_file is None:
        return _without_mark(options.encoding)
    with source.unpacked() as file:
        head = file.read(BLOCK_BYTES)
    # Control characters in a cell do not make a file binary. NULs do, unless it is UTF-16.
    head = head if b"\0" in head else head.translate(None, _CONTROLS)
    # A few accents are too little to go by, and are most often Western European.
    few = len(set(head.translate(None, bytes(range(128))))) < _LETTERS_TO_JUDGE
    found = chardet.detect(
        head,
        encoding_era=EncodingEra.MODERN_WEB,
        max_bytes=BLOCK_BYTES,
        compat_names=False,
        include_encodings=_WESTERN if few else None,
    )["encoding"]
    if found is None:
        raise FileError(f"'{source.name}' is not a table or text. Export the data as CSV.")
    # The encoding named for an earlier file gives way to Unicode.
    if options.encoding and not found.startswith("utf"):
        return _without_mark(options.encoding)
    return found.replace("ascii", "utf-8")


def _without_mark(encoding: str) -> str:
    """The codec's name, and for UTF-8 the one that passes over a byte-order mark."""
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


def _first_lines(source: Source, encoding: str) -> list[str]:
    """The whole lines at the start of the file."""
    with source.unpacked() as file:
        text = io.TextIOWrapper(file, encoding, newline="").read(BLOCK_BYTES)
    lines = list(islice(io.StringIO(text, newline=""), 20 * SAMPLE_ROWS))
    if len(text) == BLOCK_BYTES:
        lines.pop()
        if len(lines) < 2:
            raise limits.line_too_long(source.name)
    return lines


def _check_extent(source: Source, skipped_lines: int, width: int) -> None:
    """Refuse a file that is too large or is cut off, before any of its rows is parsed."""
    size, rows, tail = 0, -skipped_lines, b""
    with source.unpacked() as file:
        while block := file.read(BLOCK_BYTES):
            size, tail = size + len(block), block
            rows += block.count(b"\n") or block.count(b"\r")
            source.check_shape(rows, width)
            source.check_unpacked(size)
    if _ENDS_INSIDE_QUOTES.fullmatch(tail[max(tail.rfind(b'"') - 1, 0) :]):
        raise FileError(
            f"'{source.name}' ends inside a quoted value, so it was probably cut off. "
            "Export or upload it again."
        )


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


def _names_for(names: list[str], body: list[Row], like_r: bool) -> list[str]:
    """The names, made as many as the fields in a row."""
    widths = Counter(map(len, body))
    width = widths.most_common(1)[0][0] if body else len(names)
    if width < len(names) and not any(names[width:]):
        return names[:width]
    if width > len(names) and not any(filled(row[len(names) :]) for row in body):
        return names + [""] * (width - len(names))
    # R's write.table gives the row names a field in every row but the header.
    distinct = len({row[0] for row in body}) == len(body) > 1
    if like_r and distinct and list(widths) == [len(names) + 1]:
        return ["", *names]
    return names


def _is_remark(row: Row, width: int) -> bool:
    """Whether a line is no record: empty, a comment, or a sentence such as an export's footer."""
    if len(row) == width:
        return False
    first = row[0].strip() if row else ""
    # A row with another separator in it is a record gone wrong, and must not vanish.
    sentence = len(row) == 1 and " " in first and max(map(first.count, ";\t|")) < max(width - 1, 2)
    # So is the likes of #A12 with numbers after it.
    comment = bool(_COMMENT.match(first)) and (" " in first or not any(map(is_figure, row[1:])))
    return sentence or not filled(row) or comment


@dataclass(frozen=True)
class _Text:
    """The lines under the header."""

    source: Source
    encoding: str
    separator: str
    skipped_lines: int
    width: int
    notes: list[str]

    def batches(self, fast: bool, trimmed: bool) -> Iterator[pa.RecordBatch]:
        for batch in self._even_batches() if fast else batches_of(self._rows(trimmed), self.width):
            for column in batch.columns:
                self._check_quotes_closed(column)
            yield batch

    def _even_batches(self) -> Iterator[pa.RecordBatch]:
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
            block_size=max(BLOCK_BYTES, 2000 * self.width),
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, invalid_row_handler=judge
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[]
        )
        try:
            with self.source.open_arrow() as file:
                yield from arrow_csv.open_csv(file, reading, parsing, converting)
        except pa.ArrowInvalid as error:
            if "straddl" in str(error):
                raise limits.line_too_long(self.source.name) from None
            if misfits:
                raise self._misfit(misfits[0]) from None
            raise

    def _rows(self, trimmed: bool) -> Iterator[Row]:
        """The slow way, for rows that end unevenly or have spaces before their quotes."""
        with self.source.unpacked() as file:
            lines = io.TextIOWrapper(file, self.encoding, newline="")
            for row in _split(islice(lines, self.skipped_lines, None), self.separator):
                if not row or self._skips(row):
                    continue
                if filled(row[self.width :]) or (len(row) < self.width and not trimmed):
                    raise self._misfit(row)
                yield row

    def _skips(self, row: Row) -> bool:
        if not _is_remark(row, self.width):
            return False
        note = f"Skipped a line that is not a row of the table: '{shortened(''.join(row))}'."
        if filled(row) and note not in self.notes:
            if len(self.notes) >= _MAX_NOTES:
                # So many sentences are no footer: they are rows written another way.
                return row[0].startswith("#")
            self.notes.append(note)
        return True

    def _check_quotes_closed(self, column: pa.Array) -> None:
        """A stray quotation mark takes all the rows up to the next one into a single cell."""
        content = column.buffers()[2].to_pybytes()
        if self.separator == " " or not (b"\n" in content or b"\r" in content):
            return
        breaks = pc.count_substring_regex(column, r"[\r\n]+[^\r\n]").to_numpy()
        # In prose, a space follows each comma.
        fields = pc.count_substring(column, self.separator).to_numpy()
        fields = fields - pc.count_substring_regex(column, f"[{self.separator}] ").to_numpy()
        swallowed = (breaks > 0) & (fields >= 4) & (fields >= breaks * (self.width - 1))
        if swallowed.any():
            cell = shortened(column[int(swallowed.argmax())].as_py())
            raise FileError(
                f"In '{self.source.name}', the quotation mark before '{cell}' is never closed, so "
                "the rows after it cannot be told apart. Close or remove it."
            )

    def _misfit(self, row: Row) -> FileError:
        if any('"' in cell for cell in row) and any("\\" in cell for cell in row):
            cause = "If backslashes escape its quotation marks, export it with those doubled."
        elif len(row) < self.width:
            cause = (
                "The file may have been cut off, or a quotation mark is not closed. Export or "
                "upload it again, or correct that row."
            )
        else:
            cause = "A value probably holds the separator. Put that value in double quotes."
        return FileError(
            f"In '{self.source.name}', the row that starts '{shortened(self.separator.join(row))}' "
            f"has {counted(len(row), 'field')} where the table has {self.width:,}. {cause}"
        )
