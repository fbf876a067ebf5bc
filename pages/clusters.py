"""The groups and clusters that the model found, and whether they hold up."""

import streamlit as st

from kernet_core.analysis.groups.saved import verdict_on
from kernet_core.ui.views.clusters import differences, structure
from kernet_core.ui.views.clusters import findings as view
from kernet_core.ui.views.clusters.controls import cause_choice, from_later, group_controls
from kernet_core.ui.widgets.shell import open_analysis, open_tab

analysis = open_analysis("Clusters")
verdict = st.container()
rows, sets = group_controls(analysis)
cause = cause_choice(analysis)
findings = from_later(analysis, analysis.findings(rows, sets))
with verdict:
    found = verdict_on(analysis.fit, analysis.groups, analysis.findings(rows, analysis.groups.sets))
    view.show_verdict(found.sentence, found.holds)

names = ["Outcomes", *["All causes"] * bool(cause), *["Moves"] * findings.is_history]
names += ["Rules", "Heatmap", "Table 1", "Compare", "By column", "Map", "Dendrogram", "Stability"]
with open_tab(names) as shown:
    match shown:
        case "Outcomes":
            view.show_outcomes(analysis, findings, analysis.descriptions(findings), cause)
            view.show_curves(analysis, findings, cause)
        case "All causes":
            view.show_fates(analysis, findings)
        case "Moves":
            view.show_moves(analysis, findings)
        case "Rules":
            structure.show_rules(analysis, findings, cause)
        case "Heatmap":
            view.show_heatmap(findings, analysis=analysis)
        case "Table 1":
            view.show_table_one(findings)
        case "Compare":
            differences.show_comparison(analysis, findings, cause)
        case "By column":
            differences.show_by_column(analysis, findings, cause)
        case "Map":
            structure.show_map(analysis, findings, cause)
        case "Dendrogram":
            structure.show_tree(analysis)
        case "Stability":
            structure.show_stability(analysis)
