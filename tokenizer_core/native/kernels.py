"""How a kernel is declared, and how Python calls its machine code.

A kernel's annotations give the exact type of each argument, so it can be compiled before it is
called. It allocates nothing: its caller passes in every array, so the compiled code runs without
numba. Arrays are not bounds-checked.
"""

import ctypes
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import numpy as np

from tokenizer_core.native.loader import address_of


@dataclass(frozen=True)
class Layout:
    """A contiguous array of `dtype`: one-dimensional, or with `columns` two-dimensional."""

    dtype: type
    columns: int = 0


Array = Any
"""Any numpy array. Inside a kernel its items are machine numbers, which numba types itself."""
Flags = Annotated[Any, Layout(np.bool_)]
Bytes = Annotated[Any, Layout(np.uint8)]
Int32s = Annotated[Any, Layout(np.int32)]
Int64s = Annotated[Any, Layout(np.int64)]
Floats = Annotated[Any, Layout(np.float64)]
int64: Any = np.int64
uint8: Any = np.uint8
F = TypeVar("F", bound=Callable[..., Any])

HELPERS: set[Callable[..., Any]] = set()
_NUMBERS = {int: "q", bool: "q", float: "d"}
"""How `struct` packs each type of number."""
FAILED = -(1 << 63)
"""What the machine code returns if the kernel raised."""


def helper(function: F) -> F:
    """Mark a function that only kernels call. It is inlined into them."""
    HELPERS.add(function)
    return function


def kernel(function: F) -> F:
    """Mark a function to be compiled. It returns an integer or nothing, and releases the GIL."""
    return cast(F, Kernel(function))


def prefetch(array: Array, row: int) -> None:
    """In a kernel, start loading a row that will be read soon. Any row number is safe."""


def word_at(array: Array, at: int) -> Any:
    """In a kernel, eight bytes as an integer, with the first as its lowest."""


def trailing_zeros(word: int) -> Any:
    """In a kernel, the position of the lowest bit that is set, or 64."""


def parts_of(annotated: Any) -> list[Any]:
    """The types of a function's arguments, or those of a named tuple's fields."""
    hints = get_type_hints(annotated, include_extras=True)
    hints.pop("return", None)
    return [getattr(hint, "__metadata__", [hint])[0] for hint in hints.values()]


def _leaves(annotated: Any) -> Iterator[Any]:
    for part in parts_of(annotated):
        yield from [part] if isinstance(part, Layout) or part in _NUMBERS else _leaves(part)


def _values(arguments: tuple[Any, ...]) -> Iterator[Any]:
    for value in arguments:
        yield from _values(value) if isinstance(value, tuple) else [value]


class Kernel:
    """Calls a function's machine code, which is compiled or loaded on the first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @cached_property
    def leaves(self) -> list[Any]:
        """The types of its arguments, with named tuples flattened into arrays and numbers."""
        return list(_leaves(self.function))

    @cached_property
    def _code(self) -> Callable[[bytes], int]:
        """It takes one pointer, to all the arguments as words of eight bytes."""
        address = address_of(self.function.__module__.rpartition(".")[2], self.function.__name__)
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(address)

    @cached_property
    def _pack(self) -> Callable[..., bytes]:
        sizes = (_NUMBERS.get(leaf) or ("9q" if leaf.columns else "7q") for leaf in self.leaves)
        return struct.Struct("".join(sizes)).pack

    def bound(self, *arguments: Any) -> Callable[[], int]:
        """A call with these arguments, to repeat when the arrays have been filled anew.

        Checking and packing the arguments takes far longer than encoding a sentence.
        """
        words = []
        for leaf, value in zip(self.leaves, _values(arguments), strict=True):
            if not isinstance(leaf, Layout):
                words.append(leaf(value))
                continue
            shape = (len(value), leaf.columns) if leaf.columns else (len(value),)
            if value.dtype != leaf.dtype or value.shape != shape or not value.flags.c_contiguous:
                raise TypeError(f"{self.function.__name__} needs {leaf}, not {value!r}")
            # numba's array struct starts with two owner pointers, which are null here.
            strides = (value.itemsize * leaf.columns, value.itemsize)[-len(shape) :]
            words += [0, 0, value.size, value.itemsize, value.ctypes.data, *shape, *strides]
        call = partial(self._code, self._pack(*words))
        vars(call)["arguments"] = arguments  # This keeps the arrays alive.
        return call

    def __call__(self, *arguments: Any) -> int:
        if (result := self.bound(*arguments)()) == FAILED:
            raise RuntimeError(f"The kernel {self.function.__name__} failed.")
        return result


def bound(kernel: Callable[..., Any], *arguments: Any) -> Callable[[], int]:
    """`Kernel.bound`, for a kernel whose type is that of its function."""
    return cast(Kernel, kernel).bound(*arguments)
