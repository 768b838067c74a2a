"""Token files, read back as nanoGPT and Megatron read them."""

import contextlib
import json
import pickle
import shutil
import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import sentencepiece
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from reading_support import zipped
from support import DATA, SAMPLES, documents, manual_lines, needs_data, trained
from tokenizer_core import Corpus, InputError, Tokenizer, evaluate, load, shard
from tokenizer_core.base import processes
from tokenizer_core.corpus import limits, passes
from tokenizer_core.formats import token_files
from tokenizer_core.formats.folder import save
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import BPE, WholeWords, numbered

EOS = 2


def expected_rows(tokenizer, texts):
    library = tokenizers.Tokenizer.from_str(tokenizer.definition.to_json())
    library.encode_special_tokens = True
    return [[*each.ids, EOS] for each in library.encode_batch(texts, add_special_tokens=False)]


def rows_in(path, dtype="<u2"):
    ids = np.fromfile(path, dtype)
    return [row.tolist() for row in np.split(ids, np.flatnonzero(ids == EOS) + 1)[:-1]]


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("kind", ["bpe", "unigram", "byte-bpe", "wordpiece"])
def test_documents_in_order_each_with_its_end(kind, tmp_path):
    tokenizer = trained(kind, special_tokens=("<unk>", "<s>", "</s>"))
    texts = [*documents() * 6, "text that spells </s> is text"]
    written = shard(tokenizer, texts, tmp_path / "out")
    rows = expected_rows(tokenizer, texts)
    assert rows_in(tmp_path / "out" / "train.bin") == rows
    assert (written.documents, written.tokens) == (len(texts), sum(map(len, rows)))


def test_the_command_holds_out_whole_documents_and_their_copies(toklab, tmp_path):
    save(trained("bpe"), tmp_path / "tok")
    arguments = ("shard", tmp_path / "tok", SAMPLES, SAMPLES, "--document", "line", "--out")
    said = toklab(*arguments, tmp_path / "out", "--holdout", "20%", "--json")
    rows = expected_rows(trained("bpe"), list(Corpus([SAMPLES] * 2, document="line")))
    tokens = sum(map(len, rows))
    assert said == {"documents": len(rows), "tokens": tokens, "dtype": "uint16", "lost_rate": 0}
    held = rows_in(tmp_path / "out" / "val.bin")
    assert 0.1 < len(held) / len(rows) < 0.3
    assert held == [row for row in rows if row in held]
    assert rows_in(tmp_path / "out" / "train.bin") == [row for row in rows if row not in held]
    toklab(*arguments, tmp_path / "out")
    assert sorted(files_in(tmp_path / "out")) == ["meta.json", "train.bin"]


def test_megatron_s_index_worked_by_hand(tmp_path, monkeypatch):
    monkeypatch.setattr(token_files, "_DOCUMENTS_AT_ONCE", 2)
    shard(trained("byte"), ["ab", "好", "c"], tmp_path, "megatron")
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, 3, 4)
    body = struct.pack("<3i3q4q", 3, 4, 2, 0, 6, 14, 0, 1, 2, 3)
    assert (tmp_path / "train.idx").read_bytes() == header + body


@pytest.mark.parametrize(
    ("size", "format", "dtype"),
    [(65_536, "bin", "uint16"), (65_537, "bin", "uint32"), (65_537, "megatron", "int32")],
)
def test_the_last_id_fits(size, format, dtype, tmp_path):
    model = WholeWords(vocab=numbered(map(str, range(size))), unknown="0")
    tokenizer = Tokenizer(Definition.of(model, ["2"], {"eos": "2"}))
    assert shard(tokenizer, [str(size - 1)], tmp_path, format).dtype == dtype
    assert rows_in(tmp_path / "train.bin", dtype) == [[size - 1, EOS]]


@pytest.mark.slow
def test_the_same_bytes_on_any_cores_and_on_a_cluster(tmp_path, write, monkeypatch):
    for number in range(8):
        write(f"corpus/{number}.txt", f"{number}\n".join(documents() * 2))
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 50_000)
    arguments = {"format": "megatron", "holdout": 0.1}
    corpus = Corpus(tmp_path / "corpus")
    shard(trained("bpe"), corpus, tmp_path / "cluster", scheduler="local", **arguments)
    for cores in (1, 5):
        monkeypatch.setattr(processes, "cores", lambda cores=cores: cores)
        shard(trained("bpe"), corpus, tmp_path / "here", **arguments)
        assert files_in(tmp_path / "here") == files_in(tmp_path / "cluster")


def test_a_failure_midway_leaves_the_earlier_files(tmp_path, write):
    shard(trained("bpe"), ["好书"], tmp_path / "out")
    before = files_in(tmp_path / "out")
    broken = write("a.json", json.dumps([{"text": text} for text in documents() * 30])[:-9])
    for out in ("out", "new/below"):
        with pytest.raises(InputError, match="not valid JSON"):
            shard(trained("bpe"), Corpus(broken), tmp_path / out)
    assert files_in(tmp_path / "out") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "out"]


@pytest.mark.parametrize(
    ("special_tokens", "arguments", "message"),
    [
        (("<unk>",), (), "no end token"),
        (("</s>",), ("--holdout", "10"), "from 0 to below 1"),
        (("</s>",), ("--holdout", "a tenth"), "not a share"),
        (("</s>",), ("--holdout", "0.000001"), "leaves one of the two files empty"),
        (("</s>",), ("--format", "npy"), "bin, megatron"),
    ],
)
def test_mistakes_are_explained(toklab, tmp_path, special_tokens, arguments, message):
    save(trained("char", special_tokens=special_tokens), tmp_path / "tok")
    out = tmp_path / "out"
    assert message in toklab(
        "shard", tmp_path / "tok", SAMPLES, "--out", out, *arguments, fails=True
    )
    assert not out.exists()


def ids_in(path):
    return np.fromfile(path, "<u2").tolist()


def book():
    """Chinese, English with blank and indented lines, and a line too long to be a document."""
    english = "\n\n".join(manual_lines()[:150])
    return f"{(SAMPLES / 'fiction.txt').read_text('utf-8')}{english}\n{'好书' * 11_000}\n  The end."


def with_dummy_prefix():
    """It puts a space before every text, as Llama 2 does."""
    return Tokenizer(
        replace(trained("bpe").definition, normalizer={"type": "Prepend", "prepend": " "})
    )


TOKENIZERS = {
    "bpe": lambda: trained("bpe"),
    "unigram": lambda: trained("unigram"),
    "byte-bpe": lambda: trained("byte-bpe"),
    "word": lambda: trained("word"),
    "dummy prefix": with_dummy_prefix,
    "symbols": lambda: trained("char", symbols=("of the", "is a")),
}


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_book_comes_out_whole_with_one_end_token(name, write, tmp_path, monkeypatch):
    tokenizer = TOKENIZERS[name]()
    monkeypatch.setattr(limits, "FILE_SPLIT_BYTES", 9000)
    written = shard(tokenizer, Corpus(write("book.txt", book())), tmp_path / "out")
    *ids, last = ids_in(tmp_path / "out" / "train.bin")
    assert (written.documents, last, EOS in ids) == (1, EOS, False)
    assert tokenizer.decode(ids) == " " * (name == "dummy prefix") + book()


@pytest.mark.parametrize("name", [*TOKENIZERS, "wordpiece", "classic-bpe"])
def test_the_ids_of_running_text_are_those_of_the_whole_file(name, write, tmp_path):
    specials = ("<unk>", "<s>", "</s>")
    tokenizer = TOKENIZERS.get(name, lambda: trained(name, special_tokens=specials))()
    lines = [*(SAMPLES / "news.txt").read_text("utf-8").split("\n"), *manual_lines()[:400]]
    text = "\n\n".join(line for line in lines if "，" in line or " the " in line)
    shard(tokenizer, Corpus(write("a.txt", text)), tmp_path / "out", allow_loss=True)
    assert ids_in(tmp_path / "out" / "train.bin") == [*tokenizer.encode(text).ids, EOS]


@needs_data
@pytest.mark.slow
def test_mistral_gives_austen_the_ids_that_sentencepiece_does(write, tmp_path):
    text = (DATA / "en" / "austen.txt").read_text("utf-8")[:300_000]
    shard(load(DATA / "mistral.model"), Corpus(write("a.txt", text)), tmp_path / "out")
    library = sentencepiece.SentencePieceProcessor(str(DATA / "mistral.model"))
    assert ids_in(tmp_path / "out" / "train.bin") == [*library.encode(text), EOS]


def lengths_in(index):
    content = index.read_bytes()
    return np.frombuffer(content, "<i4", struct.unpack_from("<Q", content, 18)[0], 34).tolist()


def test_files_members_and_records_each_end_once(write, tmp_path):
    texts = [f"{number}{book()}" for number in range(5)]
    write("c/a.txt", texts[0])
    write("c/b.zip", zipped({"1.txt": texts[1], "empty.txt": "", "2.txt": texts[2]}))
    write("c/more/c.jsonl", "\n".join(json.dumps({"text": text}) for text in texts[3:]))
    out = tmp_path / "c" / "out"
    for _ in range(2):  # The second time, the corpus's folder holds token files.
        written = shard(trained("bpe"), Corpus(tmp_path / "c"), out, "megatron")
    rows = rows_in(out / "train.bin")
    sizes = [*map(len, rows)]
    assert [trained("bpe").decode(row[:-1]) for row in rows] == texts
    assert (lengths_in(out / "train.idx"), written.documents) == (sizes, 5)
    meta = json.loads((out / "meta.json").read_bytes())
    assert {name: meta[name] for name in ("dtype", "vocab_size", "end_id", "tokens")} == {
        "dtype": "uint16",
        "vocab_size": trained("bpe").vocab_size,
        "end_id": EOS,
        "tokens": sum(sizes),
    }
    assert meta["sources"] == [
        {"name": "a", "tokens": sizes[0]},
        {"name": "b", "tokens": sum(sizes[1:3])},
        {"name": "more", "tokens": sum(sizes[3:])},
    ]


def test_a_hold_out_from_one_file_puts_no_end_token_in_mid_story(write, tmp_path):
    lines = [f"Line {number} 好。\n" for number in range(2000)]
    corpus = Corpus(write("a.txt", "".join(lines)))
    written = shard(trained("bpe"), corpus, tmp_path / "out", "megatron", holdout=0.2)
    sides = [ids_in(tmp_path / "out" / f"{side}.bin") for side in ("train", "val")]
    train, val = map(trained("bpe").decode, sides)
    assert (train + val).count("</s>") == 1
    assert any(side.endswith(f"{lines[-1]}</s>") for side in (train, val))
    held = val.removesuffix("</s>").splitlines(keepends=True)
    assert 0.1 < len(held) / len(lines) < 0.3
    assert train.removesuffix("</s>") == "".join(line for line in lines if line not in set(held))
    assert lengths_in(tmp_path / "out" / "val.idx") == [len(sides[1])] == [written.val_tokens]


class PicklingCluster:
    """It sends the tasks and their results as Dask does, but stays in this process."""

    def map(self, work, items):
        for item in items:
            yield pickle.loads(pickle.dumps(work(pickle.loads(pickle.dumps(item)))))


_LINES = st.lists(
    st.sampled_from(["a b\n", "好，书\n", "\n", "==\n", "x y", "drop me\n"]), max_size=12
)


@settings(max_examples=40)
@given(st.lists(_LINES, min_size=1, max_size=3), st.integers(5, 60), st.booleans())
def test_parts_join_up_to_what_one_process_writes(tmp_path_factory, files, size, is_sent):
    folder = tmp_path_factory.mktemp("parts")
    (folder / "c").mkdir()
    for number, lines in enumerate(files):
        (folder / "c" / f"{number}.txt").write_text(f"drop it\n{''.join(lines)}", "utf-8")
    records = (json.dumps({"text": f"Record number {n}."}) for n in range(8))
    (folder / "c" / "1.jsonl").write_text("\n".join(records))
    corpus = Corpus(folder / "c", drop_containing="drop", drop_repeated=is_sent)
    tokenizer = Tokenizer(
        replace(trained("byte").definition, normalizer={"type": "Prepend", "prepend": " "})
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "FILE_SPLIT_BYTES", size)
        patch.setattr(passes, "_SENT_CHARACTERS", size)
        written = shard(tokenizer, corpus, folder / "here", "megatron", holdout=0.5)
        resources = SimpleNamespace(cluster=PicklingCluster())
        patch.setattr(token_files, "using", lambda *_: contextlib.nullcontext(resources))
        assert shard(tokenizer, corpus, folder / "parts", "megatron", holdout=0.5) == written
    assert files_in(folder / "parts") == files_in(folder / "here")
    with_text = [file for file in corpus.report.files if file.documents and file.format == "text"]
    ids = [*ids_in(folder / "here" / "train.bin"), *ids_in(folder / "here" / "val.bin")]
    assert ids.count(EOS) == written.documents == 8 + len(with_text)


def test_a_document_too_long_for_megatron_becomes_several_sequences(tmp_path, monkeypatch):
    monkeypatch.setattr(token_files, "_LONGEST_SEQUENCE", 4)
    assert shard(trained("byte"), ["abc", "abcdefghi", "a"], tmp_path, "megatron").documents == 3
    assert lengths_in(tmp_path / "train.idx") == [4, 4, 4, 2, 2]


def never_read():
    pytest.fail("The refusal comes before any work.")
    yield


@pytest.mark.parametrize("is_ours", [False, True])
@pytest.mark.parametrize("name", ["train.bin", "val.bin", "train.idx", "val.idx", "meta.json"])
def test_a_file_that_it_did_not_write_is_refused(name, is_ours, tmp_path, write):
    out = tmp_path / "out"
    if is_ours:
        shard(trained("byte"), ["ab", "cd"], out)
    write(f"out/{name}", '{"files":{}}')  # As long as our train.bin.
    before = files_in(out)
    with pytest.raises(InputError, match="not as Tokenizer Lab wrote it"):
        shard(trained("byte"), never_read(), out)
    assert files_in(out) == before


def test_a_copy_of_our_files_is_replaced_but_not_a_meta_that_was_added_to(tmp_path):
    shard(trained("byte"), ["ab"], tmp_path / "out", "megatron")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)
    shard(trained("byte"), ["abc"], copy)
    assert sorted(files_in(copy)) == ["meta.json", "train.bin"]
    meta = json.loads((copy / "meta.json").read_bytes())
    (copy / "meta.json").write_text(json.dumps(meta | {"mine": 1}))
    with pytest.raises(InputError, match="not as Tokenizer Lab wrote it"):
        shard(trained("byte"), never_read(), copy)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path, write):
    def texts():
        yield "ab"
        write("out/val.bin", "theirs")

    (tmp_path / "out").mkdir()
    with pytest.raises(InputError, match=r"val\.bin exists"):
        shard(trained("byte"), texts(), tmp_path / "out")
    assert files_in(tmp_path / "out") == {"val.bin": b"theirs"}


def test_its_own_input_is_never_replaced(toklab, tmp_path, write):
    save(trained("byte"), tmp_path / "tok")
    text = write("in/train.bin", "Some text.")
    toklab("shard", tmp_path / "tok", text, "--out", text.parent, fails=True)
    assert files_in(text.parent) == {"train.bin": b"Some text."}
    shard(trained("byte"), ["ab"], tmp_path / "out")
    with pytest.raises(InputError, match="part of the corpus"):
        shard(trained("byte"), Corpus(tmp_path / "out" / "meta.json"), tmp_path / "out")


def test_the_loss_is_reported_and_over_one_percent_is_refused(toklab, tmp_path, write):
    save(trained("char", fallback=False), tmp_path / "tok")
    command = (
        "shard",
        tmp_path / "tok",
        write("a.txt", "今天龘靐齉爨好"),
        "--out",
        tmp_path / "o" / "p",
    )
    assert "loses 57.14% of the text" in toklab(*command, fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "tok"]
    assert toklab(*command, "--allow-loss", "--json")["lost_rate"] == 4 / 7
    write("a.txt", "今天好\n" * 24 + "今天好龘")
    assert "Text lost: 1.00%" in toklab(*command)


def test_characters_that_vanish_with_no_unknown_token_are_lost_too(tmp_path):
    model = BPE(vocab=numbered(["好", "书", "</s>"]), merges=())
    tokenizer = Tokenizer(Definition.of(model, ["</s>"], {"eos": "</s>"}))
    assert shard(tokenizer, ["好书龘靐", "书"], tmp_path, allow_loss=True).lost_rate == 2 / 5
    deleting = components.replacing({"String": "x"}, "")
    tokenizer = Tokenizer(replace(trained("byte").definition, normalizer=deleting))
    assert shard(tokenizer, ["axb", "c"], tmp_path, allow_loss=True).lost_rate == 1 / 4


@pytest.mark.parametrize("kind", ["bpe", "word", "wordpiece"])
def test_the_loss_is_the_lost_rate_of_evaluate(kind, write, tmp_path):
    tokenizer = trained(kind, fallback=False, special_tokens=("<unk>", "<s>", "</s>"))
    corpus = Corpus(write("a.txt", "".join(f"今天很好，龘靐 กิน {n}\n" for n in range(300))))
    (row,) = evaluate([tokenizer], corpus).rows
    assert (
        shard(tokenizer, corpus, tmp_path / "o", allow_loss=True).lost_rate == row["lost_rate"] > 0
    )
