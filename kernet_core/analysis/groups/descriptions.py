"""A short rule for each group in the data's own words, and how well it fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import Feature, NumberFeature, number_label, quantile_edges
from kernet_core.survival.splits import sample_rows

MAX_TERMS = 3
# A further term must raise the F1 score by this much to be worth reading.
_MIN_GAIN = 0.015
_SEARCH_ROWS = 4000
_CUTS = 20


@dataclass(frozen=True)
class Description:
    """`coverage` is the share of the group that meets the rule; `precision`, the reverse."""

    rule: str
    coverage: float
    precision: float


@dataclass(frozen=True, eq=False)
class Describer:
    """Searches conjunctions of conditions, each of which is a set of one feature's bins."""

    encoding: Encoding
    texts: list[str]
    features: Ints
    accepts: list[Bools]
    bins: Ints | None = None
    clusters: Ints | None = None

    @classmethod
    def of(cls, training: Population) -> "Describer":
        encoding, bins, clusters = training.model.encoding_, None, None
        if isinstance(training, Placed):
            rows = sample_rows(len(training.y), _SEARCH_ROWS, np.random.default_rng(0))
            frame, clusters = training.frame.iloc[rows], training.clusters[rows]
            encoding = replace(
                encoding, features=tuple(map(_finer, encoding.features, encoding.read(frame)))
            )
            bins = encoding.bins(frame)
        found = [
            (text, number, accepts)
            for number, feature in enumerate(encoding.features)
            for text, accepts in _conditions(feature)
        ]
        texts, features, accepts = zip(*found, strict=True)
        return cls(encoding, list(texts), np.array(features), list(accepts), bins, clusters)

    def describe(self, sets: ClusterSets, shown: Population) -> list[Description]:
        """Rules are found on training rows, and their fit is measured on the rows shown."""
        if len(sets) == 1:
            return [Description("everyone", 1.0, 1.0)]
        if isinstance(shown, Placed):
            rules = [self._search(sets, number) for number in range(len(sets))]
            return self._measure(rules, sets, shown)
        # Counts hold one feature at a time, so without rows only a single term can be measured.
        everyone = self._meeting(shown.profiles.sum(axis=0))
        descriptions = []
        for profile in sets.pool(shown.profiles):
            hits, size = self._meeting(profile), profile[self.encoding.bin_slices[0]].sum()
            best = int(np.argmax(hits / np.maximum(everyone + size, 1)))
            descriptions.append(_description(self._rule([best]), hits[best], size, everyone[best]))
        return descriptions

    def _search(self, sets: ClusterSets, number: int) -> list[int]:
        assert self.bins is not None and self.clusters is not None
        bins, inside = self.bins, (sets.of_cluster[self.clusters] == number).astype(np.intp)
        size, terms, score = inside.sum(), list[int](), 0.0
        while len(terms) < MAX_TERMS:
            others, hits = map(self._meeting, self.encoding.tally_bins(bins, inside, 2))
            f1 = 2 * hits / np.maximum(hits + others + size, 1)
            f1[hits + others == len(inside)] = 0
            best = int(f1.argmax())
            if f1[best] < score + _MIN_GAIN:
                break
            terms, score = [*(t for t in terms if not self._implies(best, t)), best], f1[best]
            kept = self.accepts[best][bins[self.features[best]]]
            bins, inside = bins[:, kept], inside[kept]
        return terms

    def _implies(self, term: int, other: int) -> bool:
        same = self.features[term] == self.features[other]
        return bool(same and self.accepts[other][self.accepts[term]].all())

    def _rule(self, terms: list[int]) -> str:
        """A feature is named once: "age over 40 and up to 60"."""
        parts: dict[str, list[str]] = {}
        for term in terms:
            name = self.encoding.features[self.features[term]].name
            parts.setdefault(name, []).append(self.texts[term])
        rule = ", ".join(f"{name} {' and '.join(sorted(texts))}" for name, texts in parts.items())
        return rule or "no short rule fits"

    def _measure(
        self, rules: list[list[int]], sets: ClusterSets, shown: Placed
    ) -> list[Description]:
        used = {int(self.features[term]) for terms in rules for term in terms}
        features = {number: self.encoding.features[number] for number in used}
        bins = {number: f.bin(f.read(shown.frame[f.name])) for number, f in features.items()}
        labels, descriptions = sets.of_cluster[shown.clusters], []
        for number, terms in enumerate(rules):
            meets, inside = np.ones(len(labels), dtype=bool), labels == number
            for term in terms:
                meets &= self.accepts[term].take(bins[self.features[term]])
            descriptions.append(
                _description(self._rule(terms), (meets & inside).sum(), inside.sum(), meets.sum())
            )
        return descriptions

    def _meeting(self, profile: Ints) -> Floats:
        """How many rows of a profile meet each condition."""
        slices = self.encoding.bin_slices
        pairs = zip(self.features, self.accepts, strict=True)
        return np.array([profile[slices[feature]] @ accepts for feature, accepts in pairs])


def _description(rule: str, hits: float, members: float, matches: float) -> Description:
    return Description(rule, hits / (members or np.nan), hits / (matches or np.nan))


def _finer(feature: Feature, values: Floats) -> Feature:
    """Quintiles would miss a boundary at, say, the median."""
    if not isinstance(feature, NumberFeature) or feature.listed:
        return feature
    known = values[~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return feature
    return replace(feature, edges=tuple(quantile_edges(known, _CUTS).tolist()))


def _conditions(feature: Feature) -> Iterator[tuple[str, Bools]]:
    """Each condition's words, to follow the feature's name, and the bins that meet it."""
    labels = feature.bin_labels
    code, blank = np.arange(len(labels)), len(labels) - 1
    if isinstance(feature, NumberFeature):
        if feature.listed:
            yield from ((f"= {labels[i]}", code == i) for i in range(blank))
        for i, edge in enumerate(feature.edges):
            yield f"{'=' if edge == feature.low else 'up to'} {number_label(edge)}", code <= i
            yield f"over {number_label(edge)}", (code > i) & (code < blank)
    else:
        yield from ((f"= {level}", code == i) for i, level in enumerate(feature.levels))
        for i, level in enumerate(feature.levels):
            others = [labels[j] for j in np.flatnonzero(feature.shares[:blank]) if j != i]
            text = f"= {' or '.join(others)}" if len(others) <= 2 else f"other than {level}"
            yield text, (code != i) & (code < blank)
    yield "blank", code == blank
