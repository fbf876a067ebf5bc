"""How good the forecasts are, beside simpler models."""

from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Accuracy", needs_rows=True)

# These bring in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views import accuracy as view  # noqa: E402
from kernet_core.ui.views.record.second_opinion import show_effects  # noqa: E402

with open_tab(["Scores", "Feature importance", "Effects over time"]) as shown:
    match shown:
        case "Scores":
            view.accuracy_controls(analysis)
            if accuracy := view.current_accuracy(analysis):
                view.show_accuracy(analysis, accuracy)
        case "Feature importance":
            view.show_importance(analysis)
        case "Effects over time":
            show_effects(analysis)
