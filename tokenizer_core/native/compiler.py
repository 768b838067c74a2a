"""The child process that turns a module of kernels into an object file. Only it imports numba."""

import gc
import sys
from base64 import b64encode
from importlib import import_module
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tokenizer_core.base.processes import answer_parent
from tokenizer_core.native import kernels, loader
from tokenizer_core.native.kernels import Kernel, Layout

_OPTIONS = {
    "_nrt": False,  # Without numba's runtime, which counts references and makes arrays.
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_FROM_THE_C_LIBRARY = {"log"}
_NUMBERS = {int: numba.int64, bool: numba.boolean, float: numba.float64}


@intrinsic
def _prefetch(typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        made = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(made.strides, 0))
        address = builder.gep(builder.bitcast(made.data, cgutils.voidptr_t), [offset])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, word(0), word(3), word(1)])

    return numba.void(array, row), generate


@intrinsic
def _word_at(typing: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        made = context.make_array(array)(context, builder, arguments[0])
        address = builder.gep(made.data, [context.cast(builder, arguments[1], at, numba.intp)])
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.int64(array, at), generate


@intrinsic
def _trailing_zeros(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return numba.int64(numba.int64), generate


def _jit_helpers() -> None:
    """Rebind each helper's name, in every module of this package, to its jitted version."""
    compiled = {
        id(each): numba.njit(forceinline=True, **_OPTIONS)(each) for each in kernels.HELPERS
    }
    compiled[id(kernels.prefetch)] = _prefetch
    compiled[id(kernels.word_at)] = _word_at
    compiled[id(kernels.trailing_zeros)] = _trailing_zeros
    for name, module in list(sys.modules.items()):
        if name.startswith(f"{__package__}."):
            names = vars(module)
            names |= {
                key: compiled[id(each)] for key, each in names.items() if id(each) in compiled
            }


def _numba_type(part: Any) -> Any:
    if isinstance(part, Layout):
        return numba.types.Array(numba.from_dtype(part.dtype), 2 if part.columns else 1, "C")
    if part in _NUMBERS:
        return _NUMBERS[part]
    return numba.types.BaseTuple.from_types([*map(_numba_type, kernels.parts_of(part))], part)


def _entry(kernel: Kernel) -> tuple[str, str]:
    """The symbol that numba gives the kernel, and its LLVM IR."""
    arguments = tuple(map(_numba_type, kernels.parts_of(kernel.function)))
    result = numba.int64 if kernel.function.__annotations__["return"] else numba.void
    compiled = numba.njit(result(*arguments), **_OPTIONS)(kernel.function)
    return compiled.overloads[arguments].fndesc.mangled_name, compiled.inspect_llvm(arguments)


def _unpacking(entry: str, body: Any) -> str:
    """The IR of a function that reads the arguments of `body` from an array of words.

    By numba's convention, the first two are pointers to the result and to an error.
    """
    types = [str(argument.type) for argument in body.arguments]
    loads = [
        f"%p{n} = getelementptr i64, ptr %words, i64 {n}\n%a{n} = load {each}, ptr %p{n}, align 1"
        for n, each in enumerate(types[2:])
    ]
    passed = (f", {each} %a{n}" for n, each in enumerate(types[2:]))
    return "\n".join(
        [
            f"declare i32 @{body.name}({', '.join(types)})",
            f"define i64 @{entry}(ptr %words) {{",
            "%result = alloca i64\n%error = alloca ptr\nstore i64 0, ptr %result",
            *loads,
            f"%status = call i32 @{body.name}(ptr %result, ptr %error{''.join(passed)})",
            "%value = load i64, ptr %result\n%failed = icmp ne i32 %status, 0",
            f"%answer = select i1 %failed, i64 {kernels.FAILED}, i64 %value",
            "ret i64 %answer\n}",
        ]
    )


def _object_file(module: ModuleType) -> str:
    """The module's kernels as one optimised object file, in base64."""
    linked = llvm.parse_assembly("")
    entries = set()
    for kernel in [each for each in vars(module).values() if isinstance(each, Kernel)]:
        if kernel.function.__module__ == module.__name__:
            name, text = _entry(kernel)
            part = llvm.parse_assembly(text)
            entry = loader.entry_name(kernel.function.__name__)
            entries.add(entry)
            body = part.get_function(name)
            body.name = f"{entry}_body"
            part.link_in(llvm.parse_assembly(_unpacking(entry, body)))
            linked.link_in(part)
    for value in (*linked.functions, *linked.global_variables):
        if not value.is_declaration and value.name not in entries:
            value.linkage = "internal"
    machine = loader.target_machine()
    linked.triple = machine.triple
    linked.data_layout = str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(linked, passes)
    # An unresolved symbol would make LLVM abort the process that loads the code.
    external = {each.name for each in linked.functions if each.is_declaration}
    if unknown := {name for name in external if "llvm." not in name} - _FROM_THE_C_LIBRARY:
        raise RuntimeError(f"The kernels of {module.__name__} need {unknown}.")
    return b64encode(machine.emit_object(linked)).decode()


def _object_files(names: list[str]) -> dict[str, str]:
    modules = {name: import_module(f"{__package__}.{name}") for name in names}
    _jit_helpers()
    return {name: _object_file(module) for name, module in modules.items()}


if __name__ == "__main__":
    gc.disable()  # This saves a tenth of the time, and the process lives only for seconds.
    answer_parent(_object_files)
    gc.freeze()
