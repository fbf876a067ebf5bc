"""How a model's training file was read, so that another file can be read in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.follow_up import Layout
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.table import Table, digest_of


@dataclass(frozen=True)
class Origin:
    """`censored_values` are the statuses that meant still active.

    `dates` is a digest of the training file's start and end dates, by which it is known again.
    `last_day` is the latest date that training knew of, or empty if it had no dates.
    """

    outcome: OutcomeDefinition = field(default_factory=OutcomeDefinition)
    reading: ReadOptions = field(default_factory=ReadOptions)
    censored_values: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    layout: Layout = field(default_factory=Layout)
    dates: str = ""
    last_day: str = ""

    def definition_for(
        self, table: Table, options: Mapping[str, Any] | None = None
    ) -> OutcomeDefinition:
        """The training outcome for `build_cohort(..., stored=True)`, with the options on top.

        It names every status that training saw, so that another one stops the run. The days from
        and up to which a file is complete belong to that file alone.
        """
        censored = tuple(dict.fromkeys(self.outcome.censored_values + self.censored_values))
        stored = replace(self.outcome, censored_values=censored)
        if not self.dates or dates_digest(table.frame, stored) != self.dates:
            stored = replace(stored, cutoff=None, observed_from=None)
        return stored.updated(options or {})


def dates_digest(frame: pd.DataFrame, definition: OutcomeDefinition) -> str:
    names = [definition.start, *definition.end]
    if not (definition.cutoff or definition.observed_from) or not set(names) <= set(frame.columns):
        return ""
    return digest_of(int(pd.util.hash_pandas_object(frame[names], index=False).sum()))
