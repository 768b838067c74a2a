"""What stands between two printed lines of a paragraph: a space, nothing, or a hyphen."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from tokenizer_core.reading.pdf.characters import CJK, HAS_CJK, SOUTHEAST_ASIAN
from tokenizer_core.reading.pdf.pages import Page

HYPHENS = "-\u2010\xad"
_MOST_WORDS = 10_000
_RECENT_PAGES = 16
_UNSPACED = re.compile(f"[{CJK}{SOUTHEAST_ASIAN}]")
_SPACED_LATIN = re.compile(f"[A-Za-z0-9] [{CJK}]|[{CJK}] [A-Za-z0-9]")
_WORD = re.compile(r"[\w\u2010-]*")
_FIRST_PARTS = {"self", "well", "half", "ill", "non", "quasi", "pseudo", "cross", "so", "e", "x"}
_FIRST_PARTS |= {"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"}
_FIRST_PARTS |= {"high", "low", "long", "short", "full", "open", "real", "large", "small"}
_FIRST_PARTS |= {"two", "three", "first", "second", "third", "old", "good"}
_LAST_PARTS = {"based", "specific", "oriented", "driven", "related", "friendly", "level", "called"}
_LAST_PARTS |= {"known", "term", "free", "scale", "defined", "aware", "only", "looking", "bit"}
_ENDING = re.compile(r"(?:e[rd]|est|ers|ing|ly|ness|ity|ize|ary|ish|light|land|way|cut)\w{0,3}")
_PREFIXES = {"un", "in", "de", "pre", "re", "com", "or", "ex", "up", "down", "pro"}


class LineEnds:
    """Tells a real hyphen from a typesetter's by how the document spells its words elsewhere."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._older_words: set[str] = set()
        self._unread: deque[str] = deque(maxlen=_RECENT_PAGES)
        self._hyphenates = False

    def learning_from(self, pages: Iterable[Page]) -> Iterator[Page]:
        for page in pages:
            self._unread.append("\n".join([line.text for line in page.lines])[:20_000])
            yield page

    def _learn(self) -> None:
        """Waits for a hyphen, since many documents have none at a line's end."""
        while self._unread:
            if len(self._words) > _MOST_WORDS:
                self._older_words = self._words
                self._words = set()
            # The halves of a broken word must not count as words.
            text = self._unread.popleft().replace("\u2010", "-").replace("-\n", "\0")
            self._words.update(text.lower().split())

    def before(self, line: str, following: str) -> str:
        """`line` as it is written when `following` comes straight after it."""
        last = line[-1]
        if last in HYPHENS:
            return self._at_hyphen(line, following)
        if last.isascii() and following[0].isascii():
            is_address = last in "/_" and "://" in line.rpartition(" ")[2]
            return line if is_address else line + " "
        if last in "—–" and line[-2:-1] != " ":
            return line
        sides = last + following[0]
        unspaced = _UNSPACED.findall(sides)
        if not unspaced:
            is_chinese = any(mark in "“”‘’…—" for mark in sides) and HAS_CJK.search(line[-3:])
            return line if is_chinese else line + " "
        if len(unspaced) == 2 or not sides.isalnum():
            return line
        # Chinese writers differ on a space beside a Latin word, so these two lines decide.
        is_spaced = not HAS_CJK.search(sides) or _SPACED_LATIN.search(f"{line}\n{following}")
        return line + " " if is_spaced else line

    def _at_hyphen(self, line: str, following: str) -> str:
        if line[-1] == "\xad":
            return line[:-1]
        if line[-2:-1] in " ":
            return line + " "
        if line[-2] == "-":
            return line + " " if line[-3:-2] == " " else line
        head = _leading_word(line[-2:-60:-1])[::-1]
        tail = _leading_word(following[:60])
        if not (head[-1:].isalpha() and tail[:1].isalpha()) or HAS_CJK.search(head[-1] + tail[0]):
            return line
        self._learn()
        if self._has((head + tail).lower()):
            self._hyphenates = True
            return line[:-1]
        if tail in ("and", "or", "und", "oder"):
            return line + " "  # As in "pre- and post-war".
        return line if self._is_compound(head, tail) else line[:-1]

    def _is_compound(self, head: str, tail: str) -> bool:
        if tail[0].isupper() != head.isupper() and (tail[0].isupper() or len(head) > 1):
            return True
        head, tail = head.lower(), tail.lower()
        if self._has(f"{head}-{tail}"):
            return True
        if _ENDING.fullmatch(tail) and not self._has(tail):
            return False
        if "-" in head + tail or head in _FIRST_PARTS:
            return True
        if head in _PREFIXES:
            return False
        are_words = min(len(head), len(tail)) > 2 and self._has(head) and self._has(tail)
        return tail in _LAST_PARTS or (are_words and not self._hyphenates)

    def _has(self, word: str) -> bool:
        forms = (word, word + ",", word + ".", word + "s", word.removesuffix("s"))
        return not (self._words.isdisjoint(forms) and self._older_words.isdisjoint(forms))


def _leading_word(text: str) -> str:
    match = _WORD.match(text)
    return match[0].replace("\u2010", "-").strip("-") if match else ""
