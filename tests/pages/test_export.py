import json

from support import SAMPLE_CORPORA, SAMPLES, folder_bytes, trained
from tokenizer_app.workspace import runs, scheduler
from tokenizer_core import load
from workspace_support import added

DESTINATION = "Where is it going?"


def test_a_chat_tokenizer_like_qwen2_goes_to_transformers_and_llama_cpp(visitor, write):
    added(visitor.workspace, (SAMPLES / "chat.txt").read_bytes(), "chat.txt")
    visitor.open("train")
    visitor.press("Train")
    visitor.choose("What model is it for?", "One like Qwen2")
    visitor.choose("Chat template", "ChatML")
    visitor.choose("Kinds", "BPE")
    visitor.press("Train")
    assert len(visitor.texts("tl-run")) == 6
    assert "The split of qwen2 changes the number of tokens" in visitor.all_text

    visitor.go_to("export")
    assert "like qwen2" in visitor.chosen("Tokenizer")
    assert "through the chat template" in visitor.text("tl-success")
    assert visitor.texts("tl-warning") == []
    assert len(visitor.texts("tl-marked")) == 4
    visitor.set("System", "**简短**回答")
    markers = visitor.texts("tl-marked")
    assert (len(markers), markers[0]) == (6, "<|im_start|>1")

    visitor.choose(DESTINATION, "llama.cpp")
    assert "NFC" in visitor.text("tl-warning")
    archive = write("gguf.zip", visitor.download("Download zip"))
    assert load(archive).special_tokens["eos"] == "<|im_end|>"


def test_the_corpus_in_hand_becomes_token_files(trained_visitor, toklab, tmp_path):
    visitor = trained_visitor
    visitor.open("export")
    visitor.download_zip().extractall(tmp_path / "tok")
    visitor.choose("Read by", "Megatron")
    visitor.choose("For validation", "10%")
    visitor.press("Encode the corpus")
    out = tmp_path / "out"
    corpus = SAMPLE_CORPORA / "zh"
    toklab("shard", tmp_path / "tok", corpus, "--out", out, "--format=megatron", "--holdout=0.1")
    archive = visitor.download_zip("Download the token files")
    files = {name: archive.read(name) for name in archive.namelist()}
    assert b"np.memmap" in files.pop("README.md")
    assert files == folder_bytes(out)


def test_lost_text_is_refused_until_it_is_allowed(visitor):
    added(visitor.workspace, (SAMPLES / "news.txt").read_bytes() + "龘".encode() * 1000)
    lossy = trained("char", fallback=False)
    runs.add(visitor.workspace, "0" * 16, runs.PRETRAINED, lossy, None, 0)
    visitor.open("export", tokenizer="0" * 16)
    assert visitor.download("Download zip")
    visitor.press("Encode the corpus")
    assert "so nothing was written" in visitor.text("tl-error")
    visitor.set("Allow over 1% of the text to be lost", True)
    visitor.choose("For validation", "10%")
    visitor.press("Encode the corpus")
    meta = json.loads(visitor.download_zip("Download the token files").read("meta.json"))
    assert meta["lost_rate"] > 0.01


def test_the_chosen_run_stays_until_its_final_run_exists(trained_visitor, monkeypatch):
    visitor = trained_visitor
    visitor.open("export")
    visitor.choose("Tokenizer", "Unigram 8,000")
    visitor.choose(DESTINATION, "tiktoken")
    assert "It cannot go to tiktoken" in visitor.text("tl-warning")
    with monkeypatch.context() as patch:  # The job then leaves no run, as when it is cancelled.
        patch.setattr(scheduler, "start", lambda workspace, job: None)
        visitor.press("Train it on all of the corpus")
    assert visitor.chosen("Tokenizer") == "Unigram 8,000"
    runs.rename(visitor.workspace, visitor.control("Tokenizer").value, "mine")
    visitor.run()
    visitor.press("Train it on all of the corpus")
    assert visitor.chosen("Tokenizer") == "mine, all text"
