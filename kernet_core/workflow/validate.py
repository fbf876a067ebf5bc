"""From a saved model and another table to a verdict on the model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.horizons import usual_horizons
from kernet_core.analysis.predict.levels import mapped, parse_maps
from kernet_core.analysis.predict.request import Request, check_known
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.data.read.options import ReadOptions
from kernet_core.models.threads import one_blas_thread
from kernet_core.phrases import texts
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of
from kernet_core.workflow.predict import matched_table
from kernet_core.workflow.prepare import Options

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.validation import Validation

VALIDATE_OPTIONS = (
    *("at", "compare", "by", "rename", "map", "drop"),
    *OutcomeDefinition().as_options(),
    *ReadOptions().as_options(),
)


def validate(
    groups: Groups,
    source: Any,
    options: Options,
    progress: ProgressCallback | None = None,
    definition: OutcomeDefinition | None = None,
) -> "Validation":
    """Score the model on a table. The options are those of `kernet validate`.

    The table and its outcome are read as in training, unless they or `definition` say otherwise.
    """
    from kernet_core.analysis.accuracy import validation

    check_known(options, VALIDATE_OPTIONS, "validate")
    model, tracker = groups.model, Tracker(progress)
    request, table = (
        Request.of(options, usual_horizons(model)),
        matched_table(groups, source, options),
    )
    table = replace(table, frame=mapped(table.frame, parse_maps(model.encoding_, request.map)))
    definition = definition or context_of(model).origin.definition_for(table, options)
    with one_blas_thread():
        found = validation.validate(
            model, table, definition, request.at, tracker.part(0, 0.8).forward
        )
        accuracy = found.accuracy.beside(*texts(options.get("compare"))).by(options.get("by"))
        accuracy.prepare(tracker.part(0.8, 1))
    return replace(
        found, accuracy=accuracy, matching={"rename": request.rename, "map": request.map}
    )
