"""Long work in a thread that never calls Streamlit, so it outlives reruns and page switches."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Generic, TypeVar

from kernet_core.errors import Cancelled, KernetError
from kernet_core.progress import Progress, ProgressCallback
from kernet_core.ui.state.messages import page_text

Result = TypeVar("Result")
_importing = threading.Lock()


class Job(Generic[Result]):
    """Starts at once. When it ends it has a `result` or an `error`, or it was `cancelled`."""

    def __init__(self, work: Callable[[ProgressCallback], Result]) -> None:
        self.reports = [Progress("Starting", 0.0)]
        self.result: Result | None = None
        self.error: str | None = None
        self.cancelled = False
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def finished(self, wait: float = 0.0) -> bool:
        self._thread.join(wait)
        return not self._thread.is_alive()

    def cancel(self) -> None:
        self.cancelled = True

    def _report(self, progress: Progress) -> bool:
        self.reports.append(progress)
        return self.cancelled

    def _run(self, work: Callable[[ProgressCallback], Result]) -> None:
        try:
            import_slow_libraries()
            self.result = work(self._report)
        except Cancelled:
            pass
        except MemoryError:
            self.error = "This ran out of memory. Close other programs, or use fewer rows."
        except KernetError as error:
            self.error = page_text(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A background job failed")
            self.error = (
                f"This failed unexpectedly ({type(error).__name__}). The terminal has the details."
            )


def import_slow_libraries() -> None:
    """One thread at a time: two that import a package together can each see it half loaded."""
    with _importing:
        import_module("kernet_core.models.kernet.estimator")
        _import_what_some_jobs_need()


@cache
def _import_what_some_jobs_need() -> None:
    """Without libomp, XGBoost does not load. That is for the job that needs it to report."""
    for name in ("kernet_core.analysis.accuracy.review", "lifelines", "xgboost"):
        with suppress(Exception):
            import_module(name)
    # A full collection would walk their million objects, in the middle of someone's click.
    gc.freeze()


@cache
def warm_up() -> None:
    """Import torch and its like once the first page is drawn, while the user picks a file."""
    threading.Thread(target=import_slow_libraries, daemon=True).start()
