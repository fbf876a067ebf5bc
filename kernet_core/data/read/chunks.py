"""A grid's records in chunks, without empty rows, repeats of the header, totals or footnotes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Ints
from kernet_core.data.read.layout import Grid
from kernet_core.data.read.stored import as_text
from kernet_core.data.read.summaries import TAIL_ROWS, Subtotals, footer
from kernet_core.phrases import counted

# The last chunk holds the footer and all the rows that it is judged by.
_HELD_ROWS = 2 * TAIL_ROWS


def data_chunks(grid: Grid, size: int, *, keep_gaps: bool) -> Iterator[pa.Table]:
    """Chunks of `size` rows, then the rest. `keep_gaps` keeps empty rows that have data below."""
    held: list[pa.RecordBatch] = []
    subtotals = Subtotals()
    for batch in grid.batches() if grid.only_data else _records(grid, subtotals, keep_gaps):
        held.append(batch)
        if sum(map(len, held)) >= size + _HELD_ROWS:
            rows = pa.Table.from_batches(held)
            ready = int(_used_rows(rows)[-_HELD_ROWS:].min(initial=len(rows))) // size * size
            yield from (rows[start : start + size] for start in range(0, ready, size))
            held = rows[ready:].to_batches()
    if any(map(len, held)):
        last = [pa.Table.from_batches(held)]
        del held, batch
        # Popped, so that this generator does not keep the text alive while it is being read.
        yield last.pop() if grid.only_data else _without_footer(last.pop(), grid, subtotals)


def _records(grid: Grid, subtotals: Subtotals, keep_gaps: bool) -> Iterator[pa.RecordBatch]:
    skipped: Counter[str] = Counter()
    for batch in grid.batches():
        dropped = {
            "repeated header": _rows_like(batch, grid.names),
            "totals row": np.array(subtotals.find(batch), dtype=int),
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


def _without_footer(chunk: pa.Table, grid: Grid, subtotals: Subtotals) -> pa.Table:
    used = _used_rows(chunk)[-_HELD_ROWS:]
    if len(grid.names) == 1 or not len(used):
        return chunk if len(grid.names) == 1 else chunk[:0]
    under_total = len(_used_rows(subtotals.under_last)) if subtotals.under_last else 0
    labels = footer(chunk[used[0] :].take(used - used[0]), under_total)
    grid.notes.extend(f"Skipped a line under the table: '{label}'." for label in labels)
    return chunk[: used[-len(labels) - 1] + 1]
