"""What happens around the pages: who a visitor is, and warming up."""

from __future__ import annotations

import ipaddress
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tokenizer_core.workspace import launcher
from tokenizer_core.workspace.home import is_visitor, new_visitor

COOKIE = "toklab_visitor"
_COOKIE_SECONDS = 365 * 24 * 3600


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_shared(listening_on: str | None, reached_as: str | None) -> bool:
    """Another host name on a loopback address is a proxy, or a site that points its name here."""
    forced = os.environ.get("TOKLAB_SHARED", "").lower() not in ("", "0", "false", "no")
    return forced or not is_loopback(listening_on) or not is_loopback(reached_as)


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
                # Only on the page itself: a proxy may cache scripts, and their cookie with them.
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("set-cookie", _cookie(connection))
                    headers["cache-control"] = "no-store"
            await send(message)

        return await self._app(scope, receive, send_with_cookie)


def _cookie(connection: HTTPConnection) -> str:
    known = connection.cookies.get(COOKIE)
    visitor = known if is_visitor(known) else new_visitor()
    secure = "https" in (connection.url.scheme, connection.headers.get("x-forwarded-proto"))
    flags = f"Path=/; Max-Age={_COOKIE_SECONDS}; HttpOnly; SameSite=Lax" + "; Secure" * secure
    return f"{COOKIE}={visitor}; {flags}"


def _warm_up() -> None:
    """Load what the first results need, while the visitor is still choosing a file."""
    import_module("tokenizer_app.view.charts").warm_up()
    import_module("tokenizer_core.corpus.words").word_cutter((), True).cut("好")


@asynccontextmanager
async def lifespan(app: Any) -> AsyncIterator[None]:
    launcher.prepare_spare()
    threading.Thread(target=_warm_up, daemon=True).start()
    yield
