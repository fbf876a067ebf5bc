"""Open a file, and say what its outcome and features are."""

import streamlit as st

from kernet_core.ui.state.browsers import current_workspace
from kernet_core.ui.views.data.sources import choose_source

workspace = current_workspace()
st.title("Data", anchor=False)
choose_source(workspace)
if workspace.draft:
    # The charts load only now, which keeps them out of the first page's wait.
    from kernet_core.ui.views.data.cohort import show_draft

    show_draft(workspace.draft)
