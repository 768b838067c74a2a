"""Child processes: where native libraries may crash without taking the caller along."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

from tokenizer_core.errors import InputError


def python_command(module: str) -> list[str]:
    # -P keeps a stray tokenizers.py in the user's folder from being imported.
    return [sys.executable, "-P", "-m", module]


def child_environment(**extra: str) -> dict[str, str]:
    """The child must find this very copy of the library, installed or not."""
    paths = os.pathsep.join(path or "." for path in sys.path)
    return {**os.environ, "PYTHONPATH": paths, "PYTHONUTF8": "1", **extra}


class ChildFailedError(InputError):
    """A child ended without an answer."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            "A helper process stopped ({reason}). If memory ran out, use a smaller corpus or "
            "vocabulary; otherwise try again.",
            reason=reason,
        )
        self.reason = reason


def ask_child(module: str, request: Any, **environment: str) -> Any:
    """Run `module` with JSON on its standard input, and return the JSON on its last line."""
    child = subprocess.run(
        python_command(module),
        input=json.dumps(request).encode(),
        capture_output=True,
        env=child_environment(**environment),
        check=False,
    )
    if child.returncode < 0:
        raise ChildFailedError(f"signal {-child.returncode}")
    if child.returncode:
        lines = child.stderr.decode(errors="replace").strip().splitlines()
        raise ChildFailedError(lines[-1][:300] if lines else f"status {child.returncode}")
    return json.loads(child.stdout.splitlines()[-1])
