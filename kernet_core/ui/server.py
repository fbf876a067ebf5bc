"""The web server around the pages: who may come in, what pages may fetch, and its housekeeping."""

import asyncio
import os
import secrets
import threading
import time
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.runtime import Runtime

from kernet_core.ui import FILE_VARIABLE
from kernet_core.ui.state.browsers import BROWSERS, COOKIE

_OWN_HOST_ONLY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
# Well within the two minutes after which Streamlit can no longer find a closed tab's session.
SWEEP_SECONDS = 30
_REFUSAL = (
    "This dashboard was started with a file, so it needs a token. Open the whole address that "
    "`kernet app` printed in its terminal."
)


def server_parts() -> dict[str, Any]:
    """For `st.App`, which `streamlit run` looks for in app.py itself."""
    # Starlette would put an upload of over 1 MB in a temporary file. To it, 0 is no limit.
    MultiPartParser.spool_max_size = 0
    tokens = Tokens() if os.environ.get(FILE_VARIABLE) else None

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        _announce(tokens)
        sweeping = asyncio.create_task(_sweep_forever())
        yield
        sweeping.cancel()

    gate = [Middleware(TokenGate, tokens)] if tokens else []
    return {"lifespan": lifespan, "middleware": [*gate, Middleware(PrivatePages)]}


class Tokens:
    """Other accounts can read a browser's command line, so the token put there works only once."""

    def __init__(self) -> None:
        self.lasting, self.single_use = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    def admit(self, token: str) -> bool:
        if _same(token, self.single_use):
            self.single_use = secrets.token_urlsafe(24)
            return True
        return _same(token, self.lasting)


class TokenGate:
    """Refuses every request and socket of a browser that has not shown a token."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self.app, self.tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        # Browsers share a host's cookies among its ports.
        cookie, is_http = f"kernet_token_{request.url.port}", request.scope["type"] == "http"
        if is_http and self.tokens.admit(request.query_params.get("token", "")):
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(cookie, self.tokens.lasting, httponly=True, samesite="lax")
            return response
        if _same(request.cookies.get(cookie, ""), self.tokens.lasting):
            return self.app
        return PlainTextResponse(_REFUSAL, 403) if is_http else WebSocketClose(1008)


class PrivatePages:
    """Gives a new browser its cookie, and forbids every page to fetch from another host."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                _mark_page(MutableHeaders(scope=message), HTTPConnection(scope))
            await send(message)

        # Streamlit serves the first page at the root only.
        is_first = scope["type"] == "http" and scope["path"].rstrip("/") == "/data"
        await (RedirectResponse("/") if is_first else self.app)(scope, receive, send_marked)


def _mark_page(headers: MutableHeaders, request: HTTPConnection) -> None:
    if not headers.get("content-type", "").startswith("text/html"):
        return
    headers["Content-Security-Policy"] = _OWN_HOST_ONLY
    if COOKIE not in request.cookies:
        cookie = Response()
        cookie.set_cookie(COOKIE, secrets.token_urlsafe(32), httponly=True, samesite="lax")
        headers.append("set-cookie", cookie.headers["set-cookie"])


def _same(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode())


def _announce(tokens: Tokens | None) -> None:
    address = f"http://127.0.0.1:{st.get_option('server.port')}/"
    printed, opened = (
        [f"{address}?token={token}" for token in (tokens.lasting, tokens.single_use)]
        if tokens
        else [address, address]
    )
    print(f"Kernet is running. Open {printed}\nPress Ctrl+C to stop it.", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(opened,), daemon=True).start()


async def _sweep_forever() -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        runtime = Runtime.instance()
        # An idle Streamlit keeps a closed tab's session for good, with its uploads, and with the
        # analysis behind its download buttons.
        for tab in BROWSERS.closed_tabs(runtime.is_active_session):
            runtime.close_session(tab)
        await asyncio.to_thread(BROWSERS.sweep, time.monotonic())
