"""The cache and the loader of the kernels' machine code, which a child process compiles once.

Importing numba and loading its own cache takes a second. llvmlite alone takes a twentieth of that.
"""

import os
import threading
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_digest, xxh3_64_hexdigest

from tokenizer_core.base import storage
from tokenizer_core.base.processes import ask_child, cores, map_on_all_cores

_HERE = Path(__file__).parent
_DIGEST_BYTES = 8
_MAX_COMPILERS = 4
_LLVM = threading.Lock()
_engines: dict[str, Any] = {}
_COMPILING = threading.Lock()


def address_of(module: str, name: str) -> int:
    """The address of a kernel's code. `module` is a name in this package, such as "bpe"."""
    load([module])
    with _LLVM:
        return _engines[module].get_function_address(entry_name(name))


def entry_name(kernel: str) -> str:
    return f"kernel_{kernel}"


def load(modules: Iterable[str], on_compiling: Callable[[], None] = lambda: None) -> None:
    """Load the modules' kernels. If some are not cached, call `on_compiling` and compile them.

    They are compiled in parallel, so name all the modules that a job will need in one call.
    """
    codes = {module: _cached(module) for module in modules if module not in _engines}
    if missing := [module for module, code in codes.items() if code is None]:
        on_compiling()
        with _COMPILING:
            codes |= _compile([module for module in missing if module not in _engines])
            _link(codes)
    else:
        _link(codes)


def _link(codes: Mapping[str, bytes | None]) -> None:
    import llvmlite.binding as llvm

    with _LLVM:
        for module, code in codes.items():
            if module not in _engines:
                engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
                engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                engine.finalize_object()
                _engines[module] = engine


def target_machine() -> Any:
    """LLVM's target for this processor, with the settings that numba uses."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(
        *_processor(),
        opt=3,
        reloc="static" if target.name.startswith("x86") else "default",
        codemodel="jitdefault",
        jit=True,
    )


def _processor() -> tuple[str, str]:
    import llvmlite.binding as llvm

    features = ""
    with suppress(RuntimeError):  # On some systems, LLVM cannot detect the features.
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_host_cpu_name(), features


@cache
def _cache_key() -> str:
    """A hash of all that the machine code depends on.

    That is every source file of this package, since modules share helpers and constants, and the
    target. The triple names the operating system: Windows and Linux can share a checkout and a
    processor, but they pass arguments differently.
    """
    import llvmlite
    import llvmlite.binding as llvm

    sources = b"".join(map(Path.read_bytes, sorted(_HERE.glob("*.py"))))
    target = (llvmlite.__version__, llvm.get_process_triple(), _processor())
    return xxh3_64_hexdigest(sources + repr(target).encode())


def _cache_paths(module: str) -> Iterator[Path]:
    """Where the code may be kept, best first. The user's cache is for a read-only install."""
    name = f"{module}-{_cache_key()}.kernels"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, name)
        return
    yield _HERE / "__pycache__" / name
    import platformdirs

    yield platformdirs.user_cache_path("tokenizer-lab", appauthor=False) / name


def _cached(module: str) -> bytes | None:
    for path in _cache_paths(module):
        with suppress(OSError):
            content = storage.read_bytes(path)
            code = content[_DIGEST_BYTES:]
            if content[:_DIGEST_BYTES] == xxh3_64_digest(code):  # Damaged code would crash.
                return code
    return None


def _compile(modules: list[str]) -> dict[str, bytes | None]:
    """Compile the modules and cache them. With no writable cache, every process compiles anew."""
    from filelock import FileLock

    with ExitStack() as stack:
        folder = None
        for path in _cache_paths("compiling"):
            with suppress(OSError):  # The lock lets many processes wait for one compiler.
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(path.with_suffix(".lock")))
                folder = path.parent
                break
        codes = {module: _cached(module) for module in modules}
        shares = _divide([module for module, code in codes.items() if code is None])
        for answer in map_on_all_cores(_ask_compiler, shares):
            for module, text in answer.items():
                codes[module] = code = b64decode(text)
                if folder:
                    with suppress(OSError):
                        name = next(_cache_paths(module)).name
                        storage.write_bytes(folder / name, xxh3_64_digest(code) + code)
        return codes


def _divide(modules: list[str]) -> list[list[str]]:
    """Divide the modules among the cores, so that each gets about as much source code."""
    sizes = {module: (_HERE / f"{module}.py").stat().st_size for module in modules}
    shares: list[list[str]] = [[] for _ in range(min(cores(), _MAX_COMPILERS, len(modules)))]
    for module in sorted(modules, key=sizes.__getitem__, reverse=True):
        min(shares, key=lambda share: sum(map(sizes.__getitem__, share))).append(module)
    return shares


def _ask_compiler(modules: list[str]) -> dict[str, str]:
    """The user's settings for numba must not reach the compiler: they change or break the code.

    numba reads them from the environment, and from .numba_config.yaml in the working directory.
    """
    environment = {name: None for name in os.environ if name.startswith(("NUMBA_", "LLVMLITE_"))}
    # The compiler optimises each module once, at the end, so numba's own passes are turned off.
    settings = {**environment, "NUMBA_OPT": "0"}
    return ask_child(f"{__package__}.compiler", modules, None, str(_HERE), **settings)
