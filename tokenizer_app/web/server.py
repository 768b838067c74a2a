"""The web server around the pages: whether it is shared, the visitor cookie, and its start-up."""

import gc
import ipaddress
import os
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import RerunData

from tokenizer_app.workspace import upkeep
from tokenizer_app.workspace.home import Workspace, is_visitor, new_visitor
from tokenizer_app.workspace.scheduler import LAUNCHER
from tokenizer_core.base.errors import InputError

COOKIE = "toklab_visitor"
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")
_COOKIE_SECONDS = 365 * 24 * 3600


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def user_header() -> str | None:
    """The header in which a proxy names the person who signed in."""
    return os.environ.get("TOKLAB_USER_HEADER") or None


def is_shared(listening_on: str | None, headers: Mapping[str, str]) -> bool:
    """Whether a request may come from someone other than this computer's own user."""
    forced = os.environ.get("TOKLAB_SHARED", "").lower() not in ("", "0", "false", "no")
    reached_as = urlsplit(f"//{headers.get('Host', 'localhost')}").hostname
    proxied = any(name in headers for name in _PROXY_HEADERS) or bool(user_header())
    return forced or proxied or not is_loopback(listening_on) or not is_loopback(reached_as)


def _cookie(connection: HTTPConnection) -> str:
    known = connection.cookies.get(COOKIE)
    visitor = known if is_visitor(known) else new_visitor()
    cookie = f"{COOKIE}={visitor}; Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax"
    is_secure = "https" in (connection.url.scheme, connection.headers.get("x-forwarded-proto"))
    return f"{cookie}; Secure" if is_secure else cookie


class VisitorCookie:
    """Gives each browser the unguessable id that names its workspace on a shared server."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # Only HTML gets the cookie. A proxy may cache scripts, and a cookie with them.
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("set-cookie", _cookie(connection))
                    headers["cache-control"] = "no-store"
            await send(message)

        return await self._app(scope, receive, send_with_cookie)


def _warm_up() -> None:
    """Load what the first results need, while the visitor is still choosing a file."""
    with suppress(OSError, InputError):  # The first page meets the same error, and shows it.
        upkeep.tidy(Workspace.local())
    import_module("tokenizer_app.view.charts").specimen().to_json()
    import_module("tokenizer_core.tokenizer.jieba").word_segmenter((), True).cut("好")
    gc.freeze()  # The collector need never walk the libraries again.


# Streamlit has no public hook for the start of a script thread.
_start_thread = AppSession._create_scriptrunner  # noqa: SLF001


def _start_with_own_pages(self: AppSession, initial_rerun_data: RerunData) -> None:
    self._pages_manager = copy(self._pages_manager)
    _start_thread(self, initial_rerun_data)


def protect_navigation() -> None:
    """Give each script thread its own `PagesManager`, so that no click on the navigation is lost.

    A click stops the session's script thread and starts a new one. If the old thread has just
    called `st.rerun()`, as a progress poll does when its job ends, it still begins that run. It
    then writes its own page into the `PagesManager` that the two threads share, and the new thread
    draws the old page. Setting `runner.fastReruns = false` loses the click too.
    """
    AppSession._create_scriptrunner = _start_with_own_pages  # type: ignore[method-assign]  # noqa: SLF001


@asynccontextmanager
async def lifespan(app: Any) -> AsyncIterator[None]:
    protect_navigation()
    LAUNCHER.keep_ready(1)
    if is_shared(st.get_option("server.address"), {}):
        with suppress(InputError):  # A limit is mistyped. Every page will say so.
            upkeep.start_sharing()
    threading.Thread(target=_warm_up, daemon=True).start()
    yield
