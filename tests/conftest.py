import json
import os
import signal
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tokenizer_app.cli.main import main

pytest_plugins = ["needless_skips", "pytester"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# transformers would copy the class of each exported word tokenizer into the user's own cache.
_MODULES = tempfile.TemporaryDirectory()
os.environ["HF_MODULES_CACHE"] = _MODULES.name
# A shell starts a background job deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if item.get_closest_marker("full"):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKLAB_HOME", str(tmp_path / "home"))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def toklab(capsys):
    """Run a command. Gives its JSON or its output; with `fails`, its one message."""

    def run(*arguments, fails=False):
        capsys.readouterr()  # What the test itself printed so far is not the command's.
        status = main([str(argument) for argument in arguments])
        out, run.notes = capsys.readouterr()
        assert status == (2 if fails else 0), run.notes
        if fails:
            assert (out, run.notes.count("\n")) == ("", 1)
            return run.notes
        return json.loads(out) if "--json" in arguments else out

    return run
