"""One record's forecast, and the evidence behind it."""

from kernet_core.ui.views.record import evidence as view
from kernet_core.ui.views.record.choice import choose_record
from kernet_core.ui.views.record.second_opinion import show_second_opinion
from kernet_core.ui.views.record.summary import show_summary
from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Record")
chosen = choose_record(analysis)
show_summary(analysis, chosen)

course = ["Course"] * chosen.evidence.is_history
names = ["Forecast", *course, "Its clusters", "Similar records", "What if", "Second opinion"]
with open_tab(names) as shown:
    match shown:
        case "Forecast":
            view.show_forecast(analysis, chosen)
        case "Course":
            view.show_course(analysis, chosen)
        case "Its clusters":
            view.show_clusters(analysis, chosen)
        case "Similar records":
            view.show_neighbours(analysis, chosen)
        case "What if":
            view.show_what_if(analysis, chosen)
        case "Second opinion":
            show_second_opinion(analysis, chosen.evidence)
