import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT, SAMPLES
from tokenizer_core.native import loader, pretokens

pytestmark = pytest.mark.slow

WHERE_A_PAIR_GOES = """
import numpy as np
from tokenizer_core.native.loader import load
from tokenizer_core.native.vocabulary import trie_of

compiled = []
load(["vocabulary"], lambda: compiled.append(True))
trie = trie_of(np.arange(200, dtype=np.int32), np.array([0, 2]), np.array([7]), 200)
print("compiled" if compiled else "cached", trie.keys.argmax())
"""


def run(script, folder):
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=folder, text=True).split()


@pytest.mark.full
def test_stored_code_is_compiled_again_after_an_edit_or_damage(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "tokenizer_core"
    shutil.copytree(ROOT / package.name, package, ignore=shutil.ignore_patterns("__pycache__"))
    state, slot = run(WHERE_A_PAIR_GOES, tmp_path)
    assert state == "compiled"
    assert slot != "0"
    assert run(WHERE_A_PAIR_GOES, tmp_path) == ["cached", slot]

    (stored,) = package.rglob("*.kernels")
    stored.write_bytes(stored.read_bytes()[:-100])
    assert run(WHERE_A_PAIR_GOES, tmp_path) == ["compiled", slot]

    with (package / "native" / "hash_table.py").open("a") as file:
        file.write("MULTIPLIER = 1\n")
    assert run(WHERE_A_PAIR_GOES, tmp_path) == ["compiled", "0"]


def test_the_users_numba_settings_change_nothing(tmp_path, write, monkeypatch):
    def compiled_into(name):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / name))
        assert run(WHERE_A_PAIR_GOES, tmp_path)[0] == "compiled"
        (stored,) = (tmp_path / name).glob("*.kernels")
        return stored.name, stored.read_bytes()

    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    expected = compiled_into("default")
    for name in ("DISABLE_JIT", "BOUNDSCHECK", "DEBUGINFO", "OPT", "DUMP_LLVM"):
        monkeypatch.setenv(f"NUMBA_{name}", "1")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "0")
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    monkeypatch.setenv("LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS", "0")
    write(".numba_config.yaml", "disable_jit: 1\n")
    assert compiled_into("changed") == expected


def test_each_operating_system_has_its_own_cache_key(monkeypatch):
    triples = ["x86_64-unknown-linux-gnu", "x86_64-pc-windows-msvc", "x86_64-apple-darwin24"]
    keys = set()
    for triple in triples:
        monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda triple=triple: triple)
        keys.add(loader._cache_key.__wrapped__())
    assert len(keys) == len(triples)


@pytest.mark.parametrize(
    "text", [np.zeros(4, np.int64), np.zeros(8, np.int32)[::2], np.zeros((2, 2), np.int32)]
)
def test_an_array_of_another_layout_never_reaches_the_machine_code(text):
    with pytest.raises(TypeError, match="needs Layout"):
        pretokens.point_counts(text)


def loaded_by(*arguments):
    script = f"from tokenizer_app.cli.main import main; assert not main({[*map(str, arguments)]})"
    return set(run(f"{script}; import sys; print(*sys.modules)", ROOT))


def test_a_command_loads_only_what_it_uses(tmp_path):
    unused = {"numba", "transformers", "chardet", "fsspec", "lxml", "openpyxl", "pyarrow"}
    training = loaded_by("train", SAMPLES, "--out", tmp_path / "out")
    assert "llvmlite" in training
    assert not unused & training
    assert not {*unused, "llvmlite"} & loaded_by("encode", tmp_path / "out", "我爱北京")
