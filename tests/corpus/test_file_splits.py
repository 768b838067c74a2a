import gzip
import json

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import INPUTS, SAMPLES
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import cleaning, limits

NEWS = (SAMPLES / "news.txt").read_text("utf-8")
LINES = [line for line in NEWS.split("\n") if line]


def in_file_splits(path, size, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "FILE_SPLIT_BYTES", size)
        corpus = Corpus(path, **options)
        return list(corpus), corpus.report, len([*corpus.file_splits()])


@given(
    st.lists(st.sampled_from(["好", "ab", "\n", "\r\n", "好" * 30]), max_size=40),
    st.integers(1, 30),
)
def test_file_splits_join_up_to_the_file(tmp_path_factory, parts, size):
    path = tmp_path_factory.mktemp("s") / "a.txt"
    text = "书书\n" + "".join(parts)
    path.write_bytes(text.encode())
    documents, report, splits = in_file_splits(path, size)
    assert "".join(documents) == text.replace("\r\n", "\n")
    assert splits == -(-len(text.encode()) // size)
    assert [(file.name, file.documents) for file in report.files] == [("a.txt", len(documents))]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030"])
def test_the_start_of_a_file_settles_the_encoding(write, encoding):
    documents, report, splits = in_file_splits(write("a.txt", NEWS.encode(encoding)), 3000)
    assert ("".join(documents), report.files[0].encoding) == (NEWS, encoding.removesuffix("-sig"))
    assert splits > 5


def test_chinese_after_file_splits_of_ascii_is_still_detected(write):
    text = "plain words\n" * 30_000 + NEWS
    documents, report, _ = in_file_splits(write("a.txt", text.encode("gb18030")), 180_000)
    assert ("".join(documents), report.files[0].encoding) == (text, "gb18030")


def test_json_lines_read_as_they_do_whole(write):
    # Late in the file the label holds sentences, and a split by itself would take it as text.
    records = [
        {"label": "news" if n < 1000 else LINES[n % 9], "text": LINES[n % 90]} for n in range(1500)
    ]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    lines[3] = lines[1400] = "{broken"
    path = write("a.jsonl", "\n".join(lines))
    options = {"min_line_length": 30}
    documents, report, splits = in_file_splits(path, 40_000, **options)
    assert (documents, report) == in_file_splits(path, 10**9, **options)[:2]
    assert [skipped.line for skipped in report.files[0].skipped] == [4, 1401]
    assert (report.files[0].fields, splits > 3) == (["text"], True)


def test_files_whose_lines_do_not_stand_alone_stay_whole(write):
    table = "label,text\n" + "".join(f'1,"{line}\n{line}"\n' for line in LINES)
    for name, data in {
        "a.csv": table,
        "a.json": json.dumps([{"text": line} for line in LINES], indent=1),
        "a.txt.gz": gzip.compress(NEWS.encode()),
        "a.txt": NEWS.encode("utf-16"),
        "mac.txt": NEWS.replace("\n", "\r"),
    }.items():
        path = write(name, data)
        assert in_file_splits(path, 1000) == (list(Corpus(path)), in_file_splits(path, 10**9)[1], 1)


def test_urls_read_as_paths_do(tmp_path):
    names = ["chapters.zip", "excel_gbk.csv", "shard.jsonl.gz", "train.parquet"]
    system = fsspec.filesystem("memory")
    for name in [*names, "clean.txt"]:
        hidden = ".hidden/" if name == "clean.txt" else ""
        system.pipe(f"/{tmp_path.name}/{hidden}{name}", (INPUTS / name).read_bytes())
    assert list(Corpus(f"memory://{tmp_path.name}")) == list(
        Corpus(INPUTS / name for name in names)
    )
    assert "".join(in_file_splits((SAMPLES / "news.txt").as_uri(), 3000)[0]) == NEWS
    with pytest.raises(InputError, match="no file or folder memory://nothing"):
        Corpus("memory://nothing")
    with pytest.raises(
        InputError, match=r"a\.txt cannot be opened \(Protocol not known"
    ) as refusal:
        Corpus("nosuch://me:secret@store/a.txt")
    assert "secret" not in str(refusal.value)


@given(st.lists(st.text("ab ", max_size=3), max_size=60))
def test_repeats_are_told_alike_in_memory_and_on_disk(lines):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cleaning, "_LINES_IN_MEMORY", 2)
        found = list(map(cleaning.Repeats(), lines))
    bare = [line.strip() for line in lines]
    assert found == [bool(line) and line in bare[:index] for index, line in enumerate(bare)]


@pytest.mark.parametrize("encoding", ["gb18030", "big5"])
def test_a_file_split_with_little_chinese_is_read_in_the_encoding_of_its_file(write, encoding):
    chinese = "今天天氣很好，我們去公園散步。\n" * 200
    plain = "plain words\n" * 30_000
    text = f"{plain}{chinese}{plain}Signed, 魯迅\n"
    assert "".join(in_file_splits(write("a.txt", text.encode(encoding)), 300_000)[0]) == text


def test_a_field_that_only_a_later_file_split_has_is_found(write):
    lines = [
        json.dumps({"id": n} | {"content": LINES[0]} if n > 1200 else {"id": n})
        for n in range(1300)
    ]
    path = write("folder/a.jsonl", "\n".join(lines))
    for named in (path, path.parent):
        documents, report, _ = in_file_splits(named, 5000, text_fields="content")
        assert (documents, report) == in_file_splits(named, 10**9, text_fields="content")[:2]
    with pytest.raises(InputError, match="has no field 'text'"):
        in_file_splits(path, 5000, text_fields="text")
