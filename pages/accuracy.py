"""How good the forecasts are, beside other models."""

from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Accuracy", needs_rows=True)

# These bring in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views import accuracy as view  # noqa: E402
from kernet_core.ui.views.record.second_opinion import show_effects  # noqa: E402

with open_tab(["Scores", "Feature importance", "Hazard ratios", "Effects over time"]) as shown:
    match shown:
        case "Scores":
            view.show_scores(analysis)
        case "Feature importance":
            view.show_importance(analysis)
        case "Hazard ratios":
            view.show_hazard_ratios(analysis)
        case "Effects over time":
            show_effects(analysis)
