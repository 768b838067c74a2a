import random
from functools import cache

import jieba
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import DATA, documents, needs_data
from tokenizer_core import InputError
from tokenizer_core.tokenizer.jieba import (
    UserWord,
    WordSegmenter,
    parse_dictionary,
    private_jieba,
    word_segmenter,
)

plain_jieba = cache(private_jieba)
PIECES = [*"ab19CT+#&._%- 好超恤的\r\n㐀𠀀鿖豈１é", "C++", "AT&T", "北京", "γ射线", "3.5%"]


@pytest.mark.slow
@pytest.mark.parametrize("hmm", [True, False])
@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
def test_cuts_equal_jiebas(hmm, text):
    assert word_segmenter((), hmm).cut(text) == plain_jieba().lcut(text, HMM=hmm)


def test_ascii_joined_by_punctuation():
    assert WordSegmenter().cut("Node.js和a_i和GPT-4o") == [
        *("Node", ".", "js", "和", "a", "_", "i", "和", "GPT", "-", "4o")
    ]


@pytest.mark.slow
@needs_data
def test_cuts_equal_jiebas_on_real_lines():
    lines = [line for path in sorted(DATA.glob("zh/*")) for line in path.read_text().split("\n")]
    cutter = WordSegmenter()
    for line in random.Random(0).sample(lines, 3000):
        assert cutter.cut(line) == plain_jieba().lcut(line)


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines", [["江大桥 900000 nr", "绝绝子", "北京 3", "e-mail"], ["北京 0", "绝绝子"]]
)
def test_dictionary_cuts_as_jiebas_own_loader_does(lines, monkeypatch, tmp_path):
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())
    texts = [*documents()[::3], "南京市长江大桥发e-mail说北京绝绝子"]
    cutter = WordSegmenter(parse_dictionary(lines))
    ours = [cutter.cut(text) for text in texts]
    assert not jieba.finalseg.Force_Split_Words
    reference = jieba.Tokenizer()
    reference.tmp_dir = str(tmp_path)
    reference.load_userdict(iter(lines))
    assert ours == [reference.lcut(text) for text in texts]
    assert "绝绝子" in ours[-1]


def test_one_users_dictionary_does_not_reach_another():
    assert WordSegmenter([UserWord("爱北京")]).cut("我爱北京") == ["我", "爱北京"]
    assert WordSegmenter().cut("我爱北京") == ["我", "爱", "北京"]


def test_no_jieba_cache_is_read_or_written(tmp_path, monkeypatch):
    import marshal
    import tempfile

    (tmp_path / "jieba.cache").write_bytes(marshal.dumps(({"我爱": 9, "我": 0}, 9)))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert private_jieba().lcut("我爱北京") == ["我", "爱", "北京"]
    assert [path.name for path in tmp_path.iterdir()] == ["jieba.cache"]


def test_dictionary_lines():
    assert parse_dictionary(["云计算 5 n", "", "台中\t7", "好用 a"]) == (
        UserWord("云计算", 5),
        UserWord("台中", 7),
        UserWord("好用"),
    )
    with pytest.raises(InputError, match="Line 2"):
        parse_dictionary(["好", "词 " + "9" * 30])


@pytest.mark.parametrize("text", ["常在较陡峭的礁岸", "哈" * 101, "龘靐齉爩鱻麤"])
def test_ties_and_near_ties_fall_as_in_jieba(text):
    assert WordSegmenter().cut(text) == plain_jieba().lcut(text)
