"""Opening something: an upload, an example, a saved model, or the file named at launch."""

import io
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from kernet_core.data.examples.catalogue import EXAMPLES
from kernet_core.data.outcome.suggestions import suggest_outcome
from kernet_core.data.read.options import ReadOptions
from kernet_core.data.read.reading import Upload, load_table
from kernet_core.errors import KernetError
from kernet_core.phrases import quoted_list, texts
from kernet_core.storage.context import context_of
from kernet_core.ui import FILE_VARIABLE
from kernet_core.ui.state import earlier
from kernet_core.ui.state.browsers import BROWSERS
from kernet_core.ui.state.draft import Draft
from kernet_core.ui.state.jobs import import_slow_libraries
from kernet_core.ui.state.memo import Home, new_key
from kernet_core.ui.state.workspace import Notice, Workspace
from kernet_core.ui.widgets.choices import remembered
from kernet_core.ui.widgets.shell import errors_shown, go_to
from kernet_core.ui.widgets.text import literal, show_error

if TYPE_CHECKING:
    from kernet_core.models.kernet.estimator import SurvivalKernet

UPLOAD_HELP = "CSV, TSV, gzip, Excel, Parquet, SAS, SPSS or Stata. It stays on this machine."
_ENCODINGS = (
    "utf-8",
    "windows-1252",
    "windows-1250",
    "windows-1251",
    "shift-jis",
    "gb18030",
    "utf-16",
)
_MARKS: dict[Any, str] = {None: "Work it out", ".": "Point (1.5)", ",": "Comma (1,5)"}


def choose_source(workspace: Workspace) -> None:
    if not workspace.offered_file and (launched := os.environ.get(FILE_VARIABLE)):
        workspace.offered_file = True
        _read(workspace, Path(launched), ReadOptions())
    draft, analysis = workspace.draft, workspace.analysis
    if draft is None:
        st.markdown(
            f"**{literal(analysis.name)}** is open, without its rows. Upload the file that it was "
            "trained on to bring back the whole analysis, with no training."
            if analysis
            else "Forecast when an event will happen, find the groups behind it, and trace every "
            "forecast back to real records. Start with a table that has **a time, a status and "
            "some features** for each record."
        )
    # The key changes with the file, so that the box closes once it has been used.
    label, key = "Open another file, example or model", f"open {id(draft)}"
    with st.expander(label, key=key) if draft else st.container():
        _upload(workspace)
        _examples(workspace)
    if workspace.notice:
        _show_notice(workspace, workspace.notice)
    if draft and draft is not workspace.in_use:
        _show_what_stays(workspace)
    if draft and draft.offer:
        _show_offer(draft, draft.offer)


def reading_form(draft: Draft) -> None:
    """Widgets for what a file can leave open, and the reading again that a change asks for."""
    table = draft.table
    options = _reading_choices(draft, table.options)
    if len(table.sheets) > 1:
        key = remembered(draft, "sheet", table.sheet)
        sheet = st.selectbox("Sheet", table.sheets, key=key, width=320)
        options = options if sheet == table.sheet else replace(options, sheet=sheet, types={})
    read_again(draft, options)


def read_again(draft: Draft, options: ReadOptions) -> None:
    """Apply changed reading options. If they fail, the table stays as it was."""
    if options != draft.table.options:
        with errors_shown(), st.spinner("Reading the file again"):
            if draft.read_again(options):
                st.rerun()


def _reading_choices(home: Home, options: ReadOptions) -> ReadOptions:
    with st.container(horizontal=True):
        typed = st.text_input(
            "Further blank markers",
            key=remembered(home, "blanks", "; ".join(options.blanks)),
            placeholder="-99; unknown",
            help="Cells with this text are read as blank. Separate several with semicolons.",
        )
        key = remembered(home, "decimal", _MARKS[options.decimal])
        mark = st.selectbox("Decimal mark", _MARKS.values(), key=key)
        key = remembered(home, "encoding", options.encoding)
        encoding = st.selectbox(
            "Text encoding",
            dict.fromkeys([*_ENCODINGS, *texts(home.choices["encoding"])]),
            None,
            key=key,
            help="Choose or type one if letters with accents look wrong.",
            placeholder="Work it out",
            accept_new_options=True,
        )
    return replace(
        options,
        encoding=encoding,
        blanks=tuple(filter(None, map(str.strip, typed.split(";")))),
        decimal=next(decimal for decimal, name in _MARKS.items() if name == mark),
    )


def _show_notice(workspace: Workspace, notice: Notice) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_error(notice.message)
        st.button("Dismiss", on_click=setattr, args=(workspace, "notice", None))
    if notice.unread:
        with st.expander("Tell Kernet how to read that file"):
            options = _reading_choices(notice, ReadOptions())
            if st.button("Read it again"):
                _read(workspace, notice.unread, options)
                st.rerun()


def _show_what_stays(workspace: Workspace) -> None:
    kept = workspace.in_use.table if workspace.in_use else workspace.analysis
    if kept is None:
        return
    other = "" if workspace.in_use else "This is not the file that the model was trained on. "
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(f"{other}**{literal(kept.name)}** stays open until you confirm the outcome below.")
        st.button("Go back to it", icon=":material/undo:", on_click=workspace.go_back)


def _show_offer(draft: Draft, offer: earlier.Earlier) -> None:
    latest = list(offer.namings.values())[-1:]
    names = f", and the groups {quoted_list(list(latest[0].names), 4)}" if latest else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(
            literal(
                f"This file was analysed here before. Its outcome, features and settings were "
                f"kept{names}."
            ),
            icon=":material/history:",
        )
        if st.button("Use them again", type="primary"):
            with errors_shown():
                draft.take(offer)
                st.rerun()
        if st.button("Forget them"):
            earlier.forget(draft.file)
            draft.offer = None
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
    # A new key empties the uploader.
    upload, workspace.uploader_key = Upload(chosen.name, chosen.getvalue()), new_key()
    if file and not upload.name.endswith(".kernet"):
        _read(workspace, upload, ReadOptions())
    else:
        _open_model(workspace, upload)
    st.rerun()


def _read(workspace: Workspace, source: Upload | Path, options: ReadOptions) -> None:
    with st.spinner(f"Reading {literal(source.name)}", show_time=True):
        _complete_saved_model(workspace, source)
        try:
            table = load_table(source, options)
            _open(workspace, Draft(table, source, suggest_outcome(table.frame)))
        except KernetError as error:
            workspace.notice = Notice(str(error), source)


def _open(workspace: Workspace, draft: Draft) -> None:
    draft.offer = earlier.recall(draft.file, workspace.owner, BROWSERS.present)
    workspace.open(draft)


def _open_model(workspace: Workspace, upload: Upload) -> None:
    with st.spinner("Opening the model"):
        import_slow_libraries()
        from kernet_core.analysis.training import Fit
        from kernet_core.storage.model_file import load
        from kernet_core.ui.state.analysis import Analysis

        try:
            model, draft = load(io.BytesIO(upload.content)), workspace.draft
            if not (draft and _restore(workspace, model, draft.source or draft)):
                workspace.open_analysis(Analysis(Fit(model), f"{upload.name} (saved model)"))
        except KernetError as error:
            workspace.notice = Notice(str(error))
            return
    go_to("clusters")


def _complete_saved_model(workspace: Workspace, data: Upload | Path | Draft) -> None:
    saved = workspace.analysis
    if saved and saved.fit.design is None and _restore(workspace, saved.groups.model, data):
        go_to("clusters")


def _restore(workspace: Workspace, model: "SurvivalKernet", data: Upload | Path | Draft) -> bool:
    """Bring back the whole analysis, if this is the file or the example that the model learned."""
    from kernet_core.data.features.screening import screen
    from kernet_core.ui.state.analysis import Analysis
    from kernet_core.ui.views.train_settings import choices_for, training_of
    from kernet_core.workflow.restore import restore

    origin = context_of(model).origin
    with suppress(KernetError):
        if isinstance(data, Draft):
            draft = Draft(data.table, None, origin.outcome, data.credit)
        else:
            table = load_table(data, replace(origin.reading, earlier_file=None))
            draft = Draft(table, data, origin.outcome)
        fit, groups = restore(model, draft.table)
        assert fit.design is not None
        training = training_of(groups)
        draft.adopt(fit.design, screen(fit.design.cohort), choices_for(training))
        workspace.open_analysis(Analysis(fit, draft.table.name, groups, training).prepare(), draft)
        return True
    return False


def _examples(workspace: Workspace) -> None:
    st.markdown("Or try an example")
    grid = st.grid(min_column_width=320)
    for name, example in EXAMPLES.items():
        with grid.card(example.title):
            st.markdown(example.description)
            st.caption(example.credit, width="stretch")
            if st.button("Use this example", key=f"example-{name}"):
                with st.spinner("Loading"):
                    import_slow_libraries()
                    draft = Draft(example.load(), None, example.definition, example.credit)
                    _complete_saved_model(workspace, draft)
                    _open(workspace, draft)
                st.rerun()
