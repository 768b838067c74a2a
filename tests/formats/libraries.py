"""The libraries that exports are for, run as their users run them.

Importing transformers takes seconds, so each version has one process for the whole test run.
`fork_server.py` gives every request a fresh fork of it.
"""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from importlib import metadata
from pathlib import Path

import pytest

from tokenizer_core.base.processes import ChildFailedError, child_environment

CONVERSATION = [
    {"role": "user", "content": "北京的天气怎么样？"},
    {"role": "assistant", "content": "今天很好。"},
]
both_versions = pytest.mark.parametrize("version", ["installed", "4.57"])
LLAMA_CPP = Path(os.environ.get("TOKLAB_TEST_LLAMA_CPP", "/nonexistent"))


def _needing(is_there, reason):
    """Only .ci/full installs llama.cpp."""
    return lambda test: pytest.mark.full(pytest.mark.skipif(not is_there, reason=reason)(test))


needs_llama_cpp = _needing(
    shutil.which("llama-tokenize"), "llama.cpp's llama-tokenize is not on the PATH"
)
needs_converter = _needing(
    (LLAMA_CPP / "convert_hf_to_gguf.py").exists(),
    "TOKLAB_TEST_LLAMA_CPP names no folder with llama.cpp's convert_hf_to_gguf.py",
)

_CALLS = """
import json, sys, transformers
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
    used, answers = json.loads(run_script(version, script, json.dumps(request)).splitlines()[-1])
    assert used.startswith(metadata.version("transformers") if version == "installed" else version)
    return answers


def run_script(version, script, input="", folder="."):
    """What the script prints, in a Python with that version of transformers."""
    status, output, errors = _ask_server(version, {"script": script}, input, folder, {})
    assert status == 0, errors
    return output


def ask_fork(module, request, seconds=None, **environment):
    """Stands in for `ask_child`. pytest's own timeout takes the place of `seconds`."""
    job = {"module": module}
    status, output, errors = _ask_server("installed", job, json.dumps(request), ".", environment)
    if status:
        raise ChildFailedError((errors.strip() or f"status {status}").splitlines()[-1][:300])
    return json.loads(output.splitlines()[-1])


_SERVERS = {}
_ONE_AT_A_TIME = threading.Lock()


def _ask_server(version, job, input, folder, environment):
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as modules:
        environment = {**os.environ, "HF_MODULES_CACHE": modules, **environment}
        where = {"folder": str(Path(folder).absolute()), "environment": environment}
        # A server is put back only once it has replied, so an interrupted test leaves no reply.
        server = _SERVERS.pop(version, None) or _start_server(version)
        print(json.dumps({**job, **where, "input": input}), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
        _SERVERS[version] = server
        return reply


def _start_server(version):
    script = Path(__file__).with_name("fork_server.py")
    if version == "installed":
        command = [sys.executable, "-P", script, "tokenizer_core.formats.registry"]
        environment = child_environment(HF_HUB_OFFLINE="1")
    elif oldest := os.environ.get("TOKLAB_TEST_OLDEST_PYTHON"):
        command = [oldest, "-P", script]
        environment = {**os.environ, "HF_HUB_OFFLINE": "1", "PYTHONUTF8": "1"}
    else:
        pytest.skip("TOKLAB_TEST_OLDEST_PYTHON names no Python with transformers 4.57")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen(command, env=environment, text=True, **pipes)
    atexit.register(server.kill)
    return server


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
