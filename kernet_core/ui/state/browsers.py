"""One workspace per browser, found by a cookie: a refresh keeps it, and no other sees it."""

import ctypes
import gc
import hashlib
import platform
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import pyarrow as pa
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from kernet_core.ui.state.workspace import Workspace

COOKIE = "kernet_browser"
IDLE_SECONDS = 30 * 60


@dataclass
class _Visit:
    workspace: Workspace
    tabs: set[str] = field(default_factory=set)
    last_seen: float = 0.0


class Browsers:
    """The workspaces. One that no tab has had open for a while is dropped, with its work."""

    def __init__(self) -> None:
        self._visits: dict[str, _Visit] = {}
        self._lock = threading.Lock()

    def visit(self, browser: str, tab: str, now: float) -> Workspace:
        with self._lock:
            if browser not in self._visits:
                # The cookie opens the workspace, so only its hash is ever written down.
                owner = hashlib.sha256(browser.encode()).hexdigest()[:16]
                self._visits[browser] = _Visit(Workspace(owner))
            visit = self._visits[browser]
            visit.tabs.add(tab)
            visit.last_seen = now
            return visit.workspace

    @property
    def present(self) -> set[str]:
        """The owners of the workspaces that have a tab open."""
        with self._lock:
            return {visit.workspace.owner for visit in self._visits.values() if visit.tabs}

    def closed_tabs(self, is_open: Callable[[str], bool]) -> set[str]:
        """The tabs that have closed since this was last asked."""
        with self._lock:
            tabs = {tab for visit in self._visits.values() for tab in visit.tabs}
            closed = {tab for tab in tabs if not is_open(tab)}
            for visit in self._visits.values():
                visit.tabs -= closed
            return closed

    def sweep(self, now: float) -> None:
        with self._lock:
            before = len(self._visits)
            for browser, visit in list(self._visits.items()):
                if visit.tabs:
                    visit.last_seen = now
                elif now - visit.last_seen > IDLE_SECONDS:
                    self._visits.pop(browser).workspace.close()
            dropped = len(self._visits) < before
        if dropped:
            _hand_back_memory()


def current_workspace() -> Workspace:
    context = get_script_run_ctx()
    assert context is not None
    if (browser := st.session_state.get("browser")) is None:
        cookie = st.context.cookies.get(COOKIE)
        # A browser that refuses cookies keeps its workspace for as long as its tab.
        browser = cookie if isinstance(cookie, str) and cookie else secrets.token_urlsafe(32)
        st.session_state["browser"] = browser
    return BROWSERS.visit(browser, context.session_id, time.monotonic())


def _hand_back_memory() -> None:
    # An idle server would otherwise never free reference cycles, nor any that were set aside
    # with the libraries' objects.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # Both allocators keep what each thread has freed for that thread, and every run has a new one.
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


BROWSERS = Browsers()
