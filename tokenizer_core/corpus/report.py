"""What reading found in each file, and everything that it left out."""

from __future__ import annotations

from bisect import insort
from dataclasses import dataclass, field

from tokenizer_core.errors import Message, say

LISTED_SKIPS = 100


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: Message


@dataclass
class FileReport:
    """Filled in while the file is read. `format` stays None for a file that was passed over."""

    name: str
    encoding: str | None = None
    format: str | None = None
    language: str | None = None
    """What its name says, where languages are told apart; a record's own field comes first."""
    fields: list[str] = field(default_factory=list)
    other_fields: list[str] = field(default_factory=list)
    documents: int = 0
    dropped_bytes: int = 0
    skipped_count: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)

    def skip(self, line: int, reason: Message) -> None:
        self.skipped_count += 1
        if len(self.skipped) < LISTED_SKIPS:
            # Records wait while their fields are judged, so they are not skipped in order.
            insort(self.skipped, Skipped(line, reason), key=lambda skipped: skipped.line)

    def note(self, message: Message) -> None:
        if message not in self.notes:
            self.notes.append(message)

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
