"""Train a kernet on the confirmed cohort."""

import streamlit as st

from kernet_core.ui.state.browsers import current_workspace
from kernet_core.ui.views.train import show_cache, show_training, start_training
from kernet_core.ui.widgets import glossary
from kernet_core.ui.widgets.shell import first_do
from kernet_core.ui.widgets.text import literal

workspace = current_workspace()
st.title("Train", anchor=False)
design = workspace.draft.confirmed_design if workspace.draft else None
if design is None:
    first_do("First choose your data and confirm its outcome.", "data")

cohort = design.cohort
st.markdown(
    f"**{literal(cohort.table.name)}**: {literal(cohort.sentence)}, with "
    f"{len(design.selection.features):,} features. A quarter of the rows is held out from all "
    "fitting and tuning, to test the model on.",
    help=glossary.HELD_OUT,
)
start_training(workspace, design)
show_training(workspace)
show_cache()
