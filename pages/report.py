"""Take the analysis away: the report, the model file and the command that repeats them."""

from kernet_core.ui.widgets.shell import open_analysis

analysis = open_analysis("Report")

# This brings in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views import report as view  # noqa: E402

view.show_files(analysis)
view.show_report(analysis)
