"""What is kept beside a model, and saved with it: its file's reading, its split and its groups.

An estimator knows nothing of this. A copy of it carries a context, which a new fit drops.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from kernet_core.data.outcome.origin import Origin

Model = TypeVar("Model")


@dataclass(frozen=True)
class Split:
    """A hash of the cohort's outcomes and the seed, from which the held-out rows can be found."""

    fingerprint: str = ""
    seed: int = 0


@dataclass(frozen=True)
class Grouping:
    """Each cluster's group, and the groups' names. Empty until the clusters are grouped."""

    linkage: str = "ward"
    names: tuple[str, ...] = ()
    of_cluster: tuple[int, ...] = ()

    def suits(self, n_clusters: int) -> bool:
        return (
            len(self.of_cluster) == (n_clusters if self.names else 0)
            and set(self.of_cluster) == set(range(len(self.names)))
            and len(set(self.names)) == len(self.names)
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
