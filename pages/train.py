"""Train a kernet on the confirmed cohort."""

import streamlit as st

from kernet_core.ui.state.browsers import current_workspace
from kernet_core.ui.views.train import offer_training, show_cache, show_training
from kernet_core.ui.widgets.shell import point_to

workspace = current_workspace()
st.title("Train", anchor=False)
draft = workspace.in_use
if draft and draft.confirmed_design:
    offer_training(workspace, draft, draft.confirmed_design)
else:
    point_to("First choose your data and confirm its outcome.", "data")
if draft:
    show_training(workspace)
show_cache()
