import os

from playwright.sync_api import expect

from driver import ROOT, Server, button, new_page, upload
from support import SAMPLES

# Python imports this at start. Like a busy server, it tells the browser to poll, and sends the
# rest of the page only after the first poll has come.
BUSY = """
import sys
if "app" in sys.orig_argv:
    from streamlit.runtime.forward_msg_queue import ForwardMsgQueue as Queue

    def flush(self):
        kinds = [message.WhichOneof("type") for message in self._queue]
        if getattr(self, "held", False):
            return []
        self.held = "auto_rerun" in kinds and not hasattr(self, "was_held")
        end = kinds.index("auto_rerun") + 1 if self.held else len(kinds)
        sent, self._queue, self._delta_index_map = self._queue[:end], self._queue[end:], {}
        return sent

    def clear(self, *arguments, _clear=Queue.clear, **named):
        if getattr(self, "held", False):
            self.held, self.was_held = False, True
        _clear(self, *arguments, **named)

    Queue.flush, Queue.clear = flush, clear
"""


def test_a_poll_that_overtakes_its_page_does_not_blank_the_app(browser, tmp_path, write):
    site = write("site/sitecustomize.py", BUSY).parent
    with Server(tmp_path / "home", PYTHONPATH=f"{ROOT}{os.pathsep}{site}") as server:
        page, errors = new_page(browser), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(server.url)
        upload(page, SAMPLES / "chat.txt")
        expect(button(page, "Train and compare")).to_be_visible()
        assert errors == []
