"""How well the rule tree repeats the groups, and how its own groups fare out of sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kernet_core.analysis.groups.descriptions import SEARCH_FEATURES, Describer, Sample
from kernet_core.analysis.groups.findings import Findings
from kernet_core.analysis.groups.folds import Fold
from kernet_core.analysis.groups.grouping import ClusterSets
from kernet_core.analysis.groups.outcomes import Observed, Outcomes, Saved
from kernet_core.analysis.groups.populations import Placed
from kernet_core.analysis.groups.profiles import telling_features
from kernet_core.analysis.groups.rules import RuleTree
from kernet_core.arrays import Floats, Ints

if TYPE_CHECKING:
    from kernet_core.analysis.training import Fit


@dataclass(frozen=True, eq=False, repr=False)
class RuleFindings:
    """`leaves` counts the `rows` at each leaf, and those `agreeing` with the model's group.

    If `cross_fitted`, the rows behind `outcomes` were placed by rules found without their fold.
    """

    tree: RuleTree
    sets: ClusterSets
    label: str
    noun: str
    leaves: pd.DataFrame
    outcomes: Outcomes
    cross_fitted: bool = False

    @classmethod
    def of(cls, fit: "Fit", findings: Findings) -> "RuleFindings | None":
        return cls.by(fit.describer, findings)

    @classmethod
    def by(cls, describer: Describer, findings: Findings) -> "RuleFindings | None":
        """None for clusters, and for groups that have neither rows nor saved rules."""
        sets, rows, tree = findings.sets, findings.population, describer.tree(findings.sets)
        noun = "rows" if findings.is_history else "people"
        if tree and (summary := findings.summary):
            saved = Saved(sets.names, findings.causes, summary.rule_curves)
            return cls(tree, sets, findings.label, noun, pd.DataFrame(summary.leaves), saved)
        if tree is None or not isinstance(rows, Placed):
            return None
        leaf, groups = tree.leaf_of(rows.frame), np.array([end.group for end in tree.leaves])
        labels, count = groups[leaf], len(groups)
        agreeing = np.bincount(leaf[labels == rows.labels(sets)], minlength=count)
        leaves = pd.DataFrame({"rows": np.bincount(leaf, minlength=count), "agreeing": agreeing})
        # The model has seen these rows' outcomes, and passes what it saw on to its rules.
        if cross_fitted := len(rows.folds) > 1:
            for fold in rows.folds:
                tested = np.isin(rows.positions, fold.tested)
                labels[tested] = _tree_of(fold, sets).assign(rows.frame)[tested]
        kept, y = findings.followed
        outcomes = Observed.by_label(sets.names, y, labels[kept], findings.is_history)
        return cls(tree, sets, findings.label, noun, leaves, outcomes, cross_fitted)

    @property
    def agreement(self) -> float:
        """The share of rows that the rules and the model put in the same group."""
        return float(self.leaves["agreeing"].sum() / self.leaves["rows"].sum())

    @property
    def table(self) -> pd.DataFrame:
        """A row per leaf: its rule in words, its group and its counts."""
        leaves = self.tree.leaves
        words = {
            "rule": [self.tree.words(leaf.conditions) or "everyone" for leaf in leaves],
            "group": [self.sets.names[leaf.group] for leaf in leaves],
        }
        return pd.DataFrame(words).join(self.leaves.astype(int))

    @property
    def sentence(self) -> str:
        reached = {leaf.group for leaf in self.tree.leaves}
        missed = [name for number, name in enumerate(self.sets.names) if number not in reached]
        return (
            f"The rules put everyone in exactly one group. For {self.agreement:.0%} of "
            f"{self.noun} it is the model's group."
            + f" No short rule leads to {', '.join(missed)}." * bool(missed)
            + _CROSS_FITTED * self.cross_fitted
        )

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.table.to_string(index=False)}"


_CROSS_FITTED = (
    " For the curves, each fold is placed by rules that were found without it, so their numbers "
    "differ a little from the flowchart's."
)


def _tree_of(fold: Fold, sets: ClusterSets) -> RuleTree:
    """The rules of a fold's own model. Even the choice of features must not see its tested rows."""
    model, anchors = fold.model, fold.anchors

    def labels(points: Floats) -> Ints:
        points = fold.laid_over(points)
        return sets.labels(points, anchors.model.clusters_.nearest(points))

    own = ClusterSets(sets.names, labels(model.clusters_.net.exemplars))
    learned = np.isin(anchors.positions, fold.training)
    sample = Sample(model.encoding_, anchors.frame, anchors.positions[learned])
    asked, answers = sample.answers(telling_features(model, own, SEARCH_FEATURES))
    return RuleTree.grow(model.encoding_, asked, answers, labels(fold.anchor_points[learned]))
