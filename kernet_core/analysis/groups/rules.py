"""A small tree of questions that puts anyone in exactly one group, with no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.conditions import meets, merged, opposite, worded
from kernet_core.arrays import Bools, Floats, Ints
from kernet_core.data.features.encoding import Encoding
from kernet_core.data.features.kinds import Feature
from kernet_core.storage.summary import Condition, Rule
from kernet_core.survival.risk_table import ratio

_USUAL_LEAVES = 8
_LEAST_ROWS = 5
# A further question must put this share of the rows right to be worth reading.
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Leaf:
    """An end of the tree, and all that must hold to reach it."""

    group: int
    share: float
    conditions: list[Condition]


@dataclass(frozen=True, eq=False)
class RuleTree:
    """A blank answers no to a question about a number."""

    encoding: Encoding
    root: Rule

    @classmethod
    def grow(
        cls, encoding: Encoding, asked: Sequence[Condition], answers: Bools, labels: Ints
    ) -> "RuleTree":
        """The tree that best repeats the labels. `answers` is shaped (questions, rows)."""
        sizes = np.bincount(labels)
        members = (labels[:, None] == np.arange(len(sizes))).astype(np.float32)
        # Small groups count for more per row, or they would get no leaf.
        weights = ratio(np.ones(len(sizes)), np.sqrt(sizes))
        most = max(_USUAL_LEAVES, len(sizes) + len(sizes) // 3)
        depth = 4 if most == _USUAL_LEAVES else 5
        grown = _Branch.grow(answers, members, weights / (weights @ sizes), depth)
        cost = _LEAST_GAIN
        while len((tree := cls(encoding, grown.pruned(cost, asked, sizes)[0])).leaves) > most:
            cost *= 1.2
        return tree

    @cached_property
    def leaves(self) -> list[Leaf]:
        """In the order in which they are drawn: yes before no."""
        return list(self._leaves(self.root, []))

    def leaf_of(self, frame: pd.DataFrame) -> Ints:
        found = np.zeros(len(frame), dtype=int)
        paths = [leaf.conditions for leaf in self.leaves]
        for number, met in enumerate(meeting(self.encoding, paths, frame)):
            found[met] = number
        return found

    def assign(self, frame: pd.DataFrame) -> Ints:
        """Each row's group by the rules alone."""
        return np.array([leaf.group for leaf in self.leaves])[self.leaf_of(frame)]

    def words(self, conditions: Sequence[Condition]) -> str:
        return all_of(self.encoding, conditions)

    def _leaves(self, rule: Rule, path: list[Condition]) -> Iterator[Leaf]:
        if not (rule.question and rule.yes and rule.no):
            yield Leaf(rule.group, rule.share, merged(path))
            return
        feature = feature_named(self.encoding, rule.question.feature)
        yield from self._leaves(rule.yes, [*path, rule.question])
        yield from self._leaves(rule.no, [*path, opposite(feature, rule.question)])


def feature_named(encoding: Encoding, name: str) -> Feature:
    return next(feature for feature in encoding.features if feature.name == name)


def all_of(encoding: Encoding, conditions: Sequence[Condition]) -> str:
    return ", ".join(worded(feature_named(encoding, c.feature), c) for c in conditions)


def meeting(
    encoding: Encoding, paths: Sequence[Sequence[Condition]], frame: pd.DataFrame
) -> Iterator[Bools]:
    """For each list of conditions, the rows that meet them all."""
    used = {condition.feature for path in paths for condition in path}
    features = {name: feature_named(encoding, name) for name in used}
    values = {name: feature.read(frame[name]) for name, feature in features.items()}
    for path in paths:
        met = np.ones(len(frame), dtype=bool)
        for condition in path:
            met &= meets(features[condition.feature], condition, values[condition.feature])
        yield met


@dataclass(frozen=True, eq=False)
class _Branch:
    """A tree before pruning, with each group's rows at this point and their weight."""

    counts: Floats
    mass: Floats
    question: int = -1
    sides: tuple["_Branch", ...] = ()

    @classmethod
    def grow(cls, answers: Bools, members: Floats, weights: Floats, depth: int) -> "_Branch":
        counts = members.sum(axis=0)
        leaf = cls(counts, counts * weights)
        if not depth or np.count_nonzero(counts) < 2:
            return leaf
        yes = answers.astype(np.float32) @ members
        sides = np.stack([yes, counts - yes])
        mass = sides * weights
        # The largest purity is the smallest Gini impurity.
        purity = ratio(np.square(mass).sum(axis=2), mass.sum(axis=2)).sum(axis=0)
        purity[sides.sum(axis=2).min(axis=0) < _LEAST_ROWS] = 0
        if not purity.any():
            return leaf
        best = int(purity.argmax())
        grown = [
            cls.grow(answers[:, rows], members[rows], weights, depth - 1)
            for rows in (answers[best], ~answers[best])
        ]
        return replace(leaf, question=best, sides=tuple(grown))

    def pruned(self, cost: float, asked: Sequence[Condition], sizes: Ints) -> tuple[Rule, float]:
        """The best rule when each leaf has this cost, and its worth."""
        group = int(self.mass.argmax())
        leaf = Rule(group, round(float(self.counts[group] / sizes[group]), 3))
        worth = float(self.mass[group]) - cost
        if not self.sides:
            return leaf, worth
        (yes, of_yes), (no, of_no) = (side.pruned(cost, asked, sizes) for side in self.sides)
        if of_yes + of_no <= worth:
            return leaf, worth
        return replace(leaf, question=asked[self.question], yes=yes, no=no), of_yes + of_no
