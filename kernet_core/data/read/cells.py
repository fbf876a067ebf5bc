"""A stretch of one column's text, held as its distinct values so that each is read once."""

import unicodedata
from collections import Counter
from functools import cached_property
from string import ascii_letters

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernet_core.arrays import Bools, Ints
from kernet_core.data.read.date_text import DateText
from kernet_core.data.read.number_text import NumberText, as_mask, matches

BLANK_MARKERS = frozenset(
    {
        "", "NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "#N/A", "#NA", "<NA>", "NaN", "nan",
        "NAN", "NaT", "NULL", "null", "Null", "(null)", "#NULL!", "\\N", ".", "..", "?", "--",
        "---", "'--", "–", "—", "(blank)", "[Not Available]", "[Not Applicable]", "[Unknown]",
        "[Not Evaluated]", "#NV", "#N/D", "#N/B", "#Н/Д",
        *(f".{letter}" for letter in f"{ascii_letters}_"),  # SAS's and Stata's special blanks
    }
)  # fmt: skip
_MARKERS = pa.array(sorted(BLANK_MARKERS))
MAX_SPELLINGS = 10_000
_SHORT = 1_000
# An accent or a Korean syllable stored in pieces, as macOS does.
_SPLIT_LETTER = r"[\pM\x{1100}-\x{11ff}]"
_PADDING = " \t\r\n\0\u00a0\u202f\u3000\u200b\ufeff"


class Cells:
    """`values` is null where blank, and `counts` says how many cells hold each value.

    In a short column, or one that hardly ever repeats near the top, every cell is its own value.
    `declared_levels` says that the source stores the column as a category.
    """

    is_text = True
    declared_levels = False

    def __init__(
        self, column: pa.ChunkedArray, blanks: tuple[str, ...] = (), declared_levels: bool = False
    ) -> None:
        self.declared_levels = declared_levels
        # Arrow's plain strings hold 2 GB at most.
        text = (column.cast(pa.large_string()) if column.nbytes > 2e9 else column).combine_chunks()
        self._positions: Ints | None = None
        if len(text) > _SHORT and len(text[: 2 * MAX_SPELLINGS].unique()) <= 1.8 * MAX_SPELLINGS:
            encoded = text.dictionary_encode()
            text, self._positions = encoded.dictionary, encoded.indices.to_numpy()
            self.counts: Ints = np.bincount(self._positions, minlength=len(text))
        else:
            self.counts = np.broadcast_to(1, len(text))
        self.values = text
        if pc.is_in(text[:_SHORT], _MARKERS).true_count:
            self.values = pc.if_else(pc.is_in(text, _MARKERS), None, text)
        self.numbers = NumberText(self.values)
        plain = None if blanks else self.numbers.plain(".")
        # Plain numbers need no tidying.
        if plain is None or np.isnan(plain).sum() > self.values.null_count:
            self.values = _tidied(text, blanks)
            self.numbers = NumberText(self.values)
        self.filled: Bools = as_mask(self.values.is_valid())

    @cached_property
    def dates(self) -> DateText:
        return DateText.parse(self.values)

    def count(self, chosen: Bools) -> int:
        """How many cells hold one of the chosen values."""
        return int(self.counts.sum(where=chosen))

    def spread(self, per_value: np.ndarray | pa.Array) -> np.ndarray | pa.Array:
        """From one entry per value to one per cell."""
        return per_value if self._positions is None else per_value.take(self._positions)

    def matching(self, pattern: str, among: Bools) -> Bools:
        found = np.zeros(len(among), dtype=bool)
        if among.any():
            found[among] = matches(self.values.filter(among), pattern)
        return found


def tally(labels: pa.Array, counts: Ints, chosen: Bools) -> Counter[str]:
    """The cells per label, among the chosen values."""
    encoded = labels.filter(chosen).dictionary_encode()
    sums = np.bincount(encoded.indices.to_numpy(), counts[chosen]).astype(int)
    return Counter(dict(zip(encoded.dictionary.to_pylist(), sums.tolist(), strict=True)))


def _tidied(text: pa.Array, blanks: tuple[str, ...]) -> pa.Array:
    text = pc.utf8_trim(text, _PADDING)
    if pc.any(pc.starts_with(text, '="')).as_py():
        # Exports write ="007" to stop Excel dropping the zeros.
        text = pc.replace_substring_regex(text, r'^="([^"]*)"$', r"\1")
    if (
        not pc.all(pc.string_is_ascii(text)).as_py()
        and (accented := matches(text, _SPLIT_LETTER)).any()
    ):
        composed = [unicodedata.normalize("NFC", cell) for cell in text.filter(accented).tolist()]
        text = pc.replace_with_mask(text, accented, pa.array(composed, text.type))
    blank = as_mask(pc.is_in(text, _MARKERS))
    if blanks:
        # A marker such as -999 also stands for -999.0 and -999,00.
        spelled = pc.replace_substring_regex(pc.utf8_lower(text), r"^(-?\d+)[.,]0{1,2}$", r"\1")
        named = pa.array([marker.strip().lower() for marker in blanks])
        blank = blank | as_mask(pc.or_(pc.is_in(spelled, named), pc.is_in(text, named)))
    return pc.if_else(blank, None, text) if blank.any() else text
