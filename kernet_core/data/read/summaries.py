"""Totals, means and footnotes. A label is never enough: the row must be unfit for a record."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Floats
from kernet_core.data.read.layout import filled, shortened
from kernet_core.data.read.number_text import NumberText, as_mask, matches
from kernet_core.data.read.stored import as_text

# A row is judged beside this many above it, so that the size of a chunk never matters.
TAIL_ROWS = 300
_SUM = (
    r"(sub-?|sous-)?(total[est]?|totaal|totaux|totalt)|sum|(zwischen|gesamt)?summe|summa|gesamt"
    r"|(gesamt)?ergebnis|razem|celkem|toplam|итого|всего|合計|合计|总计|합계|小計|小计"
)
_NAMES_A_SUM = rf"(?i)(^|\s)({_SUM})($|[\s:(])"
_STATISTICS: dict[str, Callable[[Floats], float]] = {
    rf"(grand )?({_SUM})( général| general| geral)?|all|overall": np.sum,
    "average|avg|mean|mittelwert|moyenne|media|promedio|all|overall": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count|n": len,
    "sd|std|stdev|std dev|standard deviation": lambda values: float(values.std(ddof=1)),
}
_MAX_LEVELS = 50


@dataclass
class Subtotals:
    """Finds the rows that add up those above them, in a table's batches as they pass.

    `levels` holds labels such as 'Total gastrectomy' that have been seen on a record.
    """

    above: pa.Table | None = None
    sums: list[int] = field(default_factory=list)
    levels: set[str] = field(default_factory=set)

    def find(self, batch: pa.RecordBatch) -> list[int]:
        rows = pa.Table.from_batches([batch])
        rows = rows if self.above is None else pa.concat_tables([self.above, rows])
        offset, labels = len(rows) - len(batch), as_text(batch.column(0))
        unknown = ~as_mask(pc.is_in(labels, pa.array(list(self.levels), labels.type)))
        found = []
        for at in np.flatnonzero(matches(labels, _NAMES_A_SUM) & unknown).tolist():
            if len(self.levels) < _MAX_LEVELS and (label := labels[at].as_py()) not in self.levels:
                if self._adds_up(rows, offset + at):
                    found.append(at)
                    self.sums.append(offset + at)
                else:
                    self.levels.add(label)
        passed = max(len(rows) - TAIL_ROWS, 0)
        self.above, self.sums = rows[passed:], [at - passed for at in self.sums if at >= passed]
        return found

    @property
    def under_last(self) -> pa.Table | None:
        """The rows that have passed since the last total, if that is still in view."""
        return self.above[self.sums[-1] + 1 :] if self.above is not None and self.sums else None

    def _adds_up(self, rows: pa.Table, at: int) -> bool:
        """A subtotal covers the rows since the last one, and a grand total all of them."""
        start = max(at - TAIL_ROWS, 0)
        row = _Row(rows[start : at + 1])
        plain = ~np.isin(np.arange(start, at), self.sums)
        since = np.arange(start, at) > max(self.sums, default=-1)
        return row.is_unfit(plain) or row.is_sum(since) or row.is_sum(plain)


def footer(tail: pa.Table, under_total: int) -> list[str]:
    """The labels of the last rows that are no records. `tail` has no empty rows.

    Its last `under_total` rows followed a totals row, which has been taken out.
    """
    rows: list[_Row] = []
    while len(rows) < min(len(tail) - 1, TAIL_ROWS // 10):
        row = _Row(tail[: len(tail) - len(rows)][-TAIL_ROWS - 1 :])
        if not (row.is_sentence or row.statistics):
            break
        rows.append(row)
    # Every such row under the first that is proven belongs to the footer too.
    while rows and len(rows) != under_total and not rows[-1].is_footer():
        rows.pop()
    return [shortened(row.label) for row in reversed(rows)]


class _Row:
    """The last row of a table, beside those above it."""

    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows
        self._cells = [as_text(column[-1:])[0].as_py().strip() for column in rows.columns]
        self._at = next((at for at, cell in enumerate(self._cells) if cell), 0)
        self.label = self._cells[self._at]
        word = re.sub(r"\s*(\(.*\)|:.*)$", "", self.label)
        self.statistics = [
            statistic
            for names, statistic in _STATISTICS.items()
            if re.fullmatch(names, word, re.IGNORECASE)
        ]
        self._numbers: dict[int, Floats] = {}

    @property
    def is_sentence(self) -> bool:
        return filled(self._cells) == 1 and len(self._cells) > 2 and len(self.label.split()) > 3

    def is_footer(self) -> bool:
        above = np.ones(len(self._rows) - 1, dtype=bool)
        if self.is_sentence or self.is_unfit(above):
            return True
        pairs = self._pairs(above)
        if any(own % 1 and len(others) >= 10 and _is_flag(others) for own, others in pairs):
            return True
        # A level, such as the state SD, would be in other rows too.
        if pc.any(pc.equal(as_text(self._rows[self._at][:-1]), self.label)).as_py():
            return False
        return (np.sum in self.statistics and self.is_sum(above)) or any(
            len(pairs) > 1 and all(_close(own, statistic(others)) for own, others in pairs)
            for statistic in self.statistics
        )

    def is_unfit(self, above: np.ndarray) -> bool:
        """Whether the label is all that the row holds, or stands where records have a number."""
        numeric = ~np.isnan(self._column(self._at)[:-1][above])
        alone = filled(self._cells) == 1 and len(self._cells) > 2
        return bool(self.statistics) and (alone or (len(numeric) > 1 and numeric.mean() > 0.9))

    def is_sum(self, above: np.ndarray) -> bool:
        """Whether most of its numbers are sums. A long table's exceed those of the rows in view."""
        endless = len(above) == TAIL_ROWS and above[0]
        pairs = self._pairs(above)
        terms = [
            np.count_nonzero(others)
            for own, others in pairs
            if _close(own, others.sum()) or (endless and own > others.sum() > 0)
        ]
        # A row may mix sums with means, but one equal sum of a few numbers could be chance.
        return bool(max(terms, default=0) >= (2 if 2 * len(terms) > len(pairs) else 10))

    def _pairs(self, above: np.ndarray) -> list[tuple[float, Floats]]:
        """Each of the row's numbers, with those above it."""
        columns = (self._column(at) for at, cell in enumerate(self._cells) if cell)
        pairs = [(values[-1], values[:-1][above]) for values in columns if not np.isnan(values[-1])]
        pairs = [(own, others[~np.isnan(others)]) for own, others in pairs]
        return [(own, others) for own, others in pairs if len(others) > 1]

    def _column(self, at: int) -> Floats:
        if at not in self._numbers:
            text = NumberText(pc.utf8_trim_whitespace(as_text(self._rows[at]).combine_chunks()))
            self._numbers[at] = text.read(min(text.marks, default="."))
        return self._numbers[at]


def _close(shown: float, exact: float) -> bool:
    """Equal but for the rounding of what is shown."""
    places = len(f"{shown:.6f}".rstrip("0").partition(".")[2])
    return bool(abs(shown - exact) <= 0.5001 * 10.0**-places + 1e-9 * abs(exact))


def _is_flag(values: Floats) -> bool:
    return len(np.unique(values)) == 2 and np.ptp(values) == 1 and not (values % 1).any()
