"""Records, how the rows of a table become records, and the signs that tell prose from labels."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from statistics import fmean
from typing import Any

import regex

from tokenizer_core.base.errors import InputError, say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.report import FileReport

Record = tuple[int, Any]
"""The line on which a record starts, and its value as JSON would hold it."""

RecordBatch = tuple[Sequence[int], list[Any]]
"""The line numbers and the values of several records."""

BARE = "(value)"
"""The field name of a record that is a bare string."""

Row = tuple[int, list[str]]
"""The line on which a row of a table starts, and its cells."""

SAMPLE_ROWS = 200
TITLE_ROWS = 12
PROSE_WORDS = 4
"""Values with this many words on average are taken for sentences."""
_JUDGED_CHARS = 400

_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
_UNSPACED_ALPHABET = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")
_WORD = regex.compile(r"(?V1)[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+")
_MACHINE = re.compile(
    r"""[a-z][a-z0-9+.-]*://\S+ | www\.\S+          # an address
      | [!-~]*[\d_/\\@=][!-~]* | \w+(\.\w+)+        # an id, a path or a file name
      | [\d\s:/.,+\-年月日时分秒TZ]+ (?:[ap]m|utc|gmt)?   # a date or a number
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_SENTENCE_MARK = re.compile(r"[。！？，；…、।؟።]|[^\W\d][.!?,](?:\s|$)")
_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")

_TEXT_NAMES = re.compile(
    "(text|content|body|sentence|paragraph|passage|article|document|review|comment|message"
    "|instruction|input|output|prompt|response|completion|question|answer|query|context|chosen"
    "|rejected|summary|abstract|utterance|dialogue|history|value|code|reply|post|tweet|title"
    "|headline|human|assistant|system)s?|问|答|내용|본문"
    "|.*(文本|内容|內容|正文|句子|评论|評論|评价|評價|问题|問題|回答|答案|回复|留言|摘要|标题|本文)"
)
_ASKERS = re.compile("user|用户|用戶")
_ANSWERERS = re.compile("assistant|bot|chatbot|gpt|ai|agent|客服|助手")
_OTHER_NAMES = re.compile(
    "(id|idx|index|uid|uuid|guid|key|hash|url|uri|link|path|file|filename|label|tag|category|class"
    "|type|role|from|speaker|author|user|username|name|email|lang|language|date|time|timestamp|at"
    "|score|rating|star|count|price|split|license|model|version|domain|sentiment|status)s?"
    "|.*(编号|編號|序号|标签|標籤|类别|類別|分类|类型|链接|网址|时间|日期|评分|作者|用户|昵称|角色)"
)


@dataclass(frozen=True)
class InBatches:
    """Records that come in batches. Their text is extracted several times as fast."""

    batches: Iterable[RecordBatch]

    def __iter__(self) -> Iterator[Record]:
        for lines, values in self.batches:
            yield from zip(lines, values, strict=True)


def flatten(record: Any, file: str, line: int) -> list[tuple[str, str]]:
    """List the path and the text of each leaf of a record.

    For example, {"a": [{"b": "x"}, {"b": "y"}]} gives ("a.b", "x") and ("a.b", "y").
    """
    leaves: list[tuple[str, str]] = []

    def visit(value: Any, path: str, depth: int) -> None:
        if isinstance(value, str):
            leaves.append((path or BARE, value))
        elif depth > limits.MAX_DEPTH:
            raise too_deep(file, line)
        elif isinstance(value, dict):
            for key, item in value.items():
                visit(item, f"{path}.{key}" if path else key, depth + 1)
        elif isinstance(value, list | tuple):
            for item in value:
                visit(item, path, depth + 1)
        elif isinstance(value, bytes):  # Older Parquet writers do not mark strings as such.
            text = value.decode(errors="replace")
            leaves.append((path, "" if "\ufffd" in text or "\0" in text else text))
        else:
            leaves.append((path or BARE, "" if value is None else str(value)))

    visit(record, "", 0)
    return leaves


def too_deep(file: str, line: int) -> InputError:
    return InputError(
        "{file}, line {line}: values are nested more than {limit} deep. Flatten the records.",
        file=file,
        line=line,
        limit=limits.MAX_DEPTH,
    )


# Tables


def records_of(rows: Iterable[Row], report: FileReport, separator: str = "") -> Iterator[Record]:
    """Turn a table's rows into records. Columns with no header are named by number, from 1."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        return
    layout = find_layout([cells for _, cells in sample])
    for line, _ in sample[: layout.start]:
        report.skip(line, say("a title above the table"))
    header = sample[layout.start][1] if layout.has_header else []
    body = sample[layout.start + layout.has_header :]
    width = len(header) or usual_width([cells for _, cells in body])
    names = _column_names(header, width)
    sampled = [cells for _, cells in body if len(cells) == width]
    words = [mean_words(column(sampled, index)) for index in range(width)]
    longest = max(range(width), key=lambda i: (words[i], names_text(names[i]), i))
    for line, cells in chain(body, rows):
        if cells == header:
            report.skip(line, say("the header, repeated"))
            continue
        if len(cells) > width and filled(cells[width:]):
            if not separator:
                width = len(cells)
                names = _column_names(header, width)
            else:
                # An unquoted separator can only have come from the column that holds prose.
                end = longest + len(cells) - width + 1
                cells[longest:end] = [separator.join(cells[longest:end])]
                report.note(
                    say(
                        "Some rows have more cells than the table has columns. The extra cells "
                        "were joined to the column {name}.",
                        name=names[longest],
                    )
                )
        yield line, dict(zip(names, map(_cell_value, cells), strict=False))


def _column_names(header: Sequence[str], width: int) -> list[str]:
    names: dict[str, None] = {}
    for index in range(width):
        name = (header[index].strip() if index < len(header) else "") or str(index + 1)
        names[f"{name} ({index + 1})" if name in names else name] = None
    return list(names)


def _cell_value(cell: str) -> Any:
    """Parse a cell that holds JSON, as one with a conversation often does."""
    if cell.startswith(('[{"', '{"', '["')):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the header, or of the first row of data. Rows before it are a title."""
    has_header: bool


def find_layout(rows: Sequence[Sequence[str]]) -> Layout:
    """Find the title and the header, from the first rows of a table that are not empty."""
    usual = Counter(map(filled, reversed(rows))).most_common(1)[0][0]
    least = min(usual, 2)
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if filled(row) >= max(least, usual - 1) and _is_header(row, rows[index + 1 :]):
            below = rows[index + 1 :]
            if not (below and filled(below[0]) > filled(row) and _is_header(below[0], below[1:])):
                return Layout(index, has_header=True)
        elif filled(row) >= usual and mean_words(row) * len(row) >= 2 * PROSE_WORDS:
            break
    wide = (index for index, row in enumerate(rows[:TITLE_ROWS]) if filled(row) >= least)
    return Layout(next(wide, 0), has_header=False)


def _is_header(row: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row is a header: some cell is unlike those below it, and none is plainly data."""
    body = [other for other in body if other != row]
    over_numbers = False  # A cell with words stands over a column that has none.
    named = False  # A cell reads like the name of a column.
    wordy = False  # A cell is long, or a sentence.
    for index, cell in enumerate(cell.strip() for cell in row):
        if not cell:
            continue
        below = column(body, index)
        words = words_in(cell)
        if not any(char.isalpha() for char in cell) or cell in below:
            return False
        words_below = mean_words(below)
        is_sentence = is_punctuated(cell)
        wordy |= len(cell) > 80 or (is_sentence and words > 2)
        over_numbers |= bool(below) and words > 0 and words_below == 0
        named |= not is_sentence and (
            (words < PROSE_WORDS and (names_text(cell) or names_other(cell)))
            or (filled(row) > 1 and words_below >= max(PROSE_WORDS, 3 * words) and words < 3)
            or (cell.isidentifier() and cell.isascii() and words_below >= PROSE_WORDS)
        )
    # A survey's header asks whole questions, and stands over a column of times or numbers.
    return (over_numbers and filled(row) > 1) if wordy else (over_numbers or named)


def filled(cells: Sequence[str]) -> int:
    """The number of cells that are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def column(rows: Sequence[Sequence[str]], index: int) -> list[str]:
    """The cells of one column that are not blank."""
    return [row[index].strip() for row in rows if index < len(row) and row[index].strip()]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The smallest number of cells that many rows have. Unquoted separators only add cells."""
    widths = Counter(map(len, rows))
    common = (width for width, count in widths.items() if width > 1 and count >= len(rows) / 5)
    return min(common, default=widths.most_common(1)[0][0])


# Telling prose from ids and labels


def words_in(value: str) -> float:
    """Roughly how many words: 4 for "我爱北京天安" and for "I love my city", 0 for an address."""
    value = value.strip()[:_JUDGED_CHARS]
    if _MACHINE.fullmatch(value):
        return 0
    return (
        len(_WORD.findall(value))
        + len(_UNSPACED.findall(value)) / 1.5
        + len(_UNSPACED_ALPHABET.findall(value)) / 4
    )


def mean_words(values: Sequence[str]) -> float:
    return fmean(map(words_in, values)) if values else 0


def is_punctuated(value: str) -> bool:
    return bool(_SENTENCE_MARK.search(value[:_JUDGED_CHARS]))


def _last_word(name: str) -> str:
    """The last word says what a field holds: "review_id" an id, and "userReview" a review."""
    parts = _NAME_PARTS.findall(name)
    return parts[-1].lower() if parts else ""


def names_text(name: str) -> bool:
    """Whether a field of this name usually holds the text."""
    return bool(_TEXT_NAMES.fullmatch(_last_word(name)))


def names_other(name: str) -> bool:
    """Whether a field of this name usually holds an id, a label, a date or the like."""
    return bool(_OTHER_NAMES.fullmatch(_last_word(name)))


def names_user_turn(name: str, others: Iterable[str]) -> bool:
    """Whether this is a "user" field beside an "assistant": it then holds what the user said."""
    answered = any(_ANSWERERS.fullmatch(_last_word(other)) for other in others)
    return answered and bool(_ASKERS.fullmatch(_last_word(name)))
