"""Keeping a progress poll from undoing a change of page.

Until the new page arrives, the browser goes on polling in the name of the old one, and Streamlit
takes each poll's page for the current one. On a busy server, the click is then lost.
"""

from __future__ import annotations

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg


class Visit:
    """Follows the requests of one tab."""

    def __init__(self) -> None:
        self._page = ""
        self._left: str | None = None

    def is_late(self, data: bytes) -> bool:
        if not (message := BackMsg.FromString(data)).HasField("rerun_script"):
            return False
        page = message.rerun_script.page_script_hash
        if not message.rerun_script.is_auto_rerun:
            self._left = self._page if page != self._page else None
        elif page == self._left:
            return True
        self._page = page
        return False


class DropLatePolls:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visit = Visit()

        async def receive_in_time() -> Message:
            while (data := (message := await receive()).get("bytes")) and visit.is_late(data):
                pass
            return message

        await self._app(scope, receive_in_time if scope["type"] == "websocket" else receive, send)
