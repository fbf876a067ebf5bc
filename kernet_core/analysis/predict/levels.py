"""Values of a category that training never saw: counting them, and mapping them to its levels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import TypeAlias

import numpy as np
import pandas as pd

from kernet_core.arrays import Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import CategoryFeature
from kernet_core.data.levels import level_key, level_label
from kernet_core.errors import FeatureError, SettingError
from kernet_core.phrases import counted, quoted_list

TOO_MANY = 0.2
_MOST_LISTED = 50
LevelCounts: TypeAlias = Counter[tuple[str, str | None]]
"""Rows by column and unseen value. None stands for the values past the commonest few."""


@dataclass(frozen=True)
class UnseenLevels:
    """One column's unseen values with their rows, commonest first. Each is taken as average."""

    feature: CategoryFeature
    rows: dict[str, int]
    n_unseen: int
    n_rows: int

    @property
    def stops(self) -> bool:
        """Training's rare levels have no names, so their share of the rows is to be expected."""
        commonest = max(self.rows.values(), default=0) / self.n_rows
        return max(commonest, self.excess) > TOO_MANY

    @property
    def excess(self) -> float:
        return self.n_unseen / self.n_rows - self.feature.shares[-2]

    @property
    def is_notable(self) -> bool:
        """More rows than training's own rare levels would account for."""
        rare = self.feature.shares[-2]
        return self.excess > rare / 2 + 2 * np.sqrt(rare / self.n_rows)

    def without(self, values: Collection[str]) -> "UnseenLevels":
        rows = {value: count for value, count in self.rows.items() if value not in values}
        gone = sum(self.rows.values()) - sum(rows.values())
        return replace(self, rows=rows, n_unseen=self.n_unseen - gone)

    @property
    def sentence(self) -> str:
        listed = [f"'{value}' in {counted(rows, 'row')}" for value, rows in self.rows.items()][:3]
        rest = self.n_unseen - sum(list(self.rows.values())[:3])
        listed += [f"other values in {counted(rest, 'row')}"] * (rest > 0)
        return (
            f"'{self.feature.name}' has values that training "
            f"{'never or seldom' if self.feature.shares[-2] else 'never'} saw: "
            f"{', '.join(listed)}, out of {self.n_rows:,}."
        )

    def likely(self, value: str) -> str | None:
        levels = {level_key(level): level for level in self.feature.levels}
        return next((levels[k] for k in get_close_matches(level_key(value), levels, 1, 0.4)), None)


def count_unseen(
    encoding: Encoding, frame: pd.DataFrame, profile: Ints | None = None
) -> LevelCounts:
    """The frame's `profile` of bins, if it is at hand, spares the columns that have none."""
    counts: LevelCounts = Counter()
    starts = dict(zip(encoding.columns, (bins.start for bins in encoding.bin_slices), strict=True))
    for feature in _categories(encoding):
        if profile is not None and not profile[starts[feature.name] + len(feature.levels)]:
            continue
        rows = frame[feature.name].value_counts()
        rows = rows[feature.unfamiliar(feature.read(rows.index.to_series())) & (rows > 0)]
        for value, count in rows[:_MOST_LISTED].items():
            counts[feature.name, level_label(value)] += count
        counts[feature.name, None] += int(rows[_MOST_LISTED:].sum())
    return +counts


def unseen_levels(encoding: Encoding, counts: LevelCounts, n_rows: int) -> list[UnseenLevels]:
    """The columns that have unseen values, those with the most first."""
    found, ranked = [], counts.most_common()
    for feature in _categories(encoding):
        if own := {value: rows for (name, value), rows in ranked if name == feature.name}:
            named = {value: rows for value, rows in own.items() if value is not None}
            found.append(UnseenLevels(feature, named, sum(own.values()), n_rows))
    return sorted(found, key=lambda unseen: -unseen.excess)


def check_levels(columns: Sequence[UnseenLevels], accepted: Collection[str]) -> None:
    for unseen in columns:
        name = unseen.feature.name
        if unseen.stops and name not in accepted:
            value = next(iter(unseen.rows))
            raise FeatureError(
                f"{unseen.sentence} Its levels were {quoted_list(list(unseen.feature.levels))}. "
                f'Say which is meant, as in --map "{name}:{value}={unseen.likely(value) or "LEVEL"}'
                f'", or add --accept "{name}" to forecast these rows as if it were average.'
            )


def parse_maps(encoding: Encoding, texts: Sequence[str]) -> dict[str, dict[str, str]]:
    """By column, the level for each value's key. Names and levels may hold : and = themselves."""
    maps: dict[str, dict[str, str]] = {}
    for text in texts:
        features = [f for f in _categories(encoding) if text.startswith(f"{f.name}:")]
        if not features:
            raise SettingError(
                f"--map takes COLUMN:VALUE=LEVEL, and not '{text}'. The model's categories are "
                f"{quoted_list([f.name for f in _categories(encoding)]) or 'none'}."
            )
        feature = max(features, key=lambda f: len(f.name))
        pair = text[len(feature.name) + 1 :]
        levels = {level_key(level): level for level in feature.levels}
        splits = [(pair[:at], pair[at + 1 :]) for at, sign in enumerate(pair) if sign == "="]
        found = [(value, levels[key]) for value, new in splits if (key := level_key(new)) in levels]
        if not found:
            raise SettingError(
                f"--map '{text}' must end in = and a level of '{feature.name}': "
                f"{quoted_list(list(feature.levels), 20)}."
            )
        maps.setdefault(feature.name, {})[level_key(found[0][0])] = found[0][1]
    return maps


def mapped(frame: pd.DataFrame, maps: dict[str, dict[str, str]]) -> pd.DataFrame:
    changed = frame.copy(deep=False)
    for name, levels in maps.items():
        codes, values = pd.factorize(frame[name])
        labels = [levels.get(level_key(value), level_label(value)) for value in values]
        changed[name] = pd.Categorical(np.array([*labels, None], dtype=object)).take(codes)
    return changed


def _categories(encoding: Encoding) -> list[CategoryFeature]:
    return [feature for feature in encoding.features if isinstance(feature, CategoryFeature)]
