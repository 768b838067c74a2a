import sys
import unicodedata

import pytest

from tokenizer_app.cli.terminal import print_table

NAMES = ["char", "中文分词器", "[bold]x", "gpt2-medium", "unigram", "词:smile:"]
TABLE = [
    ["", *NAMES],
    ["Embedding parameters", *(f"{n},144,000" for n in range(10, 16))],
    ["简体中文", *(f"0.{n}25 jieba" for n in range(6))],
]


@pytest.fixture
def printed(capsys, monkeypatch):
    def printed(rows, columns, in_terminal, **options):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TTY_COMPATIBLE", "0")  # rich then writes no escape codes.
        monkeypatch.setattr(sys.stdout, "isatty", lambda: in_terminal)
        print_table(rows, **options)
        return [line for line in capsys.readouterr().out.splitlines() if line.strip(" ─")]

    return printed


def width(line):
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in line)


def test_in_a_pipe_each_row_is_one_line(printed):
    lines = printed(TABLE, 30, in_terminal=False)
    assert [line.split() for line in lines] == [" ".join(row).split() for row in TABLE]
    assert len(set(map(width, lines))) == 1


@pytest.mark.parametrize("columns", [28, 40, 60, 80, 200])
def test_a_terminal_shows_every_figure_whole(printed, columns):
    lines = printed(TABLE, columns, in_terminal=True)
    assert max(map(width, lines)) <= columns
    for row in TABLE:
        for cell in row[1:]:
            assert "\n".join(lines).count(cell) == 1


def test_a_long_label_wraps_before_the_table_is_split(printed):
    rows = [["", *"abcd"], ["Tokens of one character or less", *["0.165 jieba"] * 4]]
    lines = printed(rows, 80, in_terminal=True)
    assert [" ".join(line.split()) for line in lines] == [
        "a b c d",
        "Tokens of one" + " 0.165 jieba" * 4,
        "character or less",
    ]


def test_each_part_of_a_split_table_has_the_labels(printed):
    rows = [["Kind", "Size", "Lost", "Used"], ["bpe", "8,000", "0.125%", "99.25%"]]
    lines = printed(rows, 25, in_terminal=True, labels=2)
    assert [line.split() for line in lines[1::2]] == [
        ["bpe", "8,000", "0.125%"],
        ["bpe", "8,000", "99.25%"],
    ]


def test_a_name_wider_than_the_terminal_is_wrapped_and_not_truncated(printed):
    lines = printed([["", "龘" * 40], ["Tokens", "1,234"]], 30, in_terminal=True)
    assert max(map(width, lines)) <= 30
    assert "".join(lines).count("龘") == 40
    assert lines[-1].split() == ["Tokens", "1,234"]
