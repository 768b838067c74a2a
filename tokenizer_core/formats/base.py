"""What an export format consists of, and the edge cases on which every export is checked."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizer_core.base.errors import Message
from tokenizer_core.tokenizer.definition import Definition, ReferenceOutputs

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


@dataclass(frozen=True)
class Reloaded:
    """What an export's own library made of some texts."""

    library: str
    ids: list[list[int]]
    decoded: list[str] | None
    """The texts decoded again, or None if the library only encodes."""
    ids_with_specials: list[list[int]] | None = None
    """The ids of the texts that contain special tokens, if the library reads those."""
    reference_outputs: ReferenceOutputs | None = None


@dataclass(frozen=True, kw_only=True)
class Format:
    """An export format. Each format's module has one, and `registry.FORMATS` lists them."""

    name: str
    destination: str
    """The program that it is for."""
    summary: Message
    refusal: Callable[[Definition], Message | None]
    """Returns why the format cannot give the tokenizer's ids, or None if it can."""
    files: Callable[[Definition], Files]
    snippet: Callable[[Definition], str]
    """Returns Python code that loads the export from the folder `path` and encodes `text`."""
    reload: Callable[[Path, list[str], list[str]], Reloaded]
    """Runs the format's own library on the exported folder, in a child process.

    It is given plain texts, and texts in which special tokens are to be read as such.
    """
    exception: Callable[[Definition], str] = lambda definition: ""
    """Returns a character that the format is known to encode differently, if there is one."""
    skips: Callable[[Definition], Callable[[str], bool]] = lambda definition: lambda text: False
    """Returns a test for the texts that verification leaves out for another known reason."""
    reads_specials_alike: Callable[[Definition], bool] = lambda definition: True
    """Returns False if ids are known to differ after a special token, so that is not verified."""
    warnings: Callable[[Definition], list[Message]] = lambda definition: []
    """Returns what can still go wrong where the export is used."""
    runs_once_per_text: bool = False
    """Whether its library is a program that starts for each text. Verification then joins texts."""


def run_snippet(snippet: str, folder: Path) -> Any:
    """Run a format's snippet and return its `tokenizer`, so that the snippet is verified too."""
    names: dict[str, Any] = {"path": str(folder), "text": ""}
    exec(snippet, names)
    return names["tokenizer"]
