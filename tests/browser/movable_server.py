"""One server for many tests, each with a TOKLAB_HOME of its own."""

import subprocess
import sys
from contextlib import suppress

import psutil

from driver import Server, wait_until
from tokenizer_app.workspace import scheduler
from tokenizer_app.workspace.home import Workspace

# This is `toklab`, with a thread that takes each new TOKLAB_HOME from standard input.
_SCRIPT = """
import os, pathlib, sys, threading
from tokenizer_app.cli.main import main

def follow_input():
    for line in sys.stdin:
        os.environ["TOKLAB_HOME"] = home = line.strip()
        pathlib.Path(home, "moved-here").touch()

threading.Thread(target=follow_input, daemon=True).start()
sys.exit(main())
"""


class MovableServer(Server):
    """The app's caches are keyed by workspace, so a test sees nothing of the one before it."""

    stdin = subprocess.PIPE

    def __init__(self, home):
        super().__init__(home)
        self.command = [sys.executable, "-c", _SCRIPT, "app", "--port", str(self.port)]
        self._log_start = 0
        self.process = None

    def move_to(self, home):
        """Start the server if it is not running, and begin a new log."""
        self._log_start = len(super().log()) if self.log_path.exists() else 0
        if self.process is None:
            self.__enter__()
        self.home = home
        home.mkdir(exist_ok=True)
        self.process.stdin.write(f"{home}\n".encode())
        self.process.stdin.flush()
        wait_until((home / "moved-here").exists)

    def finish_jobs(self):
        """The next test then finds the warm worker free."""
        wait_until(lambda: not scheduler.running_in(Workspace(self.home / "local")))

    def stop(self):
        """Its workers are stopped too, since a test may have left one paused."""
        if self.process is None:
            return
        with suppress(psutil.NoSuchProcess):
            for worker in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
        self.__exit__()
        self.process.stdin.close()
        self.process = None

    def log(self):
        return super().log()[self._log_start :]
