"""Score records with the model as it stands, and test it on a file with outcomes."""

from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Score")

# This brings in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views import score as view  # noqa: E402
from kernet_core.ui.views.validation import show_validation  # noqa: E402

if table := view.choose_table(analysis):
    with open_tab(["Scored list", "Differences from training", "Validation"]) as shown:
        match shown:
            case "Scored list":
                view.show_scores(analysis, table)
            case "Differences from training":
                view.show_drift(analysis, table)
            case "Validation":
                show_validation(analysis, table)
