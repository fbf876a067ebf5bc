"""What the members of each set are like: the heatmap, Table 1 and what sets two sets apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.arrays import Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import NumberFeature
from kernet_core.survival.risk_table import ratio

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

EVERYONE, THOSE_SHOWN = "Everyone", "The groups shown"
MEAN, MEDIAN = "mean (SD)", "median (quartiles)"


@dataclass(frozen=True, eq=False)
class Profiles:
    """Rows per feature bin, shaped (sets + 1, bins). The last row is that of `whole`.

    `numbers` are the sets' places among those that were asked for. With real rows, `members`
    lists each column's rows of `frame`.
    """

    encoding: Encoding
    names: tuple[str, ...]
    numbers: tuple[int, ...]
    whole: str
    counts: Ints
    frame: pd.DataFrame | None = None
    members: tuple[Ints, ...] = ()

    @classmethod
    def of(
        cls,
        population: Population,
        sets: ClusterSets,
        most: int | None = None,
        only: Sequence[int] = (),
    ) -> "Profiles":
        """Of the `most` features that differ most. With `only`, other sets' rows count nowhere."""
        model, every = population.model, population.model.encoding_
        chosen = telling_features(model, sets, most or len(every.features))
        encoding = replace(every, features=tuple(every.features[number] for number in chosen))
        numbers = list(only or range(len(sets)))
        names, whole = tuple(sets.names[n] for n in numbers), THOSE_SHOWN if only else EVERYONE
        if not isinstance(population, Placed):
            counts = model.counts_.profiles[:, np.r_[tuple(every.bin_slices[n] for n in chosen)]]
            by_set = sets.pool(counts)[numbers]
            counts = np.vstack([by_set, (by_set if only else counts).sum(axis=0)])
            return cls(encoding, names, tuple(numbers), whole, counts)
        labels, frame = population.labels(sets), population.frame
        counts = encoding.tally_bins(encoding.bins(frame), labels + 1, len(sets) + 1)
        by_set, members = counts[1:][numbers], [np.flatnonzero(labels == n) for n in numbers]
        members.append(np.concatenate(members) if only else np.arange(len(labels)))
        counts = np.vstack([by_set, (by_set if only else counts).sum(axis=0)])
        return cls(encoding, names, tuple(numbers), whole, counts, frame, tuple(members))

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
        """Mean (SD), median (quartiles) or n (%) by set, and the widest gap between two sets."""
        labels, values, variances, counts = self._measures
        sets = np.arange(len(self.names))
        gaps = np.abs(self._differences(sets[:, None], sets))
        gaps[sets, sets] = np.nan
        widest = np.fmax.reduce(gaps.reshape(len(sets) ** 2, -1), axis=0)
        lines = []
        for (name, level), value, variance, count, gap in zip(
            labels.to_numpy(), values.T, variances.T, counts.T, widest, strict=True
        ):
            if level == MEAN:
                means, medians = _number_cells(self._numbers[name], np.sqrt(variance))
                lines += [(name, MEAN, *means, gap), (name, MEDIAN, *medians, np.nan)]
            else:
                lines.append((name, level, *_count_cells(value, count), gap))
        names = (*self.names, self.whole)
        headings = [f"{name} (n = {size:,})" for name, size in zip(names, self.sizes, strict=True)]
        return pd.DataFrame(
            lines, columns=["feature", "level", *headings, "standardised difference"]
        )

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
    def _numbers(self) -> dict[str, Floats]:
        """For each measured feature, every column's count, mean, variance and three quartiles."""
        found = {}
        for feature in self.encoding.features:
            if self.frame is not None and isinstance(feature, NumberFeature) and not feature.listed:
                values = feature.read(self.frame[feature.name])
                found[feature.name] = np.array([_summary(values[rows]) for rows in self.members])
        return found

    @cached_property
    def _measures(self) -> tuple[pd.DataFrame, Floats, Floats, Floats]:
        """Table 1's lines: their labels, then each set's value, variance and count."""
        lines = []
        for feature, where in zip(self.encoding.features, self.encoding.bin_slices, strict=True):
            places = range(where.start, where.stop)
            if feature.name in self._numbers:
                count, mean, variance = self._numbers[feature.name].T[:3]
                lines.append((feature.name, MEAN, mean, variance, count))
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


def telling_features(model: "SurvivalKernet", sets: ClusterSets, most: int) -> Ints:
    """The features that differ most between the sets by the model's own counts, in their order."""
    encoding, counts = model.encoding_, model.counts_
    if len(encoding.features) <= most:
        return np.arange(len(encoding.features))
    everyone, inside = counts.profiles.sum(axis=0), sets.pool(counts.profiles)
    seen = np.vstack([inside, everyone - inside.sum(axis=0)])
    expected = np.outer(seen[:, encoding.bin_slices[0]].sum(axis=1), everyone) / counts.sizes.sum()
    # Chi-squared less what chance gives, so that many levels earn a feature nothing.
    excess = ratio(np.square(seen - expected) - expected, expected).sum(axis=0)
    scores = np.add.reduceat(excess, [where.start for where in encoding.bin_slices])
    return np.sort(np.argsort(-scores, kind="stable")[:most])


def _summary(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    if not len(known):
        return np.r_[0, np.full(5, np.nan)]
    variance = known.var(ddof=1) if len(known) > 1 else np.nan
    return np.r_[len(known), known.mean(), variance, np.quantile(known, [0.25, 0.5, 0.75])]


def _count_cells(shares: Floats, counts: Floats) -> list[str]:
    pairs = zip(shares, counts, strict=True)
    return ["–" if np.isnan(share) else f"{count:,.0f} ({share:.1%})" for share, count in pairs]


def _number_cells(summaries: Floats, spreads: Floats) -> tuple[list[str], list[str]]:
    """Three digits of the whole's standard deviation set the rounding of both lines."""
    digits = int(np.clip(2 - np.floor(np.log10(spreads[-1])), 0, 8)) if spreads[-1] > 0 else 2

    def text(value: float) -> str:
        return "–" if np.isnan(value) else f"{value:,.{digits}f}"

    means, medians = [], []
    for (count, mean, _, low, median, high), spread in zip(summaries, spreads, strict=True):
        means.append(f"{text(mean)} ({text(spread)})" if count else "–")
        medians.append(f"{text(median)} ({text(low)} to {text(high)})" if count else "–")
    return means, medians
