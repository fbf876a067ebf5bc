"""From a saved model and another table to a verdict on the model."""

from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.grouping import Groups
from kernet_core.analysis.predict.scorer import reading_like_training
from kernet_core.progress import ProgressCallback
from kernet_core.storage.context import context_of
from kernet_core.workflow.prepare import Options, open_table

if TYPE_CHECKING:
    from kernet_core.analysis.accuracy.validation import Validation


def validate(
    groups: Groups, source: Any, options: Options, progress: ProgressCallback | None = None
) -> "Validation":
    """The table and its outcome are read as in training, unless the options say otherwise."""
    from kernet_core.analysis.accuracy import validation

    table = open_table(source, reading_like_training(groups, options.get("id")).updated(options))
    definition = context_of(groups.model).origin.outcome.updated(options)
    return validation.validate(groups.model, table, definition, progress)
