"""A pytest plugin. With TOKLAB_TEST_STRICT set, as in CI, a skip is a failure.

The exceptions are the needs that no script can meet, and only when they are really absent.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache

import pytest

from support import DATA, can_mount


@cache
def _hub_answers():
    """The Hub's own client is asked, so that a fault in our loader cannot excuse a skip."""
    script = "import huggingface_hub as hub; hub.get_hf_file_metadata(hub.hf_hub_url({!r}, {!r}))"
    command = [sys.executable, "-c", script.format("openai-community/gpt2", "config.json")]
    environment = os.environ | {"HF_HUB_OFFLINE": "0"}
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def _mounts():
    with tempfile.TemporaryDirectory() as folder:
        return can_mount(folder)


# By words of a skip's reason, whether this machine can meet the need.
_CAN_BE_MET = {
    "../shared/data": DATA.is_dir,
    "Hugging Face Hub": _hub_answers,
    "llama-tokenize": lambda: shutil.which("micromamba"),
    "mount a small disk": _mounts,
}


def _judged(report):
    if os.environ.get("TOKLAB_TEST_STRICT") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if all(can_be_met() for words, can_be_met in _CAN_BE_MET.items() if words in reason):
            report.outcome = "failed"
            report.longrepr = (
                f"{reason}\nIn CI that is a failure. Install what the test needs in .ci/, and mark "
                "the test `full` if only .ci/full installs it."
            )
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _judged((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _judged((yield))
