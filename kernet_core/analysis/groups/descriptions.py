"""Who is in each set, in the data's own words, and how well those words fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.conditions import bin_values, meets, merged, opposite, questions
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.populations import Placed, Population
from kernet_core.analysis.groups.profiles import telling_features
from kernet_core.analysis.groups.rules import RuleTree, all_of, feature_named, meeting
from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.storage.context import context_of
from kernet_core.storage.summary import Condition, Description, Summary
from kernet_core.survival.splits import sample_rows

__all__ = ["Describer", "Description", "Sample", "saved_summary"]

MAX_TERMS = 3
_SEARCH_ROWS = 4000
SEARCH_FEATURES = 30
# A further term must raise the F1 score by this much to be worth reading.
_MIN_GAIN = 0.015
# A group's second leaf is described too if it holds this share of the group.
_SECOND_LEAF = 0.2

Paths = list[list[Condition]]
"""A rule that is met by meeting every condition of any one path."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a table, and their answers to the questions that a rule can ask."""

    encoding: Encoding
    frame: pd.DataFrame
    rows: Ints
    _answers: dict[str, tuple[list[Condition], Bools]] = field(default_factory=dict, repr=False)

    def answers(self, features: Sequence[int] | Ints) -> tuple[list[Condition], Bools]:
        """The questions on these features, and the answers, shaped (questions, rows)."""
        chosen = [self.encoding.features[number] for number in features]
        for feature in chosen:
            if feature.name not in self._answers:
                values = feature.read(self.frame[feature.name].iloc[self.rows])
                asked = questions(feature, values)
                met = np.array([meets(feature, question, values) for question in asked])
                self._answers[feature.name] = asked, met
        found = [self._answers[feature.name] for feature in chosen]
        return [q for asked, _ in found for q in asked], np.vstack([met for _, met in found])


@dataclass(frozen=True, eq=False)
class Describer:
    """Finds rules on the training rows, or takes those that were saved with the model."""

    training: Population
    _trees: dict[Hashable, RuleTree] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, training: Population) -> "Describer":
        return cls(training)

    def tree(self, sets: ClusterSets) -> RuleTree | None:
        """The groups' rule tree. None if it would need rows that a saved model lacks."""
        if summary := saved_summary(self.training, sets):
            return RuleTree(self._encoding, summary.rule)
        if not isinstance(self.training, Placed) or not sets.are_groups:
            return None
        if (key := sets.key) not in self._trees:
            asked, answers = self._sample.answers(self._features(sets))
            labels = self.training.labels(sets)[self._sample.rows]
            self._trees[key] = RuleTree.grow(self._encoding, asked, answers, labels)
        return self._trees[key]

    def describe(self, sets: ClusterSets, shown: Population) -> list[Description]:
        """Each set's rule, with its fit measured on the rows shown.

        Groups are described by leaves of their tree, so nobody fits two descriptions.
        """
        if len(sets) == 1 and (sets.of_cluster == 0).all():
            return [Description("everyone", 1.0, 1.0)]
        if not isinstance(shown, Placed):
            summary = saved_summary(shown, sets)
            return list(summary.descriptions) if summary else self._from_counts(sets)[1]
        rules, labels = self._rules(sets), shown.labels(sets)
        met = meeting(self._encoding, [path for paths in rules for path in paths], shown.frame)
        descriptions = []
        for number, paths in enumerate(rules):
            fits, inside = np.any([next(met) for _ in paths], axis=0), labels == number
            counts = (fits & inside).sum(), inside.sum(), fits.sum()
            descriptions.append(self._description(paths, *counts))
        return descriptions

    @property
    def _encoding(self) -> Encoding:
        return self.training.model.encoding_

    @cached_property
    def _sample(self) -> Sample:
        assert isinstance(self.training, Placed)
        rows = sample_rows(len(self.training.y), _SEARCH_ROWS, np.random.default_rng(0))
        return Sample(self._encoding, self.training.frame, rows)

    def _features(self, sets: ClusterSets) -> Ints:
        return telling_features(self.training.model, sets, SEARCH_FEATURES)

    def _rules(self, sets: ClusterSets) -> list[Paths]:
        if tree := self.tree(sets):
            return [_main_leaves(tree, number) for number in range(len(sets))]
        if not isinstance(self.training, Placed):
            return self._from_counts(sets)[0]
        asked, answers = self._sample.answers(self._features(sets))
        labels = self.training.labels(sets)[self._sample.rows]
        return [self._search(asked, answers, labels == number) for number in range(len(sets))]

    def _search(self, asked: list[Condition], answers: Bools, inside: Bools) -> Paths:
        """The few conditions that together best pick out one cluster from all the rest."""
        size, terms, score = inside.sum(), list[Condition](), 0.0
        for _ in range(MAX_TERMS):
            hits, matches = (np.count_nonzero(a, axis=1) for a in (answers[:, inside], answers))
            f1 = _f1(hits, matches, inside.sum(), len(inside), size)
            no, best = map(int, np.unravel_index(f1.argmax(), f1.shape))
            if f1[no, best] < score + _MIN_GAIN:
                break
            terms, score = [*terms, self._answer(asked[best], no)], f1[no, best]
            kept = answers[best] != no
            answers, inside = answers[:, kept], inside[kept]
        return [merged(terms)] if terms else []

    def _from_counts(self, sets: ClusterSets) -> tuple[list[Paths], list[Description]]:
        """Counts hold one feature at a time, so without rows a rule has a single term."""
        encoding, counts = self._encoding, self.training.model.counts_
        profiles = np.vstack([sets.pool(counts.profiles), counts.profiles.sum(axis=0)])
        asked, columns = list[Condition](), []
        for number in self._features(sets):
            feature, where = encoding.features[number], encoding.bin_slices[number]
            for question in questions(feature):
                asked.append(question)
                columns.append(profiles[:, where] @ meets(feature, question, bin_values(feature)))
        *by_set, matches = np.transpose(columns)
        everyone, rules, descriptions = counts.sizes.sum(), [], []
        for hits, size in zip(by_set, sets.pool(counts.sizes), strict=True):
            f1 = _f1(hits, matches, size, everyone, size)
            no, best = map(int, np.unravel_index(f1.argmax(), f1.shape))
            rules.append([[self._answer(asked[best], no)]])
            found, met = abs(no * size - hits[best]), abs(no * everyone - matches[best])
            descriptions.append(self._description(rules[-1], found, size, met))
        return rules, descriptions

    def _answer(self, question: Condition, no: int) -> Condition:
        feature = feature_named(self._encoding, question.feature)
        return opposite(feature, question) if no else question

    def _description(self, paths: Paths, hits: float, members: float, met: float) -> Description:
        if not paths:
            return Description("no short rule fits", np.nan, np.nan)
        rule = "; or ".join(all_of(self._encoding, path) for path in paths)
        return Description(rule, float(hits / (members or np.nan)), float(hits / (met or np.nan)))


def saved_summary(population: Population, sets: ClusterSets) -> Summary | None:
    """What the population's model carries about these sets, if they are its saved groups."""
    grouping = context_of(population.model).grouping
    same = sets.are_groups and np.array_equal(sets.of_cluster, grouping.of_cluster)
    return grouping.summary if same else None


def _main_leaves(tree: RuleTree, group: int) -> Paths:
    own = [leaf for leaf in tree.leaves if leaf.group == group and leaf.conditions]
    own.sort(key=lambda leaf: -leaf.share)
    return [leaf.conditions for leaf in own[:2] if leaf is own[0] or leaf.share >= _SECOND_LEAF]


def _f1(hits: Floats, matches: Floats, members: int, rows: int, size: int) -> Floats:
    """The F1 score of answering each question yes, then no. One that all meet says nothing."""
    hits, matches = np.stack([hits, members - hits]), np.stack([matches, rows - matches])
    return np.where(matches < rows, 2 * hits / np.maximum(matches + size, 1), 0)
