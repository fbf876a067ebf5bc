"""A grid's records in chunks, without empty rows, repeats of the header, totals or footnotes."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Ints
from kernet_core.data.read.layout import Grid, filled, shortened
from kernet_core.data.read.number_text import matches
from kernet_core.data.read.stored import as_text, cell_text
from kernet_core.phrases import counted

# The footer is judged on this many last rows, so that it never depends on the size of a chunk.
TAIL_ROWS = 300
_SUBTOTAL = r"(?i)^(sub-?total|grand total|zwischensumme|sous-total)\b"
_SUMMARY = re.compile(
    r"(total[est]?|totaal|totaux|sum|summe|summa|gesamt(summe|ergebnis)?|ergebnis|razem|celkem"
    r"|toplam|итого|всего|合計|合计|总计|합계|all|overall|average|mean|median|mittelwert|moyenne"
    r"|min|max|count|std|sd)( général| general| geral)?\s*(\(.*\)|:.*)?",
    re.IGNORECASE,
)


def data_chunks(grid: Grid, size: int, *, keep_gaps: bool) -> Iterator[pa.Table]:
    """Chunks of `size` rows, then the rest. `keep_gaps` keeps empty rows that have data below."""
    held: list[pa.RecordBatch] = []
    for batch in grid.batches() if grid.only_data else _records(grid, keep_gaps):
        held.append(batch)
        if sum(map(len, held)) >= size + TAIL_ROWS:
            rows = pa.Table.from_batches(held)
            ready = int(_used_rows(rows)[-TAIL_ROWS:].min(initial=len(rows))) // size * size
            yield from (rows[start : start + size] for start in range(0, ready, size))
            held = rows[ready:].to_batches()
    if any(map(len, held)):
        last = [pa.Table.from_batches(held)]
        del held, batch
        # Popped, so that this generator does not keep the text alive while it is being read.
        yield last.pop() if grid.only_data else _without_footer(last.pop(), grid)


def _records(grid: Grid, keep_gaps: bool) -> Iterator[pa.RecordBatch]:
    skipped: Counter[str] = Counter()
    for batch in grid.batches():
        dropped = {
            "repeated header": _rows_like(batch, grid.names),
            "totals row": np.flatnonzero(matches(as_text(batch.column(0)), _SUBTOTAL)),
        }
        if not keep_gaps and len(grid.names) > 1:
            dropped["empty row"] = _rows_like(batch, [""] * len(grid.names))
        skipped += {kind: len(rows) for kind, rows in dropped.items()}
        rows = np.concatenate(list(dropped.values()))
        yield batch.take(np.delete(np.arange(len(batch)), rows)) if len(rows) else batch
    grid.notes.extend(f"Skipped {counted(count, kind)}." for kind, count in skipped.items())


def _rows_like(cells: pa.RecordBatch | pa.Table, texts: list[str]) -> Ints:
    """The rows that hold just these texts. Most rows are ruled out by their first cell."""
    rows = np.arange(len(cells))
    for position, text in enumerate(texts):
        column = cells.column(position).take(rows) if position else cells.column(0)
        same = pc.equal(pc.utf8_trim(as_text(column), " \t\r\n\ufeff"), text)
        rows = rows[same.to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows


def _used_rows(rows: pa.Table) -> Ints:
    return np.delete(np.arange(len(rows)), _rows_like(rows, [""] * rows.num_columns))


def _without_footer(chunk: pa.Table, grid: Grid) -> pa.Table:
    if len(grid.names) == 1:
        return chunk
    used = _used_rows(chunk)[-TAIL_ROWS:].tolist()
    while len(used) > 1:
        cells = [cell_text(column[used[-1]].as_py()).strip() for column in chunk.columns]
        if not _is_footer(cells, chunk[used[0] : used[-1]]):
            break
        label = shortened(next(filter(None, cells), ""))
        grid.notes.append(f"Skipped a line under the table: '{label}'.")
        used.pop()
    return chunk[: used[-1] + 1 if used else 0]


def _is_footer(cells: list[str], above: pa.Table) -> bool:
    """Whether a last row is a sentence on its own, or is labelled as a summary of the others."""
    at = next((at for at, cell in enumerate(cells) if cell), 0)
    # A level called Total, as in a total mastectomy, would be in other rows too.
    if pc.any(pc.equal(as_text(above[at]), cells[at])).as_py():
        return False
    if filled(cells) == 1 and len(cells) > 2 and len(cells[at].split()) > 3:
        return True
    unlike_a_record = filled(cells) < len(cells) or len(above) >= 10
    return unlike_a_record and bool(_SUMMARY.fullmatch(cells[at]))
