"""How a model's training file was read, so that another file can be read in the same way."""

from dataclasses import dataclass, field

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions


@dataclass(frozen=True)
class Origin:
    """`censored_values` are the statuses that meant still active."""

    outcome: OutcomeDefinition = field(default_factory=OutcomeDefinition)
    reading: ReadOptions = field(default_factory=ReadOptions)
    censored_values: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
