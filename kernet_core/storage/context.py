"""What is kept beside a model, and saved with it: its file's reading, its split and its groups.

An estimator knows nothing of this. A copy of it carries a context, which a new fit drops.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from kernet_core.data.outcome.origin import Origin
from kernet_core.storage.summary import Summary

Model = TypeVar("Model")


@dataclass(frozen=True)
class Split:
    """How rows were set aside, so that the training file can be analysed again without a fit.

    `fingerprint` is a hash of the cohort's outcomes, and `features` of its features. With neither
    `hold_out` (a share) nor `column` (COL=VALUE), the model learned from every row. `refits` are
    the model files of its fits to parts of those rows, and empty where one failed.
    """

    fingerprint: str = ""
    seed: int = 0
    hold_out: float | None = None
    column: str | None = None
    features: str = ""
    refits: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Grouping:
    """Each cluster's group, and the groups' names. Empty until the clusters are grouped.

    Settled groups have `borders`: for each, a weight per axis of the embedding and then a constant.
    Those that are `carried_over` keep the names, order and members of an earlier model's.
    """

    linkage: str = ""
    names: tuple[str, ...] = ()
    of_cluster: tuple[int, ...] = ()
    borders: tuple[tuple[float, ...], ...] = ()
    carried_over: bool = False
    summary: Summary | None = None

    def suits(self, n_clusters: int, n_axes: int) -> bool:
        return (
            len(self.of_cluster) == (n_clusters if self.names else 0)
            and set(self.of_cluster) == set(range(len(self.names)))
            and len(set(self.names)) == len(self.names)
            and [*map(len, self.borders)] in ([], [n_axes + 1] * len(self.names))
        )


@dataclass(frozen=True)
class Context:
    origin: Origin = field(default_factory=Origin)
    split: Split = field(default_factory=Split)
    grouping: Grouping = field(default_factory=Grouping)

    @property
    def unit(self) -> str:
        """The time unit's name, or an empty string."""
        return self.origin.outcome.unit


def context_of(model: object) -> Context:
    return getattr(model, "context_", None) or Context()


def with_context(model: Model, **parts: Any) -> Model:
    """A copy of the model, which shares all that it learned, with these parts replaced."""
    carrier: Any = copy(model)
    carrier.context_ = replace(context_of(model), **parts)
    return carrier
