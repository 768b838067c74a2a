"""Commands under the limits that a cluster's login sets."""

import json
import subprocess
import sys
from dataclasses import asdict

import pytest

from support import KINDS, MORE_KINDS, SAMPLES, completed, spliced, trained
from tokenizer_app.cli.commands import encode, train
from tokenizer_app.cli.main import main
from tokenizer_core.base.processes import child_environment
from tokenizer_core.formats.folder import save


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-v", "-d", "-m"])
def test_the_default_budget_is_at_most_half_of_a_ulimit(flag):
    script = "from tokenizer_core.base.resources import Resources; print(Resources().memory)"
    shell = ["bash", "-c", f'ulimit {flag} 1700000 && exec "$@"', "bash"]
    said = subprocess.check_output([*shell, sys.executable, "-c", script], env=child_environment())
    assert 500_000_000 <= int(said) <= 800_000_000


def test_a_lack_of_memory_names_the_budget(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(train, "train", lambda *_, **__: bytearray(2**60))
    assert main(["train", str(SAMPLES), "--out", str(tmp_path), "--max-memory", "3GB"]) == 1
    assert "--max-memory below 3 GB" in capsys.readouterr().err


@pytest.mark.full
@pytest.mark.parametrize("as_json", [False, True])
def test_a_record_of_five_million_characters_is_encoded_in_2_gb(
    as_json, write, tmp_path, monkeypatch
):
    # Each thread reserves address space, so the limit would otherwise depend on the cores.
    monkeypatch.setenv("RAYON_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    text = spliced(1_000_000) * 5
    save(tokenizer := trained("byte-bpe"), tmp_path / "tok")
    record = write("one.jsonl", json.dumps({"text": text}))
    words = ("encode", tmp_path / "tok", "--input", record, *["--json"] * as_json)
    status, out, notes = completed(*words, ulimit="-v 2000000")
    assert status == 0, notes
    ids = json.loads(out)[0]["ids"] if as_json else json.loads(out)
    assert tokenizer.decode(ids) == text


@pytest.mark.parametrize("kind", [*KINDS, *MORE_KINDS])
@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("text", ["", "<s>我爱 北京😀龘</s><s>\u2028a[SEP]"])
def test_json_in_parts_is_what_encode_gives(kind, special, text, monkeypatch):
    monkeypatch.setattr(encode, "_TOKENS_A_PART", 3)
    tokenizer = trained(kind)
    encoder = encode.JsonEncoder(tokenizer, special, special)
    encoding = tokenizer.encode(text, special, allow_special=special)
    whole = {**asdict(encoding), "decoded": tokenizer.decode(encoding.ids)}
    assert "".join(encoder.encoding(text)) == encode.json_line(whole)
    assert "".join(encoder.id_lines([text])) == f"{encoding.ids}\n"
