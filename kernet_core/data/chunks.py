"""A grid's data rows in chunks, without empty rows, repeats of the header or a totals row."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Ints
from kernet_core.data.layout import Grid, counted

_TOTAL = re.compile(
    r"(grand )?totals?( \(.*\))?:?|sum:?|summe|gesamt(summe|ergebnis)?|totaal|totale", re.IGNORECASE
)


def data_chunks(grid: Grid, size: int, *, keep_gaps: bool) -> Iterator[pa.Table]:
    """Chunks of about `size` rows. `keep_gaps` keeps empty rows that have data below them."""
    skipped: Counter[str] = Counter()
    held: list[pa.RecordBatch] = []
    n_held = 0
    for batch in grid.batches():
        if not grid.only_data:
            dropped = {"repeat": _rows_like(batch, grid.names)}
            if not keep_gaps and len(grid.names) > 1:
                dropped["empty row"] = _rows_like(batch, [""] * len(grid.names))
            for kind, rows in dropped.items():
                skipped[kind] += len(rows)
            if len(rows := np.concatenate(list(dropped.values()))):
                batch = batch.take(np.delete(np.arange(len(batch)), rows))
        # The last chunk is held back until it is known to be the last.
        if n_held >= size and len(_rows_like(batch, [""] * len(grid.names))) < len(batch):
            yield pa.Table.from_batches(held)
            held, n_held = [], 0
        held.append(batch)
        n_held += len(batch)
    if skipped["repeat"]:
        grid.notes.append(f"Skipped {counted(skipped['repeat'], 'repeat')} of the column names.")
    if skipped["empty row"]:
        grid.notes.append(f"Skipped {counted(skipped['empty row'], 'empty row')}.")
    if n_held:
        last = [pa.Table.from_batches(held)]
        del held, batch
        # Popped, so that this generator does not keep the text alive while it is being read.
        yield last.pop() if grid.only_data else _without_footer(last.pop(), grid)


def _rows_like(cells: pa.RecordBatch | pa.Table, texts: list[str]) -> Ints:
    """The rows that hold just these texts. Most rows are ruled out by their first cell."""
    rows = np.arange(len(cells))
    for position, text in enumerate(texts):
        column = cells.column(position).take(rows) if position else cells.column(0)
        same = pc.equal(pc.ascii_trim_whitespace(column), text)
        rows = rows[same.to_numpy(zero_copy_only=False)]
        if not len(rows):
            break
    return rows


def _without_footer(chunk: pa.Table, grid: Grid) -> pa.Table:
    if len(grid.names) == 1:
        return chunk
    used = np.delete(np.arange(len(chunk)), _rows_like(chunk, [""] * len(grid.names)))
    if len(used) > 1:
        cells = [column[int(used[-1])].as_py().strip() for column in chunk.columns]
        at = next(at for at, cell in enumerate(cells) if cell)
        # A level called Total, as in a total mastectomy, would be in other rows too.
        if _TOTAL.fullmatch(cells[at]) and pc.sum(pc.equal(chunk[at], cells[at])).as_py() == 1:
            grid.notes.append(f"Skipped the last row, which is labelled '{cells[at]}'.")
            used = used[:-1]
    return chunk[: used[-1] + 1 if len(used) else 0]
