"""A saved model and its data file, as the analysis that they once were."""

from typing import TYPE_CHECKING

from kernet_core.ui.state.analysis import Analysis
from kernet_core.ui.state.draft import Draft
from kernet_core.workflow import train

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet


def restored(model: "SurvivalKernet", draft: Draft) -> Analysis:
    """The draft takes the model's choices. Another file than the model's is a `KernetError`."""
    raise train.SettingError("Not yet")
