"""What the members of each set are like: the heatmap, Table 1 and what sets two sets apart."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Population
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import NumberFeature

EVERYONE = "Everyone"
MEAN = "mean (SD)"


@dataclass(frozen=True, eq=False)
class Profiles:
    """Rows per feature bin, shaped (sets + 1, bins): the last row is the whole population."""

    encoding: Encoding
    names: tuple[str, ...]
    counts: Ints
    moments: dict[str, Floats]

    @classmethod
    def of(cls, population: Population, sets: ClusterSets) -> "Profiles":
        def pooled(table: Floats) -> Floats:
            return np.vstack([sets.pool(table), table.sum(axis=0)])

        moments = {name: pooled(table) for name, table in population.moments.items()}
        return cls(population.model.encoding_, sets.names, pooled(population.profiles), moments)

    def of_sets_only(self) -> "Profiles":
        """The same, with the last row covering the sets on show and nobody else."""

        def totalled(table: Floats) -> Floats:
            return np.vstack([table[:-1], table[:-1].sum(axis=0)])

        moments = {name: totalled(table) for name, table in self.moments.items()}
        return replace(self, counts=totalled(self.counts), moments=moments)

    @cached_property
    def sizes(self) -> Ints:
        return self.counts[:, self.encoding.bin_slices[0]].sum(axis=1)

    @cached_property
    def shares(self) -> Floats:
        return self.counts / np.where(self.sizes > 0, self.sizes, np.nan)[:, None]

    def heatmap(self, max_rows: int) -> pd.DataFrame:
        """One line per bin and set. Features come whole, those that vary most first."""
        shown = self.shares[:-1][self.sizes[:-1] > 0]
        spread = np.ptp(shown, axis=0) if len(shown) else np.zeros(self.counts.shape[1])
        bins = self._bins.assign(spread=spread[self._bins.index])
        widest = bins.groupby("feature")["spread"].transform("max")
        bins = bins.loc[widest.sort_values(ascending=False, kind="stable").index]
        kept = bins["feature"].iloc[:max_rows]
        bins = bins[bins["feature"].isin(set(kept))]
        n_sets, positions = len(self.sizes), bins.index.to_numpy()
        return pd.DataFrame(
            {
                "feature": bins["feature"].to_numpy().repeat(n_sets),
                "level": bins["level"].to_numpy().repeat(n_sets),
                "set": np.tile(np.arange(n_sets), len(bins)),
                "people": self.counts[:, positions].T.ravel(),
                "share": self.shares[:, positions].T.ravel(),
            }
        )

    def table_one(self) -> pd.DataFrame:
        """Mean (SD) or n (%) by set, and the largest standardised difference between two sets."""
        labels, values, variances, counts = self._measures
        cells = [
            _mean_cells(value, variance) if level == MEAN else _count_cells(value, count)
            for level, value, variance, count in zip(
                labels["level"], values.T, variances.T, counts.T, strict=True
            )
        ]
        names = (*self.names, EVERYONE)
        headings = [f"{name} (n = {size:,})" for name, size in zip(names, self.sizes, strict=True)]
        sets = np.arange(len(self.names))
        gaps = np.abs(self._differences(sets[:, None], sets)).reshape(len(sets) ** 2, -1)
        table = pd.concat([labels, pd.DataFrame(cells, columns=headings)], axis=1)
        return table.assign(**{"standardised difference": np.fmax.reduce(gaps, axis=0)})

    def contrast(self, first: int, second: int) -> pd.DataFrame:
        """Each feature's sharpest difference between two sets, largest first."""
        labels, values, _, _ = self._measures
        table = labels.assign(
            first=values[first], second=values[second], difference=self._differences(first, second)
        ).dropna()
        ranked = table.sort_values("difference", key=abs, ascending=False, kind="stable")
        return ranked.drop_duplicates("feature").reset_index(drop=True)

    @cached_property
    def _bins(self) -> pd.DataFrame:
        """The bins that anyone is in, indexed by their place in `counts`."""
        pairs = [(f.name, level) for f in self.encoding.features for level in f.bin_labels]
        return pd.DataFrame(pairs, columns=["feature", "level"])[self.counts[-1] > 0]

    @cached_property
    def _measures(self) -> tuple[pd.DataFrame, Floats, Floats, Floats]:
        """Table 1's lines: their labels, then each set's value, variance and count."""
        lines = []
        for feature, where in zip(self.encoding.features, self.encoding.bin_slices, strict=True):
            places = range(where.start, where.stop)
            if isinstance(feature, NumberFeature) and feature.name in self.moments:
                lines.append((feature.name, MEAN, *_mean(feature, self.moments[feature.name])))
                places = places[-1:]
            labels = feature.bin_labels
            for place in places:
                if self.counts[-1, place]:
                    share, level = self.shares[:, place], labels[place - where.start]
                    variance = share * (1 - share)
                    lines.append((feature.name, level, share, variance, self.counts[:, place]))
        features, levels, values, variances, counts = zip(*lines, strict=True)
        labels_table = pd.DataFrame({"feature": features, "level": levels})
        return labels_table, np.array(values).T, np.array(variances).T, np.array(counts).T

    def _differences(self, first: int | Ints, second: int | Ints) -> Floats:
        """Differences over the pooled standard deviation; infinite when the sets do not overlap."""
        _, values, variances, _ = self._measures
        gap = values[first] - values[second]
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = gap / np.sqrt((variances[first] + variances[second]) / 2)
        return np.where(gap == 0, 0.0, scaled)


def _mean(feature: NumberFeature, moments: Floats) -> tuple[Floats, Floats, Floats]:
    count, total, squares = moments.T
    mean = total / np.where(count > 0, count, np.nan)
    variance = np.maximum(squares - total * mean, 0) / np.where(count > 1, count - 1, np.nan)
    return feature.mean + feature.scale * mean, feature.scale**2 * variance, count


def _count_cells(shares: Floats, counts: Floats) -> list[str]:
    pairs = zip(shares, counts, strict=True)
    return ["–" if np.isnan(share) else f"{count:,.0f} ({share:.1%})" for share, count in pairs]


def _mean_cells(means: Floats, variances: Floats) -> list[str]:
    """Three digits of everyone's standard deviation set the rounding of the whole line."""
    spreads = np.sqrt(variances)
    digits = int(np.clip(2 - np.floor(np.log10(spreads[-1])), 0, 8)) if spreads[-1] > 0 else 2
    cells = [f"{m:,.{digits}f} ({sd:,.{digits}f})" for m, sd in zip(means, spreads, strict=True)]
    return [cell.replace("nan (nan)", "–").replace("nan", "–") for cell in cells]
