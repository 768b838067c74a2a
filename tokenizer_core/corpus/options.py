"""How to read a corpus. Every default is "work it out from the content"."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

from tokenizer_core.base.errors import check_choice
from tokenizer_core.corpus.cleaning import Cleaning
from tokenizer_core.reading.file_reader import FileOptions

DOCUMENTS = ("auto", "line", "file")


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    document: str = "auto"
    cleaning: Cleaning = field(default_factory=Cleaning)
    language_names: tuple[tuple[str, str], ...] = ()
    """Pairs of a label as it is found and the name to give it."""
    split: str | None = None
    """Which split of a dataset to read, or "all". By default it is train, where there is one."""
    passages: bool = False
    """Whether running text is given as `Passage`s, which `shard` joins up again."""

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the keywords of `Corpus`, which include Cleaning's. A list may be one string."""
        for name in ("text_fields", "drop_containing", "drop_starting", "drop_matching"):
            value = options.get(name, ())
            options[name] = (value,) if isinstance(value, str) else tuple(value)
        options["language_names"] = tuple(dict(options.get("language_names", ())).items())
        if options.get("language_field") or options["language_names"]:
            options["by_language"] = True
        rules = {f.name: options.pop(f.name) for f in fields(Cleaning) if f.name in options}
        return cls(**options, cleaning=Cleaning(**rules))

    def for_test_text(self) -> Self:
        """Test text is read with its corpus's text fields and documents, and is never cleaned."""
        return type(self)(text_fields=self.text_fields, document=self.document)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("document", self.document, DOCUMENTS)


LINES = ReadOptions(format="text", document="line")
"""For gold files and dictionaries."""
