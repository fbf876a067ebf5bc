"""What one browser has open. Nothing here calls Streamlit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.ui.state.jobs import Job
from kernet_core.ui.state.memo import Home, Memo, new_key

if TYPE_CHECKING:
    from kernet_core.analysis.training import Design
    from kernet_core.data.read.reading import Upload
    from kernet_core.data.read.table import Table
    from kernet_core.ui.state.analysis import Analysis


@dataclass(eq=False)
class Draft(Home):
    """A table and the choices made about it so far. An example has no `source` to read again."""

    table: "Table"
    source: "Upload | Path | None"
    definition: OutcomeDefinition
    credit: str = ""
    overruled: dict[str, bool] = field(default_factory=dict)
    design: "Design | None" = None
    confirmed: str | None = None
    memo: Memo = field(default_factory=lambda: Memo(6))

    def start_over(self, definition: OutcomeDefinition, overruled: dict[str, bool]) -> None:
        """Have the Data page's widgets start from these choices."""
        self.definition, self.overruled = definition, overruled
        self.key, self.choices = new_key(), {}

    @property
    def confirmed_design(self) -> "Design | None":
        """The current choices, if they are valid and the user has confirmed their outcome."""
        return self.design if self.design and self.design.cohort.digest == self.confirmed else None


@dataclass(eq=False)
class Workspace:
    draft: Draft | None = None
    training: "Job[Analysis] | None" = None
    analysis: "Analysis | None" = None
    unread: "Upload | Path | None" = None
    notice: str | None = None
    uploader_key: str = field(default_factory=new_key)
    offered_file: bool = False

    def open(self, draft: Draft | None = None, analysis: "Analysis | None" = None) -> None:
        """Replace what is open. Callers read the new file first, so a bad one changes nothing."""
        self.close()
        self.draft, self.analysis = draft, analysis

    @property
    def results_are_old(self) -> bool:
        """Whether the choices on the Data page have changed since the model was trained."""
        trained, draft = self.analysis and self.analysis.fit.design, self.draft
        return bool(trained and draft and not (draft.design and draft.design.same_data(trained)))

    def train(self, job: "Job[Analysis]") -> None:
        if self.training:
            self.training.cancel()
        self.training = job

    def collect_training(self) -> None:
        job = self.training
        if job and job.finished() and job.result and not job.cancelled:
            new, job.result = job.result, None
            # The very same fit again keeps the user's groups and their names.
            if self.analysis and self.analysis.fit.same_fit(new.fit):
                return
            if self.analysis:
                self.analysis.close()
            self.analysis = new

    def close(self) -> None:
        if self.training:
            self.training.cancel()
        if self.analysis:
            self.analysis.close()
        self.draft = self.training = self.analysis = self.unread = self.notice = None
