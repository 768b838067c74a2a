"""The tokens that are not learned: special tokens, a chat template's markers, symbols and bytes."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Self

from tokenizer_core.base.errors import InputError
from tokenizer_core.corpus.charset import decode
from tokenizer_core.corpus.report import FileReport
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.components import JOIN_BYTES, TextRules
from tokenizer_core.tokenizer.definition import ROLES, Definition, guess_roles
from tokenizer_core.tokenizer.models import BPE, BYTE_TOKENS, TokenModel, merges_of, numbered

_BYTE_LIKE = re.compile(r"<0x[0-9a-f]{2}>", re.IGNORECASE)

CHATML_NAME = "chatml"
OWN_TEMPLATE = "custom"
"""What a tokenizer's recorded options say in place of a whole template."""
_CHATML_END = "<|im_end|>"
MARKER = re.compile(r"<[|｜][\w▁/.:-]+[|｜]>|\[/?[A-Z][A-Z_]{2,}\]|<\w+_of_turn>|</?s>")
"""How published templates write their markers: <|user|>, [INST], <end_of_turn> or </s>."""


@dataclass(frozen=True)
class Reserved:
    """They take the first ids: the special tokens, the symbols and, with fallback, the bytes."""

    specials: tuple[str, ...]
    roles: dict[str, str]
    rules: TextRules
    fallback: bool
    chat_template: str | None = None

    @classmethod
    def parse(
        cls, entries: Sequence[str], typed: TextRules, fallback: bool, needs_unknown: bool = True
    ) -> Self:
        """From the options as the user gave them. The symbols of `typed` are not normalised yet."""
        specials, roles = _parse_specials(entries, needs_unknown)
        for token in (*specials, *typed.symbols):
            is_broken = "\0" in token or token != token.encode(errors="replace").decode()
            is_short = len(token) < (2 if token in specials else 1)
            if is_broken or is_short or _BYTE_LIKE.fullmatch(token):
                raise InputError(
                    "{token} cannot be reserved: it is empty, is a byte's name, or is needed for "
                    "ordinary text. Use a name such as <mask>.",
                    token=repr(token),
                )
        symbols = tuple(dict.fromkeys(map(typed.normalize, typed.symbols)))
        for index, token in enumerate(specials):
            if token in (*specials[:index], *symbols):
                raise InputError(
                    "{token} is listed twice among the special tokens and symbols. List it once.",
                    token=repr(token),
                )
        return cls(specials, roles, TextRules(typed.nfkc, typed.lowercase, symbols), fallback)

    def with_template(self, template: str, keeps_end: bool) -> Self:
        """The token that ends a turn becomes eos, so that a model's answer stops there."""
        markers, ends_turn = markers_of(template, self.roles)
        new = [marker for marker in markers if marker not in self.tokens]
        specials = (*self.specials, *new)
        roles = dict(self.roles)
        if ends_turn and ends_turn in specials and not keeps_end:
            roles["eos"] = ends_turn
        return replace(self, specials=specials, roles=roles, chat_template=template)

    def with_spares(self, number: int) -> Self:
        """With that many spare special tokens, named as in Llama 3."""
        taken = set(self.tokens)
        names = (f"<|reserved_special_token_{index}|>" for index in count())
        spares = islice((name for name in names if name not in taken), number)
        return replace(self, specials=(*self.specials, *spares))

    @property
    def tokens(self) -> list[str]:
        """In the order of their ids, which are the first of the vocabulary."""
        return [*self.specials, *self.rules.symbols, *(BYTE_TOKENS if self.fallback else ())]

    def check_apart_from(self, pieces: Iterable[str]) -> None:
        """Refuse a learned piece that is also reserved, for a kind that cannot leave it out."""
        if clash := {*self.specials, *self.rules.symbols}.intersection(pieces):
            raise InputError(
                "{token} is also a piece that this corpus teaches. Use a name such as <mask>.",
                token=repr(min(clash)),
            )

    def definition(self, model: TokenModel) -> Definition:
        """It has real spaces and no pre-tokenizer, so a SentencePiece model can give its ids."""
        decoder = {"type": "Sequence", "decoders": JOIN_BYTES}
        return Definition.of(model, self.specials, self.roles, self.rules, decoder=decoder)

    def bpe_definition(self, pieces: Iterable[str]) -> Definition:
        """`pieces` are the characters, and then the merged pieces by rank."""
        taken = set(self.tokens)
        learned = [piece for piece in pieces if piece not in taken]
        model = BPE(
            vocab=numbered([*self.tokens, *learned]),
            merges=merges_of(learned),
            unknown=self.roles["unk"],
            fuse_unknown=True,
            byte_fallback=self.fallback,
        )
        return self.definition(model)


def _parse_specials(
    entries: Sequence[str], needs_unknown: bool
) -> tuple[tuple[str, ...], dict[str, str]]:
    """("[PAD]", "eos=<end>") gives [PAD] and <end>, and then <unk> if one is needed."""
    names: list[str] = []
    assigned: dict[str, str] = {}
    guessed: dict[str, str] = {}
    for entry in entries:
        role, equals, name = entry.partition("=")
        if not (equals and role in ROLES):
            guessed = guess_roles([entry]) | guessed
            names.append(entry)
            continue
        assigned[role] = name
        if name not in names:  # One token may serve two roles, as GPT-2's does.
            names.append(name)
    roles = guessed | assigned
    if needs_unknown and "unk" not in roles:
        roles["unk"] = "<unk>"
        if "<unk>" not in names:
            names.append("<unk>")
    return tuple(names), dict(sorted(roles.items()))


def read_template(path: Path) -> str:
    """The chat template in a Jinja file, or in a config in JSON."""
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long.
        raise InputError(
            "There is no chat template at {path}. Give chatml, or a file with a Jinja template.",
            path=str(path)[:200],
        )
    with path.open("rb") as file:
        text = "".join(decode(file, FileReport(path.name), None))
    if re.match(r'\s*\{\s*"', text):
        try:
            text = chat.default_of(json.loads(text).get("chat_template")) or ""
        except (ValueError, KeyError, TypeError):
            text = ""
    if not chat.is_template(text):
        raise InputError(
            "{file} holds no chat template. Give a Jinja file, or a tokenizer_config.json that "
            "has one.",
            file=path.name,
        )
    return text


def markers_of(template: str, roles: Mapping[str, str]) -> tuple[list[str], str | None]:
    """A template's special tokens, and the one of them that ends the assistant's turn."""
    if template == chat.CHATML:
        return ["<|im_start|>", _CHATML_END], _CHATML_END
    for role in ROLES:
        if role not in roles and re.search(rf"\b{role}_token\b(?! is )", template):
            raise InputError(
                "The chat template uses a {role} token, and this tokenizer has none. Add one such "
                "as {role}=<{role}> to {arg[special_tokens]}.",
                role=role,
            )
    # Some are put together from a role's name, so only a rendered text shows them.
    text = chat.render(template, chat.EXAMPLE, roles)
    markers = MARKER.findall(template) + MARKER.findall(text)
    if "<|user|>" in markers:
        markers.append("<|system|>")
    after_answer = text.partition(chat.EXAMPLE[1]["content"])[2].lstrip()
    following = MARKER.match(after_answer)
    # A marker that also stands right before the first question opens a turn, and ends none.
    opening = MARKER.findall(text.partition(chat.EXAMPLE[0]["content"])[0])[-1:]
    ends_turn = following[0] if following and following[0] not in opening else None
    return list(dict.fromkeys(markers)), ends_turn
