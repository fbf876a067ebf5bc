"""What one browser has open. Nothing here calls Streamlit."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernet_core.ui.state import earlier
from kernet_core.ui.state.draft import Draft, NamedModel
from kernet_core.ui.state.jobs import Job
from kernet_core.ui.state.memo import Home, new_key

if TYPE_CHECKING:
    from kernet_core.data.read.reading import Upload
    from kernet_core.ui.state.analysis import Analysis


@dataclass(eq=False)
class Notice(Home):
    """Why a file did not open. `unread` is that file, if other reading choices might open it."""

    message: str
    unread: "Upload | Path | None" = None


@dataclass(eq=False)
class Workspace:
    """The Data page shows `draft`. The training and the analysis belong to `in_use`.

    The two differ from when another file is opened until its outcome is confirmed.
    """

    owner: str = ""
    draft: Draft | None = None
    in_use: Draft | None = None
    training: "Job[Analysis] | None" = None
    analysis: "Analysis | None" = None
    notice: Notice | None = None
    uploader_key: str = field(default_factory=new_key)
    offered_file: bool = False
    _kept: earlier.Earlier | None = None
    _lock: Any = field(default_factory=threading.RLock)

    def open(self, draft: Draft) -> None:
        """Put a table on the Data page. No work is lost until the user confirms its outcome."""
        self.draft, self.notice = draft, None

    def open_analysis(self, analysis: "Analysis", draft: Draft | None = None) -> None:
        """Replace all that is open with a saved model, and with its data if that is at hand."""
        with self._lock:
            self.close()
            self.analysis, self.draft, self.in_use = analysis, draft, draft

    def go_back(self) -> None:
        """Drop a table that was never confirmed."""
        self.draft, self.notice = self.in_use, None

    @property
    def is_training(self) -> bool:
        return self.training is not None and not self.training.finished()

    @property
    def results_are_old(self) -> bool:
        """Whether the choices on the Data page have changed since the model was trained."""
        trained, draft = self.analysis and self.analysis.fit.design, self.in_use
        return bool(trained and draft and not (draft.design and draft.design.same_data(trained)))

    def train(self, job: "Job[Analysis]") -> None:
        if self.training:
            self.training.cancel()
        self.training = job

    def catch_up(self) -> None:
        """Take in what has happened since the last run of any page."""
        with self._lock:
            if self.draft and self.draft.confirmed and self.draft is not self.in_use:
                self._use(self.draft)
            self._collect_training()
            draft, analysis = self.in_use, self.analysis
            if draft and draft.design and analysis and not self.results_are_old:
                # The outcome that was trained on needs no second confirming.
                draft.confirmed = draft.design.cohort.digest
                analysis.relabel(draft.design.cohort)

    def keep_choices(self) -> None:
        """Write down the choices and names for the file in use, if they have changed."""
        with self._lock:
            if (draft := self.in_use) is None:
                return
            if self.analysis:
                draft.namings.pop(self.analysis.model_key, None)
                draft.namings[self.analysis.model_key] = self.analysis.naming
            if (choices := draft.as_earlier) and choices != self._kept:
                earlier.keep(draft.file, self.owner, choices)
                self._kept = choices

    def close(self) -> None:
        self._drop_results()
        self.draft = self.in_use = self.notice = self._kept = None

    def _use(self, draft: Draft) -> None:
        trained = self.analysis and self.analysis.fit.design
        if not (trained and draft.design and draft.design.same_data(trained)):
            if self.analysis:
                draft.replaced = NamedModel(self.analysis.name, self.analysis.groups.model)
            self._drop_results()
        if draft.offer:
            draft.namings = draft.offer.namings | draft.namings  # Passing over it loses no names.
        self.in_use, self._kept, draft.offer = draft, None, None

    def _collect_training(self) -> None:
        job = self.training
        if job and job.finished() and job.result and not job.cancelled:
            new, job.result = job.result, None
            # The very same fit again keeps all that was chosen and worked out for it.
            if self.analysis and self.analysis.is_same(new):
                return
            if self.analysis:
                self.analysis.close()
            self.analysis = new
            new.look_ahead()

    def _drop_results(self) -> None:
        if self.training:
            self.training.cancel()
        if self.analysis:
            self.analysis.close()
        self.training = self.analysis = None
