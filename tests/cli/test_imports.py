import pkgutil
import subprocess
import sys

import pytest

from support import ROOT
from tokenizer_app.cli import commands

SCRIPT = """
import sys
from tokenizer_app.cli.main import main
try:
    main(sys.argv[1:])
finally:
    print(*sys.modules, file=sys.stderr)
"""
JOBS = {
    "compare": "tokenizer_core.evaluation.comparison",
    "evaluate": "tokenizer_core.evaluation.comparison",
    "sweep": "tokenizer_core.evaluation.sweep",
    "train": "tokenizer_core.training.trainer",
    "export": "tokenizer_core.formats.exporter",
    "extend": "tokenizer_core.adapting.extension",
    "resize": "tokenizer_core.adapting.resizing",
}


def imported_by_help(*command):
    words = [sys.executable, "-c", SCRIPT, *command, "--help"]
    child = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True)
    assert child.stdout.startswith(" ".join(["usage: toklab", *command]))
    return set(child.stderr.split())


def command_modules(modules):
    return {name for name in modules if name.startswith(f"{commands.__name__}.")}


def test_each_module_is_a_command():
    assert {m.name for m in pkgutil.iter_modules(commands.__path__)} == set(commands.COMMANDS)


def test_help_imports_no_command_and_no_heavy_library():
    modules = imported_by_help()
    assert not command_modules(modules)
    assert not {"numpy", "tokenizers", "streamlit", "rich", "pydantic"} & modules


@pytest.mark.slow
@pytest.mark.parametrize("command", commands.COMMANDS)
def test_a_command_imports_no_other(command):
    modules = imported_by_help(command)
    assert command_modules(modules) == {f"{commands.__name__}.{command}"}
    assert not {"streamlit", "plotly", "torch", "transformers"} & modules
    if command not in ("extend", "prune", "resize", "adapt"):
        assert not [name for name in modules if name.startswith("tokenizer_core.adapting")]
    if command in ("app", "read", "encode", "train", "export"):
        assert {job for job in JOBS if JOBS[job] in modules} <= {command}
