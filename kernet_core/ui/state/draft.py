"""A table, and the choices made about it so far."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.outcome.suggestions import suggest_outcome
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.data.read.sources import Source
from kernet_core.data.read.table import Table, column_type
from kernet_core.ui.state.earlier import Earlier, Naming
from kernet_core.ui.state.memo import Home, Memo, new_key

if TYPE_CHECKING:
    from kernet_core.analysis.design import Design
    from kernet_core.models.kernet.estimator import SurvivalKernet


@dataclass(frozen=True)
class NamedModel:
    name: str
    model: "SurvivalKernet"


@dataclass(eq=False)
class Draft(Home):
    """An example has no `source` to read again. `settings` is the home of the Train page's choices.

    `confirmed` is the digest of the cohort that the user last confirmed, and `offer` holds the
    choices made for this file on an earlier day, until they are taken or refused. `replaced` is
    the model that was open before this table, which the user may choose as the one `to_update`.
    """

    table: Table
    source: Upload | Path | None
    definition: OutcomeDefinition
    credit: str = ""
    overruled: dict[str, bool] = field(default_factory=dict)
    design: "Design | None" = None
    confirmed: str | None = None
    settings: Home = field(default_factory=Home)
    namings: dict[str, Naming] = field(default_factory=dict)
    offer: Earlier | None = None
    replaced: NamedModel | None = None
    to_update: NamedModel | None = None
    memo: Memo = field(default_factory=lambda: Memo(6))

    def __post_init__(self) -> None:
        self.file = Source(self.source).digest() if self.source else self.table.digest
        self._own_types: dict[str, str] = {}

    @property
    def confirmed_design(self) -> "Design | None":
        """The current choices, if they are valid and the user has confirmed their outcome."""
        return self.design if self.design and self.design.cohort.digest == self.confirmed else None

    @property
    def as_earlier(self) -> Earlier | None:
        if (design := self.confirmed_design) is None:
            return None
        reading = replace(design.cohort.table.options, earlier_file=None)
        parts = map(dict, (self.overruled, self.settings.choices, self.namings))
        return Earlier(self.definition, reading, *parts)

    def start_over(self, definition: OutcomeDefinition, overruled: dict[str, bool]) -> None:
        """Have the Data page's widgets start from these choices."""
        self.definition, self.overruled = definition, overruled
        self.key, self.choices = new_key(), {}

    def take(self, earlier: Earlier) -> None:
        self.read_again(earlier.reading)
        self.start_over(earlier.definition, dict(earlier.overruled))
        self.settings, self.namings = Home(choices=dict(earlier.settings)), dict(earlier.namings)
        self.offer = None

    def adopt(self, design: "Design", screened: Container[str], settings: dict[str, Any]) -> None:
        """Take the choices that a restored model was made with."""
        cohort, used = design.cohort, set(design.selection.features)
        overruled = {
            name: name in used for name in cohort.frame if (name in used) == (name in screened)
        }
        self.start_over(cohort.definition, overruled)
        self.design, self.confirmed, self.settings = design, cohort.digest, Home(choices=settings)

    def read_again(self, options: ReadOptions) -> bool:
        """Whether these options gave a new table. If they fail, it stays as it was."""
        old = self.table
        for name in options.types.keys() - old.options.types.keys() & set(old.frame.columns):
            self._own_types[name] = column_type(old.frame[name])
        # Undoing a change gives the very table of before, so that its results are current again.
        types = {
            name: kind for name, kind in options.types.items() if kind != self._own_types.get(name)
        }
        options = replace(options, types=types, earlier_file=None)
        if self.source is None or options == old.options:
            return False
        self.table = load_table(self.source, options)
        if not self.table.frame.columns.equals(old.frame.columns):
            self.start_over(suggest_outcome(self.table.frame), {})
        return True
