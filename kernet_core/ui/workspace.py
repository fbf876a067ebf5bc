"""What one browser has open. Nothing here calls Streamlit."""

import secrets
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from kernet_core.data.definition import OutcomeDefinition
from kernet_core.ui.jobs import Job

if TYPE_CHECKING:
    from kernet_core.analysis.study import Design
    from kernet_core.data.reading import Upload
    from kernet_core.data.table import Table
    from kernet_core.ui.analysis import Analysis

Value = TypeVar("Value")


class Memo:
    """The results used most recently. Streamlit's own caches are shared by all browsers."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        # One step to look and take, since a browser's tabs run in threads of their own.
        kept = self._results.pop(key, None)
        self._results[key] = found = compute() if kept is None else kept
        if len(self._results) > self._size:
            self._results.popitem(last=False)
        return found


def new_key() -> str:
    """A prefix for widget keys, so that choices made for one file never carry over to the next."""
    return secrets.token_hex(4)


@dataclass(eq=False)
class Draft:
    """A table and the choices made about it so far. An example has no `source` to read again."""

    table: "Table"
    source: "Upload | Path | None"
    definition: OutcomeDefinition
    credit: str = ""
    overruled: dict[str, bool] = field(default_factory=dict)
    design: "Design | None" = None
    confirmed: str | None = None
    key: str = field(default_factory=new_key)
    memo: Memo = field(default_factory=lambda: Memo(6))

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
        trained, draft = self.analysis and self.analysis.study.design, self.draft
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
            if self.analysis and self.analysis.study.same_fit(new.study):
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
