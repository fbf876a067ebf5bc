"""From a saved model and another table to a verdict on the model."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.horizons import parse_horizons
from kernet_core.analysis.predict.matching import reading_like_training
from kernet_core.data.outcome.definition import OutcomeDefinition
from kernet_core.phrases import texts
from kernet_core.progress import ProgressCallback, Tracker
from kernet_core.storage.context import context_of
from kernet_core.workflow.prepare import Options, open_table

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.validation import Validation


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

    horizons, tracker = (
        parse_horizons(options["at"]) if texts(options.get("at")) else (),
        Tracker(progress),
    )
    table = open_table(source, reading_like_training(groups, options.get("id")).updated(options))
    definition = definition or context_of(groups.model).origin.definition_for(table, options)
    found = validation.validate(
        groups.model, table, definition, horizons, tracker.part(0, 0.8).forward
    )
    accuracy = found.accuracy.beside(*texts(options.get("compare"))).by(options.get("by"))
    return replace(found, accuracy=accuracy.prepare(tracker.part(0.8, 1)))
