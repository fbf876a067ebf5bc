"""Forecast a file with the model as it stands: the events to expect, and a list to act on."""

from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Score")

# This brings in scikit-learn, which a page opened too early should not wait for.
from kernet_core.ui.views.score import forecasts  # noqa: E402
from kernet_core.ui.views.score.file import choose_table  # noqa: E402

table = choose_table(analysis)
if table and (prediction := forecasts.forecast(analysis, table)):
    with open_tab(["Scored list", "Differences from training"]) as shown:
        if shown == "Scored list":
            forecasts.show_list(analysis, table, prediction)
        else:
            forecasts.show_drift(prediction)
