"""The libraries that exports are for, run as their users run them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CONVERSATION = [
    {"role": "user", "content": "北京的天气怎么样？"},
    {"role": "assistant", "content": "今天很好。"},
]
both_versions = pytest.mark.parametrize("version", ["installed", "4.57"])
needs_llama_cpp = pytest.mark.skipif(
    not shutil.which("llama-tokenize"), reason="llama.cpp's llama-tokenize is not on the PATH"
)
LLAMA_CPP = Path(os.environ.get("TOKLAB_TEST_LLAMA_CPP", "/nonexistent"))
needs_converter = pytest.mark.skipif(
    not (LLAMA_CPP / "convert_hf_to_gguf.py").exists(),
    reason="TOKLAB_TEST_LLAMA_CPP names no folder with llama.cpp's convert_hf_to_gguf.py",
)

_CALLS = """
import json, sys
sys.modules["torch"] = None
import transformers
folders, texts, conversation = json.load(sys.stdin)
answers = []
for folder in folders:
    remote = folder.endswith("word")
    t = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=remote)
    roles = ("bos", "eos", "unk", "pad", "mask", "cls", "sep")
    answers.append({
        "texts": [t(text)["input_ids"] for text in texts],
        "pair": dict(t(*texts[:2])),
        "roles": {role: getattr(t, role + "_token") for role in roles},
        "specials": sorted(t.all_special_ids),
        "max_length": min(t.model_max_length, 10**9),
        "padding_side": t.padding_side,
        "size": len(t),
        "ended": t.eos_token and t(texts[0] + t.eos_token, add_special_tokens=False)["input_ids"],
        "chat": t.chat_template and t.apply_chat_template(conversation, return_dict=False),
    })
print(json.dumps([transformers.__version__, answers]))
"""


def in_transformers(version, folders, texts):
    """For each folder, what AutoTokenizer gives for the calls that users make."""
    return run_with(version, _CALLS, [[*map(str, folders)], texts, CONVERSATION])


def run_with(version, script, request):
    """The script reads JSON, and prints its version of transformers and its answer."""
    oldest = os.environ.get("TOKLAB_TEST_OLDEST_PYTHON")
    if version != "installed" and not oldest:
        pytest.skip("TOKLAB_TEST_OLDEST_PYTHON names no Python with transformers 4.57")
    child = subprocess.run(
        [sys.executable if version == "installed" else oldest, "-c", script],
        input=json.dumps(request),
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr
    used, answers = json.loads(child.stdout.splitlines()[-1])
    assert version == "installed" or used.startswith(version)
    return answers


def in_llama_cpp(path, text, *options):
    command = ["llama-tokenize", "-m", path, "--stdin", "--ids", "--no-escape", "--log-disable"]
    return json.loads(subprocess.check_output([*command, *options], input=text.encode()))


def tiny_model(family, size, folder):
    """A random model, such as a Llama or a Qwen3, with that many rows, saved in `folder`."""
    pytest.importorskip("torch")
    import transformers

    config = getattr(transformers, f"{family}Config")(
        vocab_size=size,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        head_dim=16,
    )
    getattr(transformers, f"{family}ForCausalLM")(config).save_pretrained(folder)
