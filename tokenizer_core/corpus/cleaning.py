"""Cleaning rules: dropping lines and HTML tags, and counting what each rule dropped."""

import html
import html.entities
import re
import sqlite3
import weakref
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise

import regex
from xxhash import xxh3_64_intdigest

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.corpus import limits
from tokenizer_core.corpus.report import SHOWN_LINES, ReadingReport

_SPACES = re.compile(r"[^\S\n]+")
_MAX_PATTERN_REPEATS = 100_000
_LINES_IN_MEMORY = 500_000

BLOCK_TAGS = frozenset(
    """address article aside blockquote body br caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p
    pre section summary table td textarea th tr ul""".split()  # noqa: SIM905
)
"""A line ends where one of these starts or ends."""
_INLINE_TAGS = """a abbr audio b big button cite code col colgroup del em embed font head html i
    iframe img input ins kbd label link mark meta o:p picture ruby small source span strike strong
    sub sup tbody tfoot thead time title tt u video wbr""".split()  # noqa: SIM905

_ATTRIBUTES = r"(?:\s[^<>=]*+=[^<>]*+)?\s*+/?"
_TAG = re.compile(
    rf"<(?:(?P<code>script|style){_ATTRIBUTES}>(?:(?!</?(?P=code)).)*+</(?P=code)\s*+>"
    r"|!--(?:(?!<!--|-->).)*+-->|!doctype[^<>]*+>"
    rf"|/?(?P<name>{'|'.join([*sorted(BLOCK_TAGS), *_INLINE_TAGS])}){_ATTRIBUTES}>)",
    re.IGNORECASE | re.DOTALL,
)
_TAG_OR_LINE_END = re.compile(f"{_TAG.pattern}|\n", _TAG.flags)
_ENTITY = re.compile(r"&(?:#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|([A-Za-z][A-Za-z0-9]{1,31};))")


@dataclass(frozen=True)
class Cleaning:
    """The cleaning rules. The report counts a dropped line under the first rule that drops it."""

    normalize_whitespace: bool = False
    drop_empty: bool = False
    drop_containing: tuple[str, ...] = ()
    drop_starting: tuple[str, ...] = ()
    drop_matching: tuple[str, ...] = ()
    min_line_length: int = 0
    drop_repeated: bool = False
    strip_markup: bool = False

    def __post_init__(self) -> None:
        if "" in (*self.drop_containing, *self.drop_starting, *self.drop_matching):
            raise InputError("A cleaning rule with no text would drop every line. Remove it.")
        for pattern in self.drop_matching:
            _compile(pattern)

    def names(self) -> list[str]:
        """Name the rules that are set, for a tokenizer's card. Their texts may be private.

        >>> Cleaning(drop_empty=True, drop_containing=("a", "b"), min_line_length=5).names()
        ['drop_empty', 'drop_containing (2 given)', 'min_line_length 5']
        """
        names = []
        for name, value in asdict(self).items():
            if value is True:
                names.append(name)
            elif value and isinstance(value, int):
                names.append(f"{name} {value}")
            elif value:
                names.append(f"{name} ({len(value)} given)")
        return names


class Cleaner:
    """Applies a Cleaning in one pass over a corpus, and adds what each rule did to `report`.

    The cleaners of a pass share `repeats`, so a line is dropped if another source had it first.
    """

    def __init__(self, cleaning: Cleaning, report: ReadingReport, repeats: "Repeats") -> None:
        self.report = report
        self._strips = cleaning.strip_markup
        if self._strips:
            self._stripped = report.rule(say("lines with tags or entities stripped"))
        self._normalize = cleaning.normalize_whitespace
        if self._normalize:
            self._tidied = report.rule(say("lines with whitespace tidied"))
        self._rules = [
            (report.rule(rule), drops) for rule, drops in _dropping_rules(cleaning, repeats)
        ]
        self.active = bool(self._strips or self._normalize or self._rules)

    def clean(self, text: str) -> str:
        """Clean every line of a text, keeping its last line end if a line is left."""
        body = text.removesuffix("\n")
        if self._strips and has_markup(body):
            lines = _lines_with_whole_tags(body)
            cleaned = list(map(self._strip_line, lines))
        else:
            lines = body.split("\n")
            cleaned = list(map(self._clean_line, lines))
        shown = self.report.first_lines
        for before, after in zip(lines[: SHOWN_LINES - len(shown)], cleaned, strict=False):
            shown.append((before[:200], after and after[:200]))
        kept = [line for line in cleaned if line is not None]
        return "\n".join(kept) + text[len(body) :] if kept else ""

    def _strip_line(self, line: str) -> str | None:
        """Strip and clean a line. Without its tags it may become several lines, or None."""
        if (stripped := without_markup(line)) == line:
            return self._clean_line(line)
        self._stripped.count(line)
        return "\n".join(filter(None, map(self._clean_line, stripped.split("\n")))) or None

    def _clean_line(self, line: str) -> str | None:
        """Return the cleaned line, or None if a rule drops it."""
        if self._normalize and (tidy := _SPACES.sub(" ", line).strip()) != line:
            self._tidied.count(line)
            line = tidy
        for rule, drops in self._rules:
            if drops(line):
                rule.count(line)
                return None
        return line


def _dropping_rules(
    cleaning: Cleaning, repeats: "Repeats"
) -> Iterator[tuple[Message, Callable[[str], bool]]]:
    """Each rule's description, and its test for a line to drop."""
    if cleaning.drop_empty:
        yield say("empty lines"), lambda line: not line.strip()
    for text in cleaning.drop_containing:
        yield say("lines that contain {text}", text=text), partial(_contains, text)
    for text in cleaning.drop_starting:
        yield say("lines that start with {text}", text=text), partial(_starts_with, text)
    for text in cleaning.drop_matching:
        yield say("lines that match {text}", text=text), partial(_matches, _compile(text))
    if (least := cleaning.min_line_length) > 0:
        rule = say("lines under {count} characters", count=least)
        yield rule, lambda line: len(line.strip()) < least
    if cleaning.drop_repeated:
        yield say("repeated lines"), repeats


def _contains(text: str, line: str) -> bool:
    return text in line


def _starts_with(text: str, line: str) -> bool:
    # Chinese novels indent each line with two wide spaces, banners included.
    return line.startswith(text) or line.lstrip().startswith(text)


def _compile(pattern: str) -> regex.Pattern[str]:
    repeats = 1
    for count in re.findall(r"\{([0-9]{1,20})", pattern):
        repeats *= max(1, int(count))
    try:
        # The regex module unrolls counted repeats while compiling, which has no time limit.
        if repeats > _MAX_PATTERN_REPEATS and re.search(r"\)\{|\{[0-9]{6}", pattern):
            raise regex.error("its repeat counts are too large")
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InputError(
            "{pattern} is not a usable regular expression ({reason}). Fix it, or drop lines that "
            "contain a plain text.",
            pattern=repr(pattern),
            reason=str(error),
        ) from error


def _matches(pattern: regex.Pattern[str], line: str) -> bool:
    try:
        return bool(pattern.search(line, timeout=limits.PATTERN_SECONDS))
    except TimeoutError as error:
        raise InputError(
            "The pattern {pattern} took more than {seconds:g} s on one line. Simplify it: a "
            "repeat inside a repeat is the usual cause.",
            pattern=repr(pattern.pattern),
            seconds=limits.PATTERN_SECONDS,
        ) from error


class Repeats:
    """Tells whether a line has been seen before.

    The hashes of the first lines are kept in memory, and those of later ones in a temporary file.
    """

    def __init__(self) -> None:
        self._first: set[int] = set()
        self._later: sqlite3.Connection | None = None

    def __call__(self, line: str) -> bool:
        if not (line := line.strip()):
            return False
        key = xxh3_64_intdigest(line.encode()) - 2**63  # SQLite's integers are signed.
        if key in self._first:
            return True
        if len(self._first) < _LINES_IN_MEMORY:
            self._first.add(key)
            return False
        if self._later is None:
            # A database with no name is a temporary file that is deleted when it is closed.
            self._later = sqlite3.connect("", check_same_thread=False)
            self._later.execute("PRAGMA journal_mode = OFF")
            self._later.execute("PRAGMA cache_size = -30000")
            self._later.execute("CREATE TABLE seen (key INTEGER PRIMARY KEY)")
            weakref.finalize(self, self._later.close)
        return not self._later.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount


# HTML tags and entities in text


def has_markup(text: str) -> bool:
    if "<" in text and _TAG.search(text):
        return True
    return "&" in text and any(_character(found) != found[0] for found in _ENTITY.finditer(text))


def without_markup(text: str) -> str:
    """Strip tags and decode entities. A block tag ends a line, and a line of only tags goes."""
    stripped, tags = _TAG.subn(_line_end, text)
    if tags:
        stripped = "\n".join(filter(str.strip, stripped.split("\n")))
    return without_entities(stripped)


def without_entities(text: str) -> str:
    """Decode entities. Unlike html.unescape alone, this leaves "?id=1&copy=2" as it is."""
    return _ENTITY.sub(_character, text)


def _lines_with_whole_tags(text: str) -> list[str]:
    """Split text into lines, but not at a line end inside a tag, a comment or a script."""
    ends = [found.start() for found in _TAG_OR_LINE_END.finditer(text) if found[0] == "\n"]
    return [text[start + 1 : end] for start, end in pairwise([-1, *ends, len(text)])]


def _line_end(tag: re.Match[str]) -> str:
    return "\n" if (tag["name"] or "").lower() in BLOCK_TAGS else ""


def _character(entity: re.Match[str]) -> str:
    known = not entity[1] or entity[1] in html.entities.html5
    return html.unescape(entity[0]) if known else entity[0]
