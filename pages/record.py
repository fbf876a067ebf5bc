"""One record's forecast, and the evidence behind it."""

from kernet_core.analysis.record.evidence import explain
from kernet_core.ui.views.record import evidence as view
from kernet_core.ui.views.record.choice import choose_record
from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Record")
record, row, elapsed = choose_record(analysis)
evidence = explain(analysis.fit.model, record, elapsed)
view.show_summary(analysis, evidence, row)

names = ["Forecast", "Its clusters", "Similar records", "What if", "Second opinion"]
with open_tab(names) as shown:
    match shown:
        case "Forecast":
            view.show_evidence(analysis, evidence)
        case "Its clusters":
            view.show_clusters(analysis, evidence)
        case "Similar records":
            view.show_neighbours(analysis, evidence, row)
        case "What if":
            view.show_what_if(analysis, evidence, row)
        case "Second opinion":
            view.show_second_opinion(analysis, evidence)
