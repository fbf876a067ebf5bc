"""Test the model as it stands on another file's outcomes."""

from kernet_core.ui.widgets.shell import open_analysis

analysis = open_analysis("Validation")

# This brings in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views import validation as view  # noqa: E402

if table := view.choose_table(analysis):
    view.show_validation(analysis, table)
