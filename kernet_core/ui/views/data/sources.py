"""Opening something: an upload, an example, a saved model, or the file named at launch."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from kernet_core.data.examples.catalogue import EXAMPLES
from kernet_core.data.outcome.suggestions import suggest_outcome
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.errors import KernetError
from kernet_core.ui import FILE_VARIABLE
from kernet_core.ui.state.jobs import import_slow_libraries
from kernet_core.ui.state.memo import new_key
from kernet_core.ui.state.workspace import Draft, Workspace
from kernet_core.ui.widgets.shell import errors_shown, go_to, show_error
from kernet_core.ui.widgets.text import literal

UPLOAD_HELP = "CSV, TSV, gzip, Excel or Parquet, with one row per record. It stays on this machine."


def choose_source(workspace: Workspace) -> None:
    if not workspace.offered_file and (launched := os.environ.get(FILE_VARIABLE)):
        workspace.offered_file = True
        _read(workspace, Path(launched), ReadOptions())
    is_open = workspace.draft or workspace.analysis
    if not is_open:
        st.markdown(
            "Forecast when an event will happen, find the groups behind it, and trace every "
            "forecast back to real records. Start with a table that has **a time, a status and "
            "some features** for each record."
        )
    with st.expander("Open another file, example or model") if is_open else st.container():
        _upload(workspace)
        _examples(workspace)
    if workspace.notice:
        show_error(workspace.notice)
    if workspace.unread:
        with st.expander("Tell Kernet how to read that file"):
            options = reading_choices(ReadOptions(), (), key="unread")
            if st.button("Read it again"):
                _read(workspace, workspace.unread, options)
                st.rerun()


def reading_choices(options: ReadOptions, sheets: tuple[str, ...], key: str) -> ReadOptions:
    """Widgets for what a file can leave open."""
    marks: dict[Any, str] = {None: "Work it out", ".": "Point (1.5)", ",": "Comma (1,5)"}
    with st.container(horizontal=True):
        typed = st.text_input(
            "Further blank markers",
            "; ".join(options.blanks),
            key=f"{key} blanks",
            placeholder="-99; unknown",
            help="Cells with this text are read as blank. Separate several with semicolons.",
        )
        decimal = st.selectbox(
            "Decimal mark",
            list(marks),
            list(marks).index(options.decimal),
            marks.__getitem__,
            f"{key} decimal",
        )
        sheet = options.sheet
        if len(sheets) > 1:
            place = sheets.index(sheet) if sheet in sheets else None
            sheet = st.selectbox("Sheet", sheets, place, key=f"{key} sheet")
    blanks = tuple(filter(None, map(str.strip, typed.split(";"))))
    return replace(options, blanks=blanks, decimal=decimal, sheet=sheet)


def read_again(draft: Draft, options: ReadOptions) -> None:
    """Apply changed reading options. If they fail, the table stays as it was."""
    if draft.source is None or options == draft.table.options:
        return
    with errors_shown():
        with st.spinner("Reading the file again"):
            table = load_table(draft.source, options)
        if not table.frame.columns.equals(draft.table.frame.columns):
            draft.start_over(suggest_outcome(table.frame), {})
        draft.table = table
        st.rerun()


def _upload(workspace: Workspace) -> None:
    data, model = st.columns([2, 1])
    file = data.file_uploader(
        "Upload your data", key=f"{workspace.uploader_key} data", help=UPLOAD_HELP
    )
    saved = model.file_uploader(
        "Or open a saved model",
        key=f"{workspace.uploader_key} model",
        help="A .kernet file from the Report page or `kernet fit`.",
    )
    chosen = file or saved
    if chosen is None:
        return
    # A new key empties the uploader, which frees Streamlit's copy of the file.
    upload, workspace.uploader_key = Upload(chosen.name, chosen.getvalue()), new_key()
    if file and not upload.name.endswith(".kernet"):
        _read(workspace, upload, ReadOptions())
    else:
        _open_model(workspace, upload)
    st.rerun()


def _read(workspace: Workspace, source: Upload | Path, options: ReadOptions) -> None:
    with st.spinner(f"Reading {literal(source.name)}", show_time=True):
        try:
            table = load_table(source, options)
            workspace.open(Draft(table, source, suggest_outcome(table.frame)))
        except KernetError as error:
            workspace.notice, workspace.unread = str(error), source


def _open_model(workspace: Workspace, upload: Upload) -> None:
    with st.spinner("Opening the model"):
        import_slow_libraries()
        from kernet_core.analysis.training import Fit
        from kernet_core.storage.model_file import load
        from kernet_core.ui.state.analysis import Analysis

        try:
            fit = Fit(load(io.BytesIO(upload.content)))
            workspace.open(analysis=Analysis(fit, f"{upload.name} (saved model)"))
        except KernetError as error:
            workspace.notice, workspace.unread = str(error), None
            return
    go_to("clusters")


def _examples(workspace: Workspace) -> None:
    st.markdown("Or try an example")
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.card(example.title):
            st.markdown(example.description)
            st.caption(example.credit, width="stretch")
            if st.button("Use this example", key=f"example-{name}"):
                with st.spinner("Loading"):
                    import_slow_libraries()
                    workspace.open(Draft(example.load(), None, example.definition, example.credit))
                st.rerun()
