"""The reading report: what was found in each file, and everything that was left out."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass, field, replace

from tokenizer_core.base.errors import Message, say

LISTED_SKIPS = 100
EXAMPLES = 3
SHOWN_LINES = 30


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: Message


@dataclass
class FileReport:
    """What reading found in one file. `format` is None for a file that was passed over."""

    name: str
    encoding: str | None = None
    format: str | None = None
    language: str | None = None
    """The language that its name gives, if read by language. A record's own field overrides it."""
    fields: list[str] = field(default_factory=list)
    other_fields: list[str] = field(default_factory=list)
    documents: int = 0
    dropped_bytes: int = 0
    skipped_count: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    split: str | None = None
    """The dataset split that its name puts it in, such as "train"."""
    source: str = ""

    def skip(self, line: int, reason: Message) -> None:
        """Record that the record on this line was left out."""
        self.skipped_count += 1
        if len(self.skipped) < LISTED_SKIPS:
            # The first records are held back to choose the fields, so skips come out of order.
            insort(self.skipped, Skipped(line, reason), key=lambda skipped: skipped.line)

    def note(self, message: Message) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def pass_over(self, reason: Message) -> None:
        """Record that the whole file was left out."""
        self.format = None
        self.skipped = []
        self.skipped_count = 0
        self.note(reason)

    def followed_by(self, later: FileReport, lines: int) -> FileReport:
        """Join this report with that of the next file split, which starts after `lines` lines."""
        skipped = [replace(each, line=each.line + lines) for each in later.skipped]
        fields = list(dict.fromkeys(self.fields + later.fields))
        others = dict.fromkeys(self.other_fields + later.other_fields)
        return replace(
            self,
            # A start that is all ASCII counts as UTF-8.
            encoding=later.encoding if self.encoding == "utf-8" else self.encoding,
            fields=fields,
            other_fields=[name for name in others if name not in fields],
            documents=self.documents + later.documents,
            dropped_bytes=self.dropped_bytes + later.dropped_bytes,
            skipped_count=self.skipped_count + later.skipped_count,
            skipped=(self.skipped + skipped)[:LISTED_SKIPS],
            notes=self.notes + [note for note in later.notes if note not in self.notes],
        )

    def all_notes(self) -> list[Message]:
        notes = list(self.notes)
        if self.dropped_bytes:
            notes.append(say("Undecodable bytes dropped: {count:,}.", count=self.dropped_bytes))
        if self.skipped:
            lines = ", ".join(str(skipped.line) for skipped in self.skipped[:10])
            more = ", ..." if self.skipped_count > 10 else ""
            count = self.skipped_count
            notes.append(
                say("Records skipped: {count:,} (line {at}).", count=count, at=lines + more)
            )
        if self.format and not self.documents:
            notes.append(say("It holds no text."))
        return notes


@dataclass
class RuleReport:
    """The lines that one cleaning rule dropped or changed."""

    rule: Message
    lines: int
    examples: list[str]

    def count(self, line: str) -> None:
        self.lines += 1
        if len(self.examples) < EXAMPLES and line.strip() and line[:200] not in self.examples:
            self.examples.append(line[:200])


@dataclass
class ReadingReport:
    files: list[FileReport] = field(default_factory=list)
    cleaning: list[RuleReport] = field(default_factory=list)
    first_lines: list[tuple[str, str | None]] = field(default_factory=list)
    """The first lines before and after cleaning. A dropped line becomes None."""

    def notes(self) -> list[tuple[str, Message]]:
        """Everything that was left out or changed, with the name of its file."""
        return [(file.name, note) for file in self.files for note in file.all_notes()]

    def splits(self) -> list[str]:
        """The dataset splits of all files, including the files that were left out."""
        return list(dict.fromkeys(file.split for file in self.files if file.split))

    def rule(self, name: Message) -> RuleReport:
        """The report of a rule. Sources that have the same rule share one."""
        if not any(each.rule == name for each in self.cleaning):
            self.cleaning.append(RuleReport(name, 0, []))
        return next(each for each in self.cleaning if each.rule == name)

    def add_cleaning(self, later: ReadingReport) -> None:
        self.first_lines = (self.first_lines + later.first_lines)[:SHOWN_LINES]
        for more in later.cleaning:
            rule = self.rule(more.rule)
            rule.lines += more.lines
            rule.examples = list(dict.fromkeys(rule.examples + more.examples))[:EXAMPLES]
