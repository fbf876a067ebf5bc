"""How one input column becomes model inputs and heatmap bins. Every decision is made at fit."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.levels import level_key, level_label, number_key
from kernet_core.errors import FeatureError

BLANK = "(blank)"
OTHER = "(other)"
MIN_LEVEL_ROWS = 5
MAX_LEVELS = 60
# A number with this few values (a stage, a flag) gets one bin for each rather than quintiles.
MAX_LISTED_VALUES = 6
# Keeps a wild value in a new row from overflowing a network.
MAX_STANDARD_SCORE = 1e3


@dataclass(frozen=True)
class NumberFeature:
    """Standardised, with blanks set to the median and marked if training had any.

    Bin i holds the values above `edges[i - 1]` up to `edges[i]`; the last bin holds blanks.
    """

    name: str
    mean: float
    scale: float
    median: float
    low: float
    high: float
    has_blanks: bool
    edges: tuple[float, ...]
    listed: bool
    kind: Literal["number"] = "number"

    @classmethod
    def fit(cls, name: str, values: Floats) -> "NumberFeature | None":
        known = np.sort(values[~np.isnan(values)])
        distinct = np.concatenate([known[:1], known[1:][known[1:] != known[:-1]]])
        has_blanks, middle = len(known) < len(values), len(known) // 2
        if len(distinct) + has_blanks < 2:
            return None
        listed = len(distinct) <= MAX_LISTED_VALUES
        edges = distinct[:-1] if listed else quantile_edges(known, 5)
        mean = float(known.sum()) / len(known)
        return cls(
            name,
            mean=mean,
            scale=math.sqrt(np.square(known - mean).sum() / len(known))
            if len(distinct) > 1
            else 1.0,
            median=float(known[middle] + known[~middle]) / 2,
            low=float(distinct[0]),
            high=float(distinct[-1]),
            has_blanks=has_blanks,
            edges=tuple(edges.tolist()),
            listed=listed,
        )

    @property
    def input_names(self) -> list[str]:
        return [self.name, f"{self.name} = {BLANK}"] if self.has_blanks else [self.name]

    @property
    def bin_labels(self) -> list[str]:
        if self.listed:
            return [*map(number_label, (*self.edges, self.high)), BLANK]
        cuts = [number_label(edge) for edge in self.edges]
        middle = [f"> {low} to {high}" for low, high in pairwise(cuts)]
        return [f"≤ {cuts[0]}", *middle, f"> {cuts[-1]}", BLANK]

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 2

    @property
    def typical(self) -> float:
        return self.median

    def read(self, column: pd.Series) -> Floats:
        return _as_numbers(self.name, column)

    def encode(self, values: Floats) -> Floats:
        blank = np.isnan(values)
        score = (np.where(blank, self.median, values) - self.mean) / self.scale
        score = np.maximum(np.minimum(score, MAX_STANDARD_SCORE), -MAX_STANDARD_SCORE)
        return np.column_stack([score, blank]) if self.has_blanks else score[:, None]

    def bin(self, values: Floats) -> Ints:
        bins = (values > np.array(self.edges)[:, None]).sum(axis=0, dtype=np.int8)
        bins[np.isnan(values)] = len(self.edges) + 1
        return bins

    def unfamiliar(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class CategoryFeature:
    """One-hot, commonest level first. Rare levels are pooled, and their names are not kept.

    `shares` holds the training share of each level, then of the pool, then of blanks. A pooled
    or blank value that training never met is encoded as those shares: the average record.
    """

    name: str
    levels: tuple[str, ...]
    shares: tuple[float, ...]
    kind: Literal["category"] = "category"

    @classmethod
    def fit(cls, name: str, column: pd.Series) -> "CategoryFeature | None":
        rows: Counter[str] = Counter()
        labels: dict[str, str] = {}
        for value, count in column.value_counts().items():
            if key := level_key(value):
                rows[key] += count
                labels.setdefault(key, level_label(value))
        ranked = sorted(rows, key=lambda key: (-rows[key], key))[:MAX_LEVELS]
        kept = [key for key in ranked if rows[key] >= MIN_LEVEL_ROWS]
        counts = [rows[key] for key in kept]
        counts += [rows.total() - sum(counts), len(column) - rows.total()]
        if np.count_nonzero(counts) < 2:
            return None
        shares = tuple(count / len(column) for count in counts)
        return cls(name, tuple(labels[key] for key in kept), shares)

    @property
    def input_names(self) -> list[str]:
        return [f"{self.name} = {self.bin_labels[code]}" for code in self._encoded_codes]

    @property
    def bin_labels(self) -> list[str]:
        return [*self.levels, OTHER, BLANK]

    @property
    def n_bins(self) -> int:
        return len(self.levels) + 2

    @property
    def typical(self) -> str | None:
        return self.levels[0] if self.levels else None

    def read(self, column: pd.Series) -> Ints:
        """Each row's position in `bin_labels`. A spreadsheet may have turned 01 into 1."""
        pooled, blank = len(self.levels), len(self.levels) + 1
        known = {"": blank, "-": blank} | {level_key(v): code for code, v in enumerate(self.levels)}
        numbers = list(map(number_key, self.levels))
        spelled: dict[object, int] = {
            n: at for at, n in enumerate(numbers) if n is not None and numbers.count(n) == 1
        }
        positions, values = pd.factorize(column)
        codes = [
            known[key] if key in known else spelled.get(number_key(key), pooled)
            for key in map(level_key, values)
        ]
        return np.array([*codes, blank], dtype=np.int8)[positions]

    def encode(self, values: Ints) -> Floats:
        shares = np.array(self.shares)
        table = np.where(shares[:, None] > 0, np.eye(len(shares)), shares)
        return table[:, self._encoded_codes].take(values, axis=0)

    def bin(self, values: Ints) -> Ints:
        return values

    def unfamiliar(self, values: Ints) -> Bools:
        return values == len(self.levels)

    @property
    def _encoded_codes(self) -> Ints:
        seen = np.flatnonzero(self.shares)
        # With two values, the second column would only mirror the first.
        return seen[1:] if len(seen) == 2 else seen


Feature = NumberFeature | CategoryFeature


def fit_feature(name: str, column: pd.Series) -> Feature | None:
    """The feature that a column makes, or None when it does not vary."""
    column = column.infer_objects()
    is_number = column.dtype.kind in "iufMm"
    return (
        NumberFeature.fit(name, _as_numbers(name, column))
        if is_number
        else CategoryFeature.fit(name, column)
    )


def plain_numbers(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Floats]:
    """The values of those of the columns that hold NumPy numbers, with NaN for blanks.

    They are read together, since fetching a column costs more than reading a short one.
    """
    wanted = set(names)
    places = [
        place
        for place, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True))
        if name in wanted and isinstance(dtype, np.dtype) and dtype.kind in "iuf"
    ]
    values = np.array(frame.take(places, axis=1).to_numpy(dtype=float).T, order="C")
    values[np.isinf(values)] = np.nan
    return dict(zip(frame.columns[places], values, strict=True))


def number_label(value: float) -> str:
    return np.format_float_positional(value, precision=10, fractional=False, trim="-")


def _as_numbers(name: str, column: pd.Series) -> Floats:
    if column.dtype.kind == "M":
        column = column.dt.year + (column.dt.dayofyear - 1) / 366
    elif column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    elif column.dtype.kind not in "iufb":
        text = column.astype("string").str.strip().replace("", None)
        column = pd.to_numeric(text, errors="coerce")
        if len(words := text[column.isna() & text.notna()]):
            raise FeatureError(
                f"The column '{name}' held numbers in training, but here it holds "
                f"'{words.iloc[0]}'. Correct such cells or leave them blank."
            )
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def quantile_edges(values: Floats, n_bins: int) -> Floats:
    """Cuts into equal bins, rounded to the fewest digits that leave the bins much as they are."""
    ordered = np.sort(values)
    places = np.arange(1, n_bins) * (len(ordered) - 1) // n_bins
    cuts = sorted({*ordered[places].tolist()} - {ordered[-1]}) or [
        ordered[ordered < ordered[-1]][-1]
    ]
    below = ordered.searchsorted(cuts, side="right")
    for digits in range(2, 11):
        rounded = [float(f"{cut:.{digits}g}") for cut in cuts]
        moved = np.abs(ordered.searchsorted(rounded, side="right") - below)
        if len(set(rounded)) == len(cuts) and moved.max() <= 0.01 * len(values):
            return np.array(rounded)
    return np.array(cuts)
