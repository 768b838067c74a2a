"""Compiling kernels with numba, once, and keeping them on disk.

numba notices a change only in a kernel's own file, so a kernel calls only kernels beside it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Kernels release the interpreter lock, so plain threads run them on all cores."""
    try:
        # From a read-only install, numba keeps its cache in the user's cache folder.
        return cast(F, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # Nowhere is writable: compile in each process.
        return cast(F, numba.njit(nogil=True)(function))


def inlined(function: F) -> F:
    """A helper of a hot loop. A real call would count references to each array it is given."""
    return cast(F, numba.njit(inline="always")(function))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
