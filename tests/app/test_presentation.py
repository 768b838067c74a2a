import csv
import io

import pytest

from tokenizer_app import downloads
from tokenizer_app.samples import samples
from tokenizer_app.view import markup
from tokenizer_app.web import server


def test_a_formula_stays_text_in_a_csv():
    rows = [{"name": name, "x": -1.5, "x_interval": None} for name in ("=1+1", "@a", " -2", "好")]
    table = list(csv.reader(io.StringIO(downloads.as_csv(rows).decode("utf-8-sig"))))
    assert table[0] == ["name", "x", "x_low", "x_high"]
    assert [row[:2] for row in table[1:]] == [[n, "-1.5"] for n in ("'=1+1", "'@a", "' -2", "好")]


def test_a_name_is_safe_as_a_file_name():
    assert downloads.file_stem('../我的 "BPE" 8,000; $(x)') == "我的-bpe-8000-x"
    assert downloads.file_stem("///") == "tokenizer"


def test_markup_escapes_content_and_attributes_once():
    inner = markup.tag("i", "", "<s>&\x1b", title='"><')
    assert (
        markup.tag("p", "a", inner)
        == '<p class="a"><i title="&quot;&gt;&lt;">&lt;s&gt;&amp;‹1B›</i></p>'
    )


@pytest.mark.parametrize(
    ("address", "host", "variable", "shared"),
    [
        ("127.0.0.1", "localhost", "", False),
        ("::1", "::1", "0", False),
        ("127.0.0.1", "localhost", "1", True),
        ("0.0.0.0", "localhost", "", True),
        (None, "localhost", "", True),
        ("127.0.0.1", "lab.example", "", True),
    ],
)
def test_only_loopback_is_local(address, host, variable, shared, monkeypatch):
    monkeypatch.setenv("TOKLAB_SHARED", variable)
    assert server.is_shared(address, host) is shared


def test_samples_are_large_varied_and_labelled():
    text = b"".join(samples()["chinese"].contents().values())
    lines = [line for line in text.decode().split("\n") if len(line) > 15]
    assert len(text) > 100_000
    assert len(set(lines)) == len(lines)
    for sample in samples().values():
        assert sum(map(len, sample.contents().values())) > 10_000
        assert ("Model-written" in sample.note) == bool(sample.files)
