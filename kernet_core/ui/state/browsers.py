"""One workspace per browser, found by a cookie: a refresh keeps it, and no other sees it."""

import gc
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import streamlit as st
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from kernet_core.ui.state.workspace import Workspace

COOKIE = "kernet_browser"
IDLE_SECONDS = 30 * 60
_OWN_HOST_ONLY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"


class PrivatePages(BaseHTTPMiddleware):
    """Gives a new browser its cookie, and forbids every page to fetch from another host."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await call_next(request)
        is_page = response.headers.get("content-type", "").startswith("text/html")
        if is_page:
            response.headers["Content-Security-Policy"] = _OWN_HOST_ONLY
        if is_page and COOKIE not in request.cookies:
            response.set_cookie(COOKIE, secrets.token_urlsafe(32), httponly=True, samesite="lax")
        return response


@dataclass
class _Visit:
    workspace: Workspace = field(default_factory=Workspace)
    tabs: set[str] = field(default_factory=set)
    last_seen: float = 0.0


class Browsers:
    """The workspaces. One that no tab has had open for a while is dropped, with its work."""

    def __init__(self) -> None:
        self._visits: dict[str, _Visit] = {}
        self._lock = threading.Lock()

    def visit(self, browser: str, tab: str, now: float) -> Workspace:
        with self._lock:
            visit = self._visits.setdefault(browser, _Visit())
            visit.tabs.add(tab)
            visit.last_seen = now
            return visit.workspace

    def sweep(self, is_open: Callable[[str], bool], now: float) -> None:
        with self._lock:
            before = len(self._visits)
            for browser, visit in list(self._visits.items()):
                if any(map(is_open, visit.tabs)):
                    visit.last_seen = now
                elif now - visit.last_seen > IDLE_SECONDS:
                    self._visits.pop(browser).workspace.close()
            dropped = len(self._visits) < before
        if dropped:
            gc.collect()  # An idle server would otherwise never free their reference cycles.


def current_workspace() -> Workspace:
    context = get_script_run_ctx()
    assert context is not None
    cookie = st.context.cookies.get(COOKIE)
    # A browser that refuses cookies keeps its workspace for as long as its tab.
    own = cookie if isinstance(cookie, str) and cookie else secrets.token_urlsafe(32)
    browser = st.session_state.setdefault("browser", own)
    return BROWSERS.visit(browser, context.session_id, time.monotonic())


@cache
def start_sweeping() -> None:
    def sweep_forever() -> None:
        while True:
            time.sleep(60)
            if Runtime.exists():
                BROWSERS.sweep(Runtime.instance().is_active_session, time.monotonic())

    threading.Thread(target=sweep_forever, daemon=True).start()


BROWSERS = Browsers()
