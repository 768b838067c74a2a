"""Dropping lines that the user asked to drop, and counting them rule by rule."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial

import regex

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.corpus.repeats import Repeats
from tokenizer_core.reading import limits, markup
from tokenizer_core.reading.report import SHOWN_LINES, ReadingReport, RuleReport

_SPACES = re.compile(r"[^\S\n]+")
_MAX_PATTERN_REPEATS = 100_000


@dataclass(frozen=True)
class Cleaning:
    """Rules for lines. A line is charged to the first rule here that drops it."""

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
        """The rules that are set, for publishing. A rule's texts may be private, so they stay out.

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


def _compile(pattern: str) -> regex.Pattern[str]:
    repeats = 1
    for count in re.findall(r"\{([0-9]{1,20})", pattern):
        repeats *= max(1, int(count))
    try:
        # regex unrolls counted repeats as it compiles, where no time limit applies.
        if repeats > _MAX_PATTERN_REPEATS and re.search(r"\)\{|\{[0-9]{6}", pattern):
            raise regex.error("its repeat counts are too large")
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise InputError(
            "{pattern} is not a usable regular expression ({reason}). Mend it, or drop lines that "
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


def _contains(text: str, line: str) -> bool:
    return text in line


def _starts_with(text: str, line: str) -> bool:
    # Chinese novels indent each line with two wide spaces, banners included.
    return line.startswith(text) or line.lstrip().startswith(text)


def _dropping_rules(cleaning: Cleaning) -> Iterator[tuple[Message, Callable[[str], bool]]]:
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
        yield say("repeated lines"), Repeats()


class Cleaner:
    """Applies a Cleaning to one pass over a corpus, and reports what each rule did."""

    def __init__(self, cleaning: Cleaning) -> None:
        self._normalize = cleaning.normalize_whitespace
        self._tidied = RuleReport(say("lines with whitespace tidied"), 0, [])
        self._rules = [
            (RuleReport(rule, 0, []), drops) for rule, drops in _dropping_rules(cleaning)
        ]
        self.report = ReadingReport(cleaning=[rule for rule, _ in self._rules])
        if self._normalize:
            self.report.cleaning.insert(0, self._tidied)
        self._strips = cleaning.strip_markup
        self._stripped = RuleReport(say("lines with tags or entities stripped"), 0, [])
        if self._strips:
            self.report.cleaning.insert(0, self._stripped)
        self.active = bool(self.report.cleaning)

    def clean(self, text: str) -> str:
        """Clean every line of a text, keeping its last line end if a line is left."""
        body = text.removesuffix("\n")
        if self._strips and markup.has_markup(body):
            lines = markup.lines_with_whole_tags(body)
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
        """Without its tags, a line may be several lines, or none."""
        if (stripped := markup.without_markup(line)) == line:
            return self._clean_line(line)
        self._stripped.count(line)
        return "\n".join(filter(None, map(self._clean_line, stripped.split("\n")))) or None

    def _clean_line(self, line: str) -> str | None:
        """The line as it is kept, or None."""
        if self._normalize and (tidy := _SPACES.sub(" ", line).strip()) != line:
            self._tidied.count(line)
            line = tidy
        for rule, drops in self._rules:
            if drops(line):
                rule.count(line)
                return None
        return line
