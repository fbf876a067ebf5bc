"""From a saved model and its training file back to the whole analysis, with no fitting."""

from typing import TYPE_CHECKING, Any

from kernet_core.analysis.groups.grouping import Groups, superclusters
from kernet_core.analysis.training import Fit
from kernet_core.data.features.screening import screen
from kernet_core.data.outcome.cohort import build_cohort
from kernet_core.errors import FileError, KernetError
from kernet_core.storage.context import context_of
from kernet_core.workflow.prepare import open_table

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


def restore(model: "SurvivalKernet", source: Any) -> tuple[Fit, Groups]:
    """A source that is already a `Table` must have been read with the model's reading options."""
    origin = context_of(model).origin
    table = open_table(source, origin.reading)
    foreign = FileError(f"'{table.name}' is not the table that this model was trained on.")
    try:
        cohort = build_cohort(table, origin.outcome, stored=True)
    except KernetError as error:
        raise foreign from error
    screened, used = screen(cohort), set(model.encoding_.seen)
    excluded = {
        name: screened.get(name, "Left out by choice.") for name in cohort.frame if name not in used
    }
    if (fit := Fit.restore(model, cohort, excluded)) is None:
        raise foreign
    return fit, superclusters(model)
