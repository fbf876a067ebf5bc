"""Fit a kernet to parts of its rows on a second core, while the first fits it to them all."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from kernet_core.analysis.design import Design
from kernet_core.data.features.sketch import Sketch
from kernet_core.errors import Cancelled, KernetError
from kernet_core.models.threads import in_background
from kernet_core.progress import Progress, Tracker
from kernet_core.storage.context import context_of
from kernet_core.storage.model_file import load

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

Refits = tuple["SurvivalKernet | None", ...]
"""A model for each of `Design.refit_rows`, or None where that fit failed."""


@contextmanager
def refitting(
    estimator: "SurvivalKernet", design: Design, tracker: Tracker
) -> Iterator[Callable[[], Refits]]:
    """Start the refits, and give the function that finishes them. Leaving stops them."""
    from sklearn.base import clone

    caller, stopped, count = threading.current_thread(), threading.Event(), len(design.refit_rows)

    def report(number: int, progress: Progress) -> bool:
        # Callbacks hear from one thread only, and the loss that they draw is the model's own.
        if threading.current_thread() is caller:
            tracker.report((number + progress.fraction) / count)
        return stopped.is_set()

    def refit(number: int, model: "SurvivalKernet") -> "SurvivalKernet | None":
        rows = design.rows[design.refit_rows[number][0]]
        try:
            model.set_params(random_state=design.seed + number + 1)
            model.fit(rows.frame, rows.y, progress=partial(report, number))
        except Cancelled:
            raise
        except KernetError:
            return None  # A part of a tiny cohort can lack events, or any feature that varies.
        model.sketch_ = Sketch()
        return model

    with in_background([partial(refit, n, clone(estimator)) for n in range(count)]) as results:
        try:
            yield lambda: tuple(results)
        finally:
            stopped.set()


def saved_refits(model: "SurvivalKernet") -> Refits:
    saved = context_of(model).split.refits
    return tuple(load(io.BytesIO(file), encoder=model.encoder) if file else None for file in saved)
