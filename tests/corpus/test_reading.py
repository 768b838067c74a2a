"""Files as people keep them, read with no options."""

import bz2
import csv
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from reading_support import CLEAN, lines, report
from support import INPUTS
from tokenizer_core import Corpus, InputError
from tokenizer_core.corpus import contents
from tokenizer_core.corpus.contents import RunningText
from tokenizer_core.corpus.files import list_files
from tokenizer_core.corpus.parallel_text import read_parallel

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = "\n".join(CLEAN) + "\n"
REFUSED = {
    "picture.txt": "not a text file",
    "numbers.csv": "date, price",
    "blank.txt": "holds no text",
    "lfs_pointer.jsonl": "Git LFS pointer: the real file was not fetched",
}
OTHER = ["documents", "novel.txt", "python_code.txt"]
ENGLISH = [
    "Well, the ferry was late again.",
    "Still, nobody seemed to mind.",
    "By noon, the fog had lifted.",
    "Later, we walked to the bridge.",
]


def table(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


@pytest.mark.parametrize(
    "name",
    sorted({path.name for path in INPUTS.iterdir()} - {*REFUSED, *OTHER}),
)
def test_every_input_gives_the_clean_text(name):
    assert lines(INPUTS / name) == CLEAN


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_corpus_is_refused(name):
    with pytest.raises(InputError, match=REFUSED[name]):
        lines(INPUTS / name)


def test_the_report_says_what_was_taken_and_skipped(toklab):
    file = toklab("read", INPUTS / "broken_line.jsonl", "--json")["files"][0]
    assert (file["encoding"], file["format"], file["fields"], file["documents"]) == (
        "utf-8",
        "jsonl",
        ["text"],
        8,
    )
    assert file["skipped"] == [
        {"line": 6, "reason": "no text in the chosen fields"},
        {"line": 11, "reason": "not valid JSON"},
    ]
    toklab("read", INPUTS / "one_bad_byte.txt")
    assert "Undecodable bytes dropped: 1" in toklab.notes
    assert report(INPUTS / "cut_short.txt").dropped_bytes == 1
    assert report(INPUTS / "lines_named.json").other_fields == ["id", "url"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "今天天气很好"),
        ("gb18030", TEXT + "𠮷😀€\n"),
        ("gb18030", "plain ASCII first\n" * 20_000 + TEXT),
        ("gbk", "# 读取文件\n" + "x = 1\n" * 5000 + "# 结束\n"),
        ("big5", "清晨的河邊起了霧，渡船比平時晚開了半個小時。\n"),
        ("shift_jis", "今朝は川に霧が出て、渡し船が三十分遅れました。\n"),
        ("euc-kr", "아침 강가에 안개가 끼어 나룻배가 늦게 떠났다.\n"),
        ("cp1252", "Le café était fermé – “déjà”, dit-elle.\n"),
        ("cp1252", "It\u2019s only one quote.\n"),
        ("cp1251", "Утром над рекой стоял туман, и паром опоздал на полчаса.\n" * 3),
        ("utf-16-be", TEXT),
        ("utf-16-le", "清晨的河边起了雾，渡船比平时晚开了半个小时。"),
        ("utf-16-le", "plain English, in two bytes\n"),
        ("utf-16-le", "ฉันชอบกินข้าว ทุกวัน\n"),
        ("utf-32", TEXT),
        ("utf-8-sig", "好"),
        ("utf-8", "one stray \0 in the text, 和中文\n"),
    ],
    ids=lambda value: value[:9],
)
def test_encodings(write, encoding, text):
    assert "".join(Corpus(write("a.txt", text.encode(encoding)))) == text


def test_many_bad_bytes_are_an_error(write):
    with pytest.raises(InputError, match="encoding="):
        lines(write("b.txt", TEXT.encode() * 600 + TEXT.encode("gbk") * 600))
    with pytest.raises(InputError, match="not valid utf-8"):
        lines(INPUTS / "notepad_gbk.txt", encoding="utf-8")
    assert lines(INPUTS / "utf16_no_bom.txt", encoding="utf-16") == CLEAN


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "header", [["id", "text", "label"], ["编号", "评论", "评分"], ["NR", "BEITRAG", "WERT"], None]
)
@pytest.mark.parametrize("title", [[], [["Export of March"], [], ["Created", "2026-03-31", ""]]])
def test_tables(write, separator, header, title):
    rows = [[number, line, "pos" if number % 2 else "neg"] for number, line in enumerate(CLEAN)]
    rows.insert(3, ["", "", ""])
    title = title if header else title[:2]
    text = table([*title, *([header] if header else []), *rows], separator)
    assert lines(write("export.dat", text)) == CLEAN


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize(
    "text",
    [
        "\n".join(ENGLISH),
        "白日依山尽,黄河入海流。\n欲穷千里目,更上一层楼。\n床前明月光,疑是地上霜。\n",
        "# Title\n\n| a | b |\n|---|---|\n| one thing | another thing |\n",
        "int a = 1;\nint b = 2;\nint c = 3;\nreturn a + b + c;\n",
        "\tindented line one\n\tindented line two\n\tindented line three\n",
        "[第一章] 渡口\n清晨的河边起了雾。\n",
        "[1] A footnote comes first.\n[2] And another one.\n",
        "{braces} open this sentence.\n",
        '"Hello," she said.\n"Good morning."\nHe nodded, and left.\n',
    ],
)
def test_prose_is_not_mistaken_for_a_table_or_json(write, name, text):
    assert lines(write(name, text)) == [line for line in text.split("\n") if line.strip()]


def test_edge_cases_of_cells(write):
    long = "很长的一格。" * 100_000
    assert list(
        Corpus(write("a.csv", table([["id", "text"], [1, long], [2, "两行\n一格。"]])))
    ) == [long, "两行\n一格。"]
    assert lines(write("b.csv", table([["text"], *([line] for line in CLEAN)]))) == CLEAN
    unquoted = "id,text,label\n" + "".join(f"{n},{line},pos\n" for n, line in enumerate(ENGLISH))
    assert lines(write("c.csv", unquoted)) == ENGLISH
    stray = ['"An opening quote, never closed.', *ENGLISH, '"Quoted" and then more words.']
    assert lines(write("d.tsv", "".join(f"{n}\t{line}\n" for n, line in enumerate(stray)))) == stray


RECORDS = [
    {"ID": f"a-{n}", "Body": line, "meta": {"url": f"https://example.org/{n}"}}
    for n, line in enumerate(CLEAN)
]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "value",
    [
        CLEAN,
        RECORDS,
        {"version": "1.0", "data": RECORDS},
        {"result": {"count": 8, "items": RECORDS}},
        {"train": RECORDS[:5], "test": RECORDS[5:]},
        {"sentences": CLEAN},
        {"text": dict(enumerate(CLEAN)), "label": dict.fromkeys(range(8), 1)},
        {f"doc{n}": record for n, record in enumerate(RECORDS)},
        {"title": CLEAN[0], "text": "\n".join(CLEAN[1:]), "tags": ["a", "b"]},
        [{"conversations": [{"from": "human", "value": line} for line in CLEAN]}],
    ],
)
def test_json_shapes(write, value, indent):
    assert lines(write("a.txt", dumps(value, indent=indent))) == CLEAN


def test_json_larger_than_any_buffer(write):
    records = [{"n": 10**n % 999_983, "text": f"{n}{CLEAN[n % 8]}"} for n in range(300)] * 200
    path = write("a.json", dumps({"name": "big", "data": records}))
    assert list(Corpus(path)) == [record["text"] for record in records]


def test_json_faults(write):
    path = write("a.jsonl", '{"text": "好\\ud83d的一天。"}\n')
    assert lines(path) == ["好的一天。"]
    assert "surrogates" in str(report(path).notes[0])
    with pytest.raises(InputError, match="line 3: this is not valid JSON"):
        lines(write("b.json", '[\n{"text": "好的。"},\n{"text": 好的}\n]'))
    with pytest.raises(InputError, match="cut short"):
        lines(write("c.json", dumps(RECORDS)[:-30]))


def test_json_as_python_and_people_write_it(write):
    text = '[{"text": "一格\t两格。", "score": NaN},\n{"text": "好\\udc00的一天。"},\n]'
    assert lines(write("a.json", text)) == ["一格\t两格。", "好的一天。"]


def test_a_new_format_is_one_function_and_one_entry(write, monkeypatch):
    def read(file):
        if not file.head.startswith("WEBVTT"):
            return None
        cues = "".join(file.text()).split("\n\n")[1:]
        return RunningText("new", (cue.partition("\n")[2] + "\n" for cue in cues))

    monkeypatch.setattr("tokenizer_core.corpus.readers.text.read_new", read, raising=False)
    new = contents.Reader("text", "read_new", ("new",))
    monkeypatch.setattr(contents, "READERS", (new, *contents.READERS))
    text = "WEBVTT" + "".join(f"\n\n00:0{n}.000 --> 00:09.000\n{s}" for n, s in enumerate(CLEAN))
    path = write("a.gz", gzip.compress(text.encode("gbk")))
    assert (lines(path), report(path).format) == (CLEAN, "new")
    assert lines(path, format="text")[0] == "WEBVTT"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", [[], [["My table"], []], [["Exported", "2026-01-01"]]])
def test_a_parallel_table_whose_cells_hold_commas(write, separator, title):
    rows = [["英文", "中文"], *zip(ENGLISH, CLEAN, strict=False)]
    path = write("a.txt", table([*title, *rows], separator))
    assert read_parallel(list_files([path])) == {"英文": ENGLISH, "中文": CLEAN[:4]}


def test_a_field_that_starts_late_is_taken(write):
    records = [{"text": CLEAN[0]}] * 1500 + [{"answer": CLEAN[1]}]
    assert lines(write("a.jsonl", "\n".join(map(dumps, records))))[-1] == CLEAN[1]


def test_choosing_fields(write):
    path = write("a.json", dumps({"data": RECORDS}))
    assert lines(path, text_fields=("meta.url", "id"))[:2] == ["a-0", "https://example.org/0"]
    assert lines(path, text_fields=("data[].Body",)) == CLEAN
    assert lines(INPUTS / "tabs_named.csv", text_fields=("2",))[0] == "生活"
    for asked in (("txt",), ("Body", "txt")):
        with pytest.raises(InputError, match=r"no field 'txt'\. It has: .*meta\.url"):
            lines(path, text_fields=asked)
    assert lines(INPUTS / "numbers.csv", format="text")[0] == "date,price"


def test_xlsx_with_a_title_and_two_sheets(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["三月评论"], [], ["编号", "内容"], *enumerate(CLEAN[:5])]:
        workbook.active.append(row)
    second = workbook.create_sheet()
    for row in [["Review", "Stars"], *([line, 5] for line in CLEAN[5:])]:
        second.append(row)
    workbook.create_sheet("About", 0).append(["Exported from the shop"])
    workbook.save(tmp_path / "book.bin")
    assert lines(tmp_path / "book.bin") == CLEAN
    assert report(tmp_path / "book.bin").fields == ["内容", "Review"]
    assert "About" in str(report(tmp_path / "book.bin").notes[0])


def test_nested_parquet_inside_a_zip(tmp_path):
    turns = [
        {"messages": [{"role": "user", "content": line}], "image": b"\x89\xff\0"} for line in CLEAN
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(turns), tmp_path / "t")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "t", "t")
    assert lines(tmp_path / "a.zip") == CLEAN


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_compression_in_several_frames_and_cut_short(write, module):
    data = module.compress(TEXT.encode("gbk"))
    assert lines(write("a.txt", data + data)) == CLEAN * 2
    with pytest.raises(InputError, match="damaged or cut short"):
        lines(write("b.txt", data[:-20]))


def test_tar_members_are_read_and_never_written_out(tmp_path):
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(INPUTS / "clean.txt", "../escaped.txt")
    assert lines(tmp_path / "a.tgz") == CLEAN
    assert not list(tmp_path.parent.rglob("escaped.txt"))


def test_a_folder_is_read_in_natural_order_and_says_what_it_passed_over(write, tmp_path):
    for number, line in zip((1, 2, 10, 11, 20, 21, 100, 101), CLEAN, strict=True):
        write(f"book/第{number}章.txt", line)
    write("book/.git/config", "hidden")
    write("book/cover.png", (INPUTS / "picture.txt").read_bytes())
    (tmp_path / "book" / "loop").symlink_to(tmp_path / "book")
    corpus = Corpus(tmp_path / "book")
    assert list(corpus) == CLEAN
    assert [(name, "not a text file" in str(note)) for name, note in corpus.report.notes()] == [
        ("cover.png", True)
    ]


def test_padding_after_separators_and_a_header_alone(write):
    text = "id, text\n" + "".join(f'{n}, "{line}"\n' for n, line in enumerate(ENGLISH))
    assert lines(write("a.csv", text)) == ENGLISH
    with pytest.raises(InputError, match="holds no text"):
        lines(write("b.csv", "id,text\n"))


def test_json_under_a_comment_or_in_a_fence(write):
    assert lines(write("a.json", f"// exported today\n{dumps(RECORDS, indent=1)}")) == CLEAN
    fenced = f"```json\n{dumps(RECORDS, indent=1)}\n```\n"
    assert lines(write("b.json", fenced)) == CLEAN
    assert report(write("c.md", f"{fenced}And then some prose.")).format == "text"


def jsonl(records):
    return "\n".join(map(dumps, records))


ASKED = ["怎么学英语", "今天吃什么好", "哪里能修自行车", "几点开门呀"]


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        (
            "a.jsonl",
            jsonl({"user": q, "assistant": a} for q, a in zip(ASKED, CLEAN, strict=False)),
            ["user", "assistant"],
        ),
        (
            "a.jsonl",
            jsonl({"q": q, "a": CLEAN[0] * 9 + q, "user": "张三"} for q in ASKED),
            ["q", "a"],
        ),
        (
            "a.jsonl",
            jsonl({"source": "The free encyclopedia, online", "d": line} for line in CLEAN),
            ["d"],
        ),
        (
            "a.csv",
            table(
                [
                    ["商品型号", "评价"],
                    *(["经典黑色加大码套装", w] for w in ("好", "不错", "很好", "差")),
                ]
            ),
            ["评价"],
        ),
        ("a.csv", table([["id", "en"], *zip(ENGLISH, ENGLISH, strict=True)]), ["id", "en"]),
        (
            "a.csv",
            table([["Time", "What did you see, and where?"], *enumerate(ENGLISH)]),
            ["What did you see, and where?"],
        ),
        (
            "a.txt",
            "".join(
                f"{e}\t{c}\tCC-BY 2.0 (France) Attribution: #{n}\n"
                for n, (e, c) in enumerate(zip(("Hi.", "Run!", "Wait.", "Go."), ASKED, strict=True))
            ),
            ["1", "2"],
        ),
        (
            "a.csv",
            table(
                [
                    ["n", "chat"],
                    *(
                        [n, dumps([{"role": "user", "content": line}])]
                        for n, line in enumerate(CLEAN)
                    ),
                ]
            ),
            ["chat.content"],
        ),
    ],
    ids=range(8),
)
def test_short_and_oddly_named_text_is_taken_and_boilerplate_is_not(write, name, text, fields):
    assert report(write(name, text)).fields == fields


def test_tables_that_no_library_wrote(write):
    quoted = ['"Wait, he said.', "She left at once.", 'Then he went too."']
    assert (
        lines(write("a.tsv", "".join(f"{n}\t{line}\n" for n, line in enumerate(quoted)))) == quoted
    )
    ragged = [*ENGLISH, "No comma in this one.", "Nor in this one."]
    assert (
        lines(write("b.csv", "".join(f"{n % 2},{line}\n" for n, line in enumerate(ragged))))
        == ragged
    )
    assert report(write("c.json", dumps({"text": CLEAN, "label": [1] * 8}))).skipped == []


@pytest.mark.parametrize(
    "text",
    [
        "第一章\t开始\n" + "".join(f"\t{line}\n" for line in CLEAN),
        '{\n"title": "A post"\n}\n\nAnd then the prose.\n',
        '["Hello," he said.]\nShe did not answer.\n',
    ],
)
def test_text_that_starts_like_something_else(write, text):
    assert "".join(Corpus(write("a.txt", text))) == text
