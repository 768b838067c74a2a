import os
import subprocess
from pathlib import Path

import pytest

from driver import Server, new_page, train_sample
from support import SAMPLES

PYTHON = os.environ.get("TOKLAB_TEST_OLDEST_PYTHON")
pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(
        not PYTHON, reason="TOKLAB_TEST_OLDEST_PYTHON names no install of the wheel"
    ),
]


def test_the_wheel_serves_the_app_outside_the_checkout(browser, tmp_path):
    with Server(tmp_path, python=PYTHON, PYTHONPATH="") as server:
        train_sample(new_page(browser), server.url)
    assert "Traceback" not in server.log()


def test_the_wheel_compares_and_exports_outside_the_checkout(tmp_path):
    def toklab(*arguments):
        command = [Path(PYTHON).with_name("toklab"), *arguments]
        return subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")

    assert "Characters per token" in toklab("compare", SAMPLES)
    toklab("train", SAMPLES, "--kind", "unigram", "--out", "trained")
    assert "transformers 4.57" in toklab("export", "trained", "--out", "exported")
    assert "sentencepiece" in toklab(
        "export", "trained", "--format", "sentencepiece", "--out", "sp"
    )
