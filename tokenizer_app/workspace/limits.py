"""The limits that a shared server sets for each visitor. docs/sharing.md lists the settings."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from tokenizer_core.base.errors import InputError, Message, check_range, say
from tokenizer_core.base.processes import cores
from tokenizer_core.base.resources import GB, MB, format_bytes, parse_bytes, room_under_ulimit

if TYPE_CHECKING:  # `toklab app --help` imports this module, and home.py loads the whole library.
    from tokenizer_app.workspace.home import Workspace

JOBS_EACH = 8
"""How many jobs one visitor may have waiting or running."""


@dataclass(frozen=True)
class Limits:
    jobs: int
    job_memory: int
    job_minutes: float
    quota: int
    keep_days: float


def server_limits() -> Limits:
    """The limits in the environment. A mistyped one raises an InputError."""
    jobs = int(_number("TOKLAB_JOBS", cores(), 1, 1000))
    share = min(psutil.virtual_memory().total // jobs, room_under_ulimit()) // 2 // GB * GB
    return Limits(
        jobs=jobs,
        job_memory=_amount("TOKLAB_JOB_MEMORY", min(max(share, GB), 4 * GB), GB),
        job_minutes=_number("TOKLAB_JOB_MINUTES", 30, 0.01, 100_000),
        quota=_amount("TOKLAB_QUOTA", 2 * GB, MB),
        keep_days=_number("TOKLAB_KEEP_DAYS", 30, 1, 36_500),
    )


def _number(name: str, default: float, least: float, most: float) -> float:
    try:
        value = float(os.environ.get(name) or default)
    except ValueError as error:
        raise InputError(
            "{option} cannot be {value}. Write a number.", option=name, value=repr(os.environ[name])
        ) from error
    check_range(Message(name), value, least, most)
    return value


def _amount(name: str, default: int, least: int) -> int:
    amount = parse_bytes(os.environ.get(name) or default, name)
    if amount < least:
        raise InputError(
            "{option} cannot be {value}. Give it {least} or more.",
            option=name,
            value=repr(os.environ[name]),
            least=format_bytes(least),
        )
    return amount


def disk_usage(workspace: "Workspace") -> int:
    total = 0
    for folder, _, names in os.walk(workspace.root):
        for name in names:
            with suppress(FileNotFoundError):  # A running job may have renamed it.
                total += Path(folder, name).stat().st_size
    return total


def quota_refusal(workspace: "Workspace", more: int = 0) -> Message | None:
    """A message if `more` bytes would not fit in the workspace's quota, and None if they would."""
    if not workspace.shared or disk_usage(workspace) + more <= server_limits().quota:
        return None
    return say(
        "This does not fit in your workspace, which can hold {quota}. Delete a corpus or some "
        "runs, or use less text: a corpus takes about twice its size.",
        quota=format_bytes(server_limits().quota),
    )
