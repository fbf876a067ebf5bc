"""Progress reports from long work, and the way to cancel it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from kernet_core.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """One report: what is being done, the part of the whole job finished, and any losses."""

    stage: str
    fraction: float
    loss: float | None = None
    validation_loss: float | None = None


ProgressCallback: TypeAlias = Callable[[Progress], object]
"""Called with each report. Returning True cancels the work, which then raises `Cancelled`."""


@dataclass(frozen=True)
class Tracker:
    """Reports on one stretch of a job, so that a step need not know its place in the whole."""

    callback: ProgressCallback | None = None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def part(self, start: float, end: float, stage: str | None = None) -> "Tracker":
        """The tracker for the stretch of this one between two fractions."""
        return replace(self, stage=stage or self.stage, start=self._at(start), end=self._at(end))

    def report(
        self, fraction: float, loss: float | None = None, validation_loss: float | None = None
    ) -> None:
        progress = Progress(self.stage, self._at(fraction), loss, validation_loss)
        if self.callback is not None and self.callback(progress) is True:
            raise Cancelled("Cancelled before it finished.")

    def forward(self, progress: Progress) -> None:
        """A callback that files a nested job's reports under this stretch, and its stage."""
        named = self.part(0, 1, self.stage or progress.stage)
        named.report(progress.fraction, progress.loss, progress.validation_loss)

    def _at(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * fraction
