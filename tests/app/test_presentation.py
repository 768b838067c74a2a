import csv
import io

import pytest

from tokenizer_app import escaping
from tokenizer_app.samples import samples
from tokenizer_app.view import markup
from tokenizer_app.view.language_charts import named
from tokenizer_app.view.translation import in_language
from tokenizer_app.web import server


def test_a_formula_stays_text_in_a_csv():
    rows = [{"name": name, "x": -1.5, "x_interval": None} for name in ("=1+1", "@a", " -2", "好")]
    table = list(csv.reader(io.StringIO(escaping.as_csv(rows).decode("utf-8-sig"))))
    assert table[0] == ["name", "x", "x_low", "x_high"]
    assert [row[:2] for row in table[1:]] == [[n, "-1.5"] for n in ("'=1+1", "'@a", "' -2", "好")]


def test_a_name_is_safe_as_a_file_name():
    assert escaping.file_stem('../我的 "BPE" 8,000; $(x)') == "我的-bpe-8000-x"
    assert escaping.file_stem("///") == "tokenizer"


def test_markup_escapes_content_and_attributes_once():
    inner = markup.tag("i", "", "<s>&\x1b", title='"><')
    assert (
        markup.tag("p", "a", inner)
        == '<p class="a"><i title="&quot;&gt;&lt;">&lt;s&gt;&amp;‹1B›</i></p>'
    )


@pytest.mark.parametrize(
    ("address", "headers", "variable", "shared"),
    [
        ("127.0.0.1", {"Host": "localhost:8501"}, "", False),
        ("::1", {"Host": "[::1]:8501"}, "0", False),
        ("127.0.0.1", {"Host": "localhost:8501"}, "1", True),
        ("0.0.0.0", {"Host": "localhost:8501"}, "", True),
        (None, {"Host": "localhost:8501"}, "", True),
        ("127.0.0.1", {"Host": "lab.example"}, "", True),
        ("127.0.0.1", {"Host": "127.0.0.1:8501", "X-Forwarded-For": "192.0.2.1"}, "", True),
    ],
)
def test_only_loopback_is_local(address, headers, variable, shared, monkeypatch):
    monkeypatch.setenv("TOKLAB_SHARED", variable)
    assert server.is_shared(address, headers) is shared


def test_samples_are_large_varied_and_labelled():
    text = b"".join(samples()["chinese"].contents().values())
    lines = [line for line in text.decode().split("\n") if len(line) > 15]
    assert len(text) > 100_000
    assert len(set(lines)) == len(lines)
    for sample in samples().values():
        assert sum(map(len, sample.contents().values())) > 10_000
        assert ("Model-written" in sample.note) == bool(sample.files)


@pytest.mark.parametrize(
    ("code", "english", "chinese"),
    [
        ("my", "Burmese (my)", "缅甸语（my）"),
        ("zh-CN", "Chinese (zh-CN)", "中文（zh-CN）"),
        ("news", "news", "news"),
    ],
)
def test_languages_are_named_for_the_reader(code, english, chinese):
    for reader, expected in (("en", english), ("zh", chinese)):
        with in_language(reader):
            assert named(code) == expected


def test_a_long_name_keeps_the_end_that_tells_it_apart():
    assert markup.shortened("openai-community/gpt2", 18) == "gpt2"
    assert markup.shortened("Byte BPE 32,000 50/30/20 like qwen2", 24) == "Byte BPE…0/20 like qwen2"
