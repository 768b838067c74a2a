"""What an export format consists of, and the edge cases on which every export is checked."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tokenizer_core.base.errors import Message
from tokenizer_core.tokenizer.definition import Definition, ReferenceOutputs, overlaps
from tokenizer_core.tokenizer.tokenizer import Tokenizer

Files = dict[str, bytes]

EDGE_CASES = (
    "",
    " ",
    "我爱北京天安门",
    "  two  spaces,\ta tab and a last space ",
    "\n\nblank lines\r\nand a Windows line end\n",
    "def f(x):\n    return x ** 2  # 平方\n",
    "好，看书吗？（１）……ＡＢＣ",
    "今天魑魅魍魉好😀龘𠮷野家",
    "👨‍👩‍👧 👍🏽 🇨🇳 ❤️",
    "<s></s><unk><pad> [CLS] <|endoftext|>",
    "<0x41> <0xE4><0xBD>",
    "▁ is not a space, nor is ▅",
    "Node.js、GPT-4o 和 C++ 占 3.5%",
    "मुझे किताबें पसंद ฉันชอบกินข้าว مرحبا 안녕 コーヒー",
    "Café cafe\u0301 İstanbul ΟΔΟΣ ﬁ ㍿",
    "zero\u200bwidth\u00a0and\u3000wide\u2028spaces\ufeff\x00\x7f",
    "I don 't know , do you ?",
    "哈" * 101 + "a" * 101 + " " * 101,
)
_MOST_OVERLAPS = 2000


@dataclass(frozen=True)
class Reloaded:
    """What the target library made of some texts."""

    library: str
    ids: list[list[int]]
    decoded: list[str] | None
    """None from a library that only encodes."""
    marked: list[list[int]] | None = None
    """The ids of the texts that spell special tokens, from a library that reads those."""
    reference_outputs: ReferenceOutputs | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    destination: str
    """The program that it is for."""
    summary: Message
    refusal: Callable[[Definition], Message | None]
    """Why this format cannot give the tokenizer's ids, if it cannot."""
    files: Callable[[Definition], Files]
    snippet: Callable[[Definition], str]
    """Python that loads the export from the folder `path` and encodes `text`."""
    reload: Callable[[Path, list[str], list[str]], Reloaded]
    """Runs the export's own library, in a child process, on plain texts and on marked ones."""
    exception: Callable[[Definition], str] = lambda definition: ""
    """A character that the format is known to encode differently."""
    skips: Callable[[Definition], Callable[[str], bool]] = lambda definition: lambda text: False
    """Texts that the check leaves out for another known reason."""
    reads_marks_alike: Callable[[Definition], bool] = lambda definition: True
    """False if it is known to differ after a special token, so that such texts are left out."""
    warnings: Callable[[Definition], list[Message]] = lambda definition: []
    """What can still go wrong where the export is used."""
    starts_for_each_text: bool = False
    """Whether its library is a program, so that the check joins the texts into a few."""


def run_snippet(snippet: str, folder: Path) -> Any:
    """The `tokenizer` that a format's own snippet loads, so that the check covers the snippet."""
    names: dict[str, Any] = {"path": str(folder), "text": ""}
    exec(snippet, names)
    return names["tokenizer"]


def from_vocabulary(tokenizer: Tokenizer) -> list[str]:
    """Tokens in a seeded order, to reach those that the test text does not."""
    ids = list(range(tokenizer.vocab_size))
    random.Random(0).shuffle(ids)
    ids = ids[:50_000]
    return tokenizer.decode_batch([ids[start : start + 40] for start in range(0, len(ids), 40)])


def from_added_tokens(definition: Definition) -> list[str]:
    """Each added token in runs, among words and spaces, and where it overlaps another."""
    tokens = [token.content for token in definition.added_tokens]
    runs = [f"{t}{t}{t[:-1]} a{t} {t[0]}{t}{t[-1]}\n{t}b {t * 3}" for t in tokens]
    crossed = [each.text for each in islice(overlaps(tokens), _MOST_OVERLAPS)]
    return [*runs, *crossed, *(text * 2 for text in crossed)]
