"""The one place where text from a file is made safe for Streamlit's Markdown."""

import re

import streamlit as st

from kernet_core.ui.state.messages import page_text

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit turns these into emoji, icons, links and arrows even when they are escaped. An
# invisible word joiner after the first character stops it.
_REWRITTEN = re.compile(
    r":(?=[\w+-]+:|material|//)|w(?=ww\.)|@(?=\w)|[<>~-](?=[=>-])", re.IGNORECASE
)


def literal(text: object) -> str:
    """Markdown that shows exactly this text."""
    joined = _REWRITTEN.sub("\\g<0>\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", joined)


def show_error(message: object) -> None:
    st.error(literal(page_text(message)), icon=":material/error:")
