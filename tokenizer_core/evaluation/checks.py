"""The checks of an audit that need no corpus. docs/checking.md has the rules of each."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from os.path import commonprefix

import numpy as np

from tokenizer_core.base.errors import InputError, Message, argument, say
from tokenizer_core.evaluation.vocabulary import Vocabulary
from tokenizer_core.formats.base import EDGE_CASES
from tokenizer_core.tokenizer import chat
from tokenizer_core.tokenizer.encoding import Status
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.special_tokens import MARKER

EXAMPLES = 5
_CONTEXT = 12
_MOST_DIGITS = 3
_INDENT = " " * 8


class Verdict(StrEnum):
    """They are in the order of their gravity."""

    SKIPPED = "skipped"
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.PASS)


@dataclass(frozen=True)
class Example:
    """A token, or a text that went wrong, with what stands around it."""

    before: str
    text: str
    after: str
    result: str | None = None
    """What it became, if it did not come back."""
    masked: tuple[str, str, str] | None = None
    """The three parts without personal data, if they come from a corpus."""

    def __str__(self) -> str:
        shown = f"{self.before}⟦{self.text}⟧{self.after}"
        return shown if self.result is None else f"{shown} → ⟦{self.result}⟧"


@dataclass(frozen=True)
class Finding:
    """What one check found."""

    name: str
    status: Verdict
    summary: list[Message]
    fix: Message | None = None
    ids: list[int] = field(default_factory=list)
    """The tokens that it flags."""
    count: int = 0
    """The number of those tokens, or else of the texts, characters or faults that it found."""
    examples: list[Example] = field(default_factory=list)
    leaks: list[int] = field(default_factory=list)
    """Those of its tokens that could identify someone by themselves."""


@dataclass(frozen=True)
class Fault:
    status: Verdict
    message: Message
    fix: Message
    token: str | None = None
    example: Example | None = None


def finding_of(name: str, faults: Sequence[Fault], fine: Message, tokenizer: Tokenizer) -> Finding:
    """The finding of a check that looks for several sorts of fault. It gives the gravest's fix."""
    if not faults:
        return Finding(name, Verdict.PASS, [fine])
    faults = sorted(faults, key=lambda fault: fault.status != Verdict.FAIL)
    vocab = tokenizer.definition.vocab
    ids = list(dict.fromkeys(vocab[f.token] for f in faults if f.token and f.token in vocab))
    summary = list({str(fault.message): fault.message for fault in faults}.values())
    examples = [fault.example for fault in faults if fault.example][:EXAMPLES]
    return Finding(name, faults[0].status, summary, faults[0].fix, ids, len(faults), examples)


def flagging(
    name: str, status: Verdict, ids: Sequence[int], summary: Message, fix: Message
) -> Finding:
    fixes = status in (Verdict.WARN, Verdict.FAIL)
    return Finding(name, status, [summary], fix if fixes else None, list(ids), len(ids))


# The round trip


def round_trip(tokenizer: Tokenizer) -> Finding:
    """Loss that a tokenizer declares, by its normalizer or its unknown token, only warns."""
    faults = []
    for text in EDGE_CASES:
        encoded = tokenizer.tokenize([text])
        decoded = tokenizer.decode(encoded.ids.tolist())
        if decoded == text:
            continue
        example = _difference(text, decoded)
        if Status.LOST in encoded.status:
            message = say("What its vocabulary lacks becomes the unknown token, and is lost.")
            fix = say("For text of any sort, use a tokenizer with byte fallback.")
            faults.append(Fault(Verdict.WARN, message, fix, example=example))
        elif _essence(tokenizer, decoded) == _essence(tokenizer, text) or "<0x" in text:
            message = say("It rewrites some text, such as spaces, capitals or look-alike letters.")
            fix = say("If the model must write such text exactly, as for code, use another one.")
            faults.append(Fault(Verdict.WARN, message, fix, example=example))
        else:
            message = say("Some text is dropped or comes back as other text, with no sign of it.")
            fix = say("Give its tokenizer.json the right decoder, and an unknown token or bytes.")
            faults.append(Fault(Verdict.FAIL, message, fix, example=example))
    fine = say("All {count} edge cases decode to themselves.", count=len(EDGE_CASES))
    return finding_of("round_trip", faults, fine, tokenizer)


def _essence(tokenizer: Tokenizer, text: str) -> str:
    """What is left of a text after the normalizer, without whitespace and invisible characters."""
    normalized = unicodedata.normalize("NFKC", tokenizer.backend.normalize(text))
    kept = (each for each in normalized if unicodedata.category(each)[0] not in "CZ")
    return "".join(kept).replace("▁", "").replace("␃", "")


def _difference(text: str, decoded: str) -> Example:
    start = len(commonprefix([text, decoded]))  # noqa: RUF071 (these are not paths)
    same = len(commonprefix([text[start:][::-1], decoded[start:][::-1]]))  # noqa: RUF071
    end = len(text) - same
    before = text[max(0, start - _CONTEXT) : start]
    result = decoded[start : len(decoded) - same]
    return Example(before, text[start:end][:40], text[end : end + _CONTEXT], result[:40])


# Special tokens and the chat template


def special_tokens(tokenizer: Tokenizer) -> Finding:
    roles = tokenizer.special_tokens
    faults = []
    for role, token in roles.items():
        if not _is_one_token(tokenizer, token):
            message = say("Its {role} token, {token}, is not read as one.", role=role, token=token)
            fix = say("List it among the added tokens of its tokenizer.json, as a special one.")
            faults.append(Fault(Verdict.FAIL, message, fix, token))
    for id_ in (id_ for ids in tokenizer.template_ids() for id_ in ids):
        token = tokenizer.id_to_token(id_) or str(id_)
        if token not in (*tokenizer.definition.specials, *roles.values()):
            message = say("It puts the ordinary token {token} around every text.", token=token)
            fix = say("Correct the ids in the post-processor of its tokenizer.json.")
            faults.append(Fault(Verdict.FAIL, message, fix, token))
    if not roles.keys() & {"eos", "sep"}:
        message = say("It has no end token, so a model cannot learn where a text ends.")
        fix = say("Name one as eos_token in its tokenizer_config.json.")
        faults.append(Fault(Verdict.WARN, message, fix))
    listed = ", ".join(f"{role} {token}" for role, token in roles.items())
    fine = say("Each role has its token: {roles}.", roles=listed)
    if template := chat.default_of(tokenizer.definition.config.chat_template):
        faults += _template_faults(tokenizer, template)
        fine = say("Each role has its token, and the chat template works: {roles}.", roles=listed)
    return finding_of("special_tokens", faults, fine, tokenizer)


def _is_one_token(tokenizer: Tokenizer, text: str) -> bool:
    return text in tokenizer.definition.specials or text in tokenizer.encode(text).tokens


def _template_faults(tokenizer: Tokenizer, template: str) -> list[Fault]:
    roles = tokenizer.special_tokens
    correct = say("Correct the chat template.")
    try:
        text = chat.render(template, chat.EXAMPLE, roles)
    except InputError as error:
        return [Fault(Verdict.FAIL, error.message, correct)]
    if not all(message["content"] in text for message in chat.EXAMPLE):
        return [Fault(Verdict.FAIL, say("The chat template leaves out a message."), correct)]
    faults = []
    for marker in MARKER.finditer(text):
        if not _is_one_token(tokenizer, marker[0]):
            message = say("The chat template's marker {token} is no token.", token=marker[0])
            fix = say("Before training a model, add the template's markers as special tokens.")
            example = Example(text[: marker.start()][-20:], marker[0], text[marker.end() :][:20])
            faults.append(Fault(Verdict.WARN, message, fix, example=example))
    after = text.partition(chat.EXAMPLE[1]["content"])[2].partition(chat.EXAMPLE[2]["content"])[0]
    if (end := roles.get("eos")) and end not in after:
        message = say("The assistant's turn does not end with the end token, {token}.", token=end)
        fix = say("Make the marker that ends a turn the eos_token, so that generation stops there.")
        faults.append(Fault(Verdict.WARN, message, fix, end))
    return list({str(fault.message): fault for fault in faults}.values())


# The vocabulary


def unreachable(vocabulary: Vocabulary) -> Finding:
    if not (ids := np.flatnonzero(vocabulary.unreachable).tolist()):
        return Finding("unreachable", Verdict.PASS, [say("Some text produces each token.")])
    summary = say(
        "Tokens that no text produces: {count:,}. Their embeddings are never trained.",
        count=len(ids),
    )
    return flagging("unreachable", Verdict.WARN, ids, summary, remove_them("unreachable"))


def remove_them(check: str) -> Message:
    return say("Prune them away ({option}).", option=argument("remove_flagged", check))


def duplicates(vocabulary: Vocabulary) -> Finding:
    """A byte token may spell what a character's token does, since it is only a fallback."""
    prefix = vocabulary.tokenizer.definition.model.prefix or ""
    alike = defaultdict(list)
    for id_ in np.flatnonzero(vocabulary.ordinary & ~vocabulary.fallback).tolist():
        goes_on = bool(prefix) and vocabulary.tokens[id_].startswith(prefix)
        alike[vocabulary.meanings[id_], goes_on].append(id_)
    if not (ids := [id_ for some in alike.values() if len(some) > 1 for id_ in some]):
        return Finding("duplicates", Verdict.PASS, [say("No two tokens decode alike.")])
    summary = say("Tokens that decode to the same text as another: {count:,}.", count=len(ids))
    fix = say("Keep one of each, and prune the others away ({arg[remove]}).")
    return flagging("duplicates", Verdict.WARN, ids, summary, fix)


# Numbers and indentation


def numbers(vocabulary: Vocabulary) -> Finding:
    digits = [len(re.findall("[0-9]", text)) for text in vocabulary.texts]
    is_number = vocabulary.ordinary & ~vocabulary.partial & ~vocabulary.fallback
    is_number[list(vocabulary.tokenizer.definition.symbols.values())] = False
    long = [id_ for id_, count in enumerate(digits) if count > 1 and is_number[id_]]
    generator = random.Random(0)
    probes = [
        str(generator.randrange(10**n, 10 ** (n + 1))) for n in range(3, 9) for _ in range(50)
    ]
    probes += [each for id_ in long if (each := vocabulary.texts[id_].strip()).isdecimal()]
    cuts = [{end for _, end in each.offsets} for each in vocabulary.tokenizer.encode_batch(probes)]
    for group in range(1, _MOST_DIGITS + 1):
        for from_right in (False, True):
            if all(
                ends >= {*range((from_right and len(probe) % group) or group, len(probe), group)}
                for probe, ends in zip(probes, cuts, strict=True)
            ):
                summary = (
                    say("Each digit of a number is a token.")
                    if group == 1
                    else say("Numbers are cut into groups of up to {group} digits.", group=group)
                )
                return Finding("numbers", Verdict.PASS, [summary])
    summary = say(
        "Numbers of the same length are cut in different ways, which makes arithmetic harder to "
        "learn. Tokens with several digits: {count:,}.",
        count=len(long),
    )
    fix = say("For a new model, train with single digits, which is the default here.")
    long.sort(key=lambda id_: -digits[id_])
    shown = ("2024", "2987", "1048576", "7654321")
    examples = [Example("", " ".join(vocabulary.texts_in(each)).strip(), "") for each in shown]
    return Finding("numbers", Verdict.WARN, [summary], fix, long, len(long), examples)


def indentation(tokenizer: Tokenizer, is_indented: bool) -> Finding:
    """A token for each space warns only where the corpus `is_indented`."""
    flat, indented = (tokenizer.encode(f"if x:\n{each}y").ids for each in ("", _INDENT))
    if _INDENT not in tokenizer.decode(indented):
        summary = say("Indentation is lost.")
        fix = say("For code, use a tokenizer that keeps whitespace.")
        return Finding("indentation", Verdict.WARN, [summary], fix)
    tokens = len(indented) - len(flat)
    summary = say("Tokens that an indent of eight spaces takes: {count}.", count=tokens)
    if not is_indented or tokens < len(_INDENT) - 1:
        return Finding("indentation", Verdict.PASS, [summary])
    fix = say(
        "This corpus has many indented lines. Train on it, so that runs of spaces are tokens."
    )
    return Finding("indentation", Verdict.WARN, [summary], fix)
