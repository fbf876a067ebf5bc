"""The groups and clusters that the model found, and whether they hold up."""

import streamlit as st

from kernet_core.ui.views.clusters import findings as view
from kernet_core.ui.views.clusters.controls import from_later, group_controls
from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Clusters")
verdict = st.container()
rows, sets = group_controls(analysis)
findings = from_later(analysis, analysis.findings(rows, sets))
with verdict:
    view.show_replication(analysis.findings(rows, analysis.groups.sets))

names = ["Outcomes", "Heatmap", "Table 1", "Compare", "Map", "Dendrogram", "Stability"]
with open_tab(names) as shown:
    match shown:
        case "Outcomes":
            view.show_outcomes(analysis, findings, analysis.descriptions(findings))
            view.show_curves(analysis, findings)
        case "Heatmap":
            view.show_heatmap(findings)
        case "Table 1":
            view.show_table_one(findings)
        case "Compare":
            view.show_comparison(analysis, findings)
        case "Map":
            view.show_map(analysis, findings)
        case "Dendrogram":
            view.show_tree(analysis)
        case "Stability":
            view.show_stability(analysis)
