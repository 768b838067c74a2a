"""Fetching a tokenizer by name, from a mock of the Hub."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import ROOT
from tokenizer_core import InputError, load
from tokenizer_core.formats.hub import STALL_SECONDS, Location, location_of
from tokenizer_core.formats.loader import load_from_hub

pytestmark = pytest.mark.slow

FOLDERS = ROOT / "tests" / "pretrained"
BERT = {
    "vocab.txt": b"[UNK]\n[CLS]\n[SEP]\nriver\n",
    "tokenizer_config.json": json.dumps({"model_max_length": 77}).encode(),
}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        name = self.path.rpartition("/")[2]
        hub.paths.append(self.path)
        if hub.is_silent:
            return hub.closed.wait()
        status = hub.statuses.get(
            name, hub.statuses.get("*", 200 if name in hub.files else hub.lacking)
        )
        data = hub.files[name] if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", hub.code)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command == "GET":
            size = -(-len(data) // hub.parts) or 1
            for start in range(0, len(data), size):
                self.wfile.write(data[start : start + size])
                time.sleep(hub.pause if name == "vocab.txt" else 0)

    do_GET = do_HEAD

    def log_message(self, *_):
        """Quiet."""


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(files=BERT, statuses={}, code="EntryNotFound", is_silent=False)
        vars(server).update(parts=1, pause=0, lacking=404, paths=[], closed=threading.Event())
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.delenv("HF_HUB_CACHE", raising=False)
        yield server
        server.closed.set()
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "code", "message"),
    [
        (401, "GatedRepo", "is gated"),
        (403, "GatedRepo", "is gated"),
        (401, "RepoNotFound", "Check the spelling"),
        (404, "", "Check the spelling"),
        (403, "", r"refused its files \(HTTP 403\).*HF_ENDPOINT"),
        (503, "", "cannot be reached .*HF_ENDPOINT"),
    ],
)
def test_a_hub_that_refuses_or_is_out_of_order(hub, status, code, message):
    hub.statuses, hub.code = {"*": status}, code
    with pytest.raises(InputError, match=message):
        load("a/b")


@pytest.mark.full
def test_a_silent_hub_is_given_up_on_and_the_cache_is_used(hub, toklab):
    assert toklab("encode", "a/b", "river", "--json")["ids"] == [3]
    assert "Asking Hugging Face for a/b" in toklab.notes
    hub.is_silent = True
    cached = load("a/b")
    assert cached.definition.config.settings["model_max_length"] == 77
    assert f"no answer in {STALL_SECONDS} s" in cached.notes[0]
    with pytest.raises(InputError, match="HF_ENDPOINT"):
        load("a/other")


@pytest.mark.full
def test_a_slow_download_that_keeps_arriving_is_waited_for(hub):
    words = "".join(f"word{number}\n" for number in range(3000)).encode()
    hub.files = {"vocab.txt": BERT["vocab.txt"] + words}
    hub.parts, hub.pause = STALL_SECONDS + 3, 1
    assert load("a/b").vocab_size == 3004


def test_offline_a_cached_vocab_txt_loads(hub, monkeypatch):
    load("a/b")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert load("a/b").encode("river").ids == [3]


def test_a_config_that_fails_to_arrive_is_not_left_out(hub):
    hub.statuses = {"tokenizer_config.json": 502}
    for _ in range(2):  # The second time, nothing of the first may stand in for the whole.
        with pytest.raises(InputError, match="cannot be reached"):
            load("a/b")


@pytest.mark.parametrize("file", ["tokenizer_config.json", "tokenizer.json"])
def test_a_refused_file_is_not_taken_for_one_that_the_model_lacks(hub, file):
    hub.statuses, hub.code = {file: 403}, ""
    for _ in range(2):
        with pytest.raises(InputError, match=rf"\({file}: HTTP 403\).*HF_ENDPOINT"):
            load("a/b")


def test_a_refused_chat_template_gets_a_note(hub):
    hub.statuses, hub.code = {"chat_template.jinja": 403}, ""
    (note,) = load("a/b").notes
    assert "chat_template.jinja: HTTP 403" in note


def test_a_mirror_that_refuses_whatever_a_model_lacks(hub):
    hub.lacking, hub.code = 403, ""
    tokenizer = load("a/b")
    assert tokenizer.definition.config.settings["model_max_length"] == 77
    assert "tokenizer_config.json" not in tokenizer.notes[0]
    hub.statuses = {"tokenizer_config.json": 403}
    assert "tokenizer_config.json" in load("a/other").notes[0]


@pytest.mark.parametrize("refused", ["*", "tokenizer_config.json"])
def test_a_whole_cached_copy_stands_in_for_what_is_refused(hub, refused):
    load("a/b")
    hub.statuses, hub.code = {refused: 403}, ""
    cached = load("a/b")
    assert cached.definition.config.settings["model_max_length"] == 77
    assert "HTTP 403), so the cached copy was used" in cached.notes[0]


@pytest.mark.parametrize(
    ("address", "location"),
    [
        ("https://huggingface.co/a/b", Location("a/b")),
        (" https://www.huggingface.co/a/b.c/ ", Location("a/b.c")),
        ("hf.co/a/b", Location("a/b")),
        ("hf.co/gpt2", Location("gpt2")),
        ("huggingface.co/gpt2/tree/main", Location("gpt2")),
        ("http://HuggingFace.co/a/b?library=transformers#usage", Location("a/b")),
        ("https://huggingface.co/a/b/discussions/3", Location("a/b")),
        ("https://huggingface.co/a/b/tree/main/", Location("a/b")),
        ("https://huggingface.co/a/tree/tree/v1.0", Location("a/tree", "v1.0")),
        ("https://huggingface.co/a/b/tree/refs%2Fpr%2F3", Location("a/b", "refs/pr/3")),
        ("https://huggingface.co/a/b/commit/0f1e2d", Location("a/b", "0f1e2d")),
        ("https://huggingface.co/a/b/tree/main/tokenizer_2", Location("a/b", folder="tokenizer_2")),
        ("https://huggingface.co/a/b/resolve/main/tokenizer.json?download=true", Location("a/b")),
        ("https://huggingface.co/a/b/blob/v2/x/y/vocab.txt", Location("a/b", "v2", "x/y")),
    ],
)
def test_an_address_is_read_as_a_model(address, location):
    assert location_of(address) == location


@pytest.mark.parametrize("path", ["", "/", "/datasets/a/b", "/a/b/c", "/a/b/tree/main/../../c"])
def test_an_address_of_no_model_is_refused(path):
    with pytest.raises(InputError, match="not the address of a model"):
        load(f"https://huggingface.co{path}")


def test_an_address_is_fetched_from_the_endpoint_with_its_revision_and_folder(hub, toklab):
    address = f"https://huggingface.co/a/b/tree/v2/words/?x={'y' * 300}"
    assert toklab("encode", address, "river", "--json")["ids"] == [3]
    folders = {path.rpartition("/")[0] for path in hub.paths if path.startswith("/a/")}
    assert folders == {"/a/b/resolve/v2/words"}
    assert load(address).definition.config.settings["model_max_length"] == 77
    hub.statuses = {"*": 503}
    assert load(address).name == "a/b/words@v2"
    with pytest.raises(InputError, match="cannot be reached"):
        load("hf.co/a/b")  # The cache has only the other revision.


@pytest.mark.parametrize(
    ("name", "file", "pattern"),
    [
        ("tekken.json", "tekken/tekken.json", None),
        ("tiktoken.model", "tiktoken_named_pattern/tiny.tiktoken", "cl100k_base"),
    ],
)
def test_other_files_are_fetched(hub, name, file, pattern):
    hub.files = {name: (FOLDERS / file).read_bytes()}
    assert (
        load("a/b", pattern=pattern).get_vocab()
        == load(FOLDERS / file, pattern=pattern).get_vocab()
    )


def test_a_cached_private_model_is_not_lent_to_those_with_no_token(hub):
    load("a/private")
    hub.statuses, hub.code = {"*": 401}, "RepoNotFound"
    assert load("a/private").vocab_size == 4
    with pytest.raises(InputError, match="no tokenizer called"):
        load_from_hub("a/private", None, use_token=False)
