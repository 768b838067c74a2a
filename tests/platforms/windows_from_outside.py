"""The command line and the app on Windows' Python, driven from Linux and compared with it.

.ci/windows runs this file. A plain `pytest` does not collect it.
"""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from driver import Server, chromium, download, go_to, new_page, settle, train_sample, wait_until
from support import ROOT, SAMPLE_CORPORA
from tokenizer_core import load

WINDOWS_PYTHON = Path(__file__).parent / "wine" / "python"
# Windows' default code page has no Chinese, and its paths often have spaces.
FOLDER = "张三 的文档"


def run_commands(commands, python, source, folder):
    """Run them beside a copy of the samples. Returns their outputs, and every file's bytes."""
    shutil.copytree(SAMPLE_CORPORA, folder / "sample_corpora")
    outputs = []
    for arguments in commands:
        command = [
            "env",
            f"PYTHONPATH={source}",
            python,
            "-m",
            "tokenizer_app.cli.main",
            *arguments,
        ]
        result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, (arguments, result.stderr)
        outputs.append(result.stdout)
    files = filter(Path.is_file, folder.rglob("*"))
    return outputs, {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_same_as_on_linux(commands, tmp_path):
    # Linux goes first, so that its compiled kernels are in the checkout when Windows looks there.
    expected = run_commands(commands, sys.executable, ROOT, tmp_path / "linux" / FOLDER)
    found = run_commands(commands, WINDOWS_PYTHON, f"Z:{ROOT}", tmp_path / "windows" / FOLDER)
    assert [output.replace("\\", "/") for output in found[0]] == expected[0]
    assert found[1].keys() == expected[1].keys()
    assert [name for name in expected[1] if found[1][name] != expected[1][name]] == []


def test_the_readmes_example_gives_the_same_bytes(tmp_path):
    lines = re.findall(r"^toklab (.*)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    commands = [shlex.split(line, comments=True) for line in lines]
    assert {"compare", "train", "export", "shard"} <= {command[0] for command in commands}
    assert_same_as_on_linux(commands, tmp_path)


def test_chinese_arguments_and_a_replaced_folder_give_the_same_bytes(tmp_path):
    commands = [
        "train sample_corpora/zh --kind word --out 分词器",
        "train sample_corpora/zh --kind unigram --vocab-size 4000 --out 分词器",
        "encode 分词器 我爱北京😀",
    ]
    assert_same_as_on_linux([command.split() for command in commands], tmp_path)


@pytest.fixture
def page():
    with chromium() as browser:
        yield new_page(browser)


def test_the_app_from_sample_to_export(page, tmp_path):
    home = tmp_path / FOLDER
    with Server(home, WINDOWS_PYTHON, PYTHONPATH=f"Z:{ROOT}", TOKLAB_HOME=f"Z:{home}") as server:
        train_sample(page, server.url)
        expect(page.locator(".st-key-chart-quality")).to_be_attached()
        settle(page)
        go_to(page, "Train")
        expect(page.locator(".tl-run")).to_have_count(4)
        wait_until(lambda: not list((home / "local" / "jobs").iterdir()))
        go_to(page, "Export")
        expect(page.locator(".tl-success")).to_contain_text("Verified")
        settle(page)
        with zipfile.ZipFile(download(page, "Download zip").path()) as archive:
            archive.extractall(tmp_path / "export")
        assert "Traceback" not in server.log()
    (vocabulary,) = (tmp_path / "export").rglob("tokenizer.json")
    tokenizer = load(vocabulary.parent)
    assert tokenizer.decode(tokenizer.encode("我爱北京😀").ids) == "我爱北京😀"
