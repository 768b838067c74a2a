"""Plain vocabulary files: merges.txt, subword-nmt's codes, and BERT's vocab.txt.

The first is also an export format, for byte-level BPE and for classic BPE.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import processors

from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats import patterns, tokenizer_config
from tokenizer_core.formats.base import Files, Format, Reloaded, run_snippet
from tokenizer_core.formats.patterns import PATTERN_FILE, pattern_named
from tokenizer_core.tokenizer import components
from tokenizer_core.tokenizer.components import (
    END,
    END_CHARACTER,
    MARK_WORD_ENDS,
    WHITESPACE_SPLIT,
    WORD_END_PATTERN,
    Component,
    TextRules,
    as_stored,
    as_written,
    component_of,
    word_end_components,
)
from tokenizer_core.tokenizer.definition import Definition, guess_roles, looks_special
from tokenizer_core.tokenizer.models import BPE, Merge, Vocab, WordPiece, numbered

MERGES_FILE = "merges.txt"
VOCAB_JSON = "vocab.json"
VOCAB_TXT = "vocab.txt"
_CONTINUES = "@@"
"""In a subword-nmt vocabulary, this suffix marks a piece that does not end its word."""
_UNKNOWN = "<unk>"


def _lines_in(path: Path) -> list[str]:
    r"""Split at \n only, because BERT's Chinese vocabulary has U+2028 as a token."""
    return path.read_text("utf-8-sig").removesuffix("\n").split("\n")


# merges.txt


def read_merges(path: Path, pattern: str | None) -> Definition:
    """Read merges.txt and its vocabulary. It is byte-level if it has "Ġ" and marks no word ends."""
    vocab = _vocab_beside(path)
    if "Ġ" not in vocab and any(token.endswith(_CONTINUES) for token in vocab):
        return read_codes(path)
    merges = _checked_merges(path, vocab)
    settings = patterns.read_beside(path)
    specials = [*settings.get("special_tokens", filter(looks_special, vocab))]
    if "Ġ" not in vocab or any(token.endswith(END) for token in vocab):
        return _whitespace_bpe(vocab, merges, specials, settings.get("unk_token"))
    pattern = (
        pattern_named(pattern) if pattern else settings.get("pattern") or components.GPT2_PATTERN
    )
    model = BPE(vocab=vocab, merges=merges)
    return patterns.byte_level_definition(model, pattern, specials, guess_roles(specials))


def _vocab_beside(path: Path) -> dict[str, int]:
    # OpenAI published GPT-2's two files as encoder.json and vocab.bpe.
    for file in filter(Path.is_file, map(path.with_name, (VOCAB_JSON, "encoder.json"))):
        return json.loads(file.read_text("utf-8-sig"))
    if (file := path.with_name(VOCAB_TXT)).is_file():
        return numbered(_lines_in(file))
    raise InputError(
        "merges.txt needs its vocabulary. Add the vocab.json or vocab.txt that came with it."
    )


def _checked_merges(path: Path, vocab: dict[str, int]) -> list[Merge]:
    merges = []
    for number, line in enumerate(_lines_in(path), 1):
        if not line or (number == 1 and line.startswith("#version")):
            continue
        pair = line.split(" ")[:2]  # Some trainers add a count.
        if len(pair) < 2 or not {*pair, "".join(pair)} <= vocab.keys():
            raise InputError(
                "Line {line} of merges.txt, {merge}, does not fit the vocabulary. Use the two "
                "files of one tokenizer.",
                line=number,
                merge=repr(line[:80]),
            )
        merges.append((pair[0], pair[1]))
    return merges


def _whitespace_bpe(
    vocab: dict[str, int], merges: list[Merge], specials: list[str], unknown: str | None
) -> Definition:
    """Build a BPE that splits at whitespace, with </w> as a symbol, as a suffix or not at all."""
    roles = guess_roles(specials) | ({"unk": unknown} if unknown else {})
    parts: dict[str, components.Component] = {"pre_tokenizer": WHITESPACE_SPLIT}
    suffix = None
    if END in vocab:
        vocab = {as_stored(token): id_ for token, id_ in vocab.items()}
        merges = [(as_stored(left), as_stored(right)) for left, right in merges]
        parts = word_end_components()
    elif any(token.endswith(END) for token in vocab):
        suffix = END
        parts["decoder"] = {"type": "BPEDecoder", "suffix": END}
    model = BPE(vocab=vocab, merges=merges, unknown=roles.get("unk"), suffix=suffix)
    return Definition.of(model, specials, roles, None, **parts)


# subword-nmt's codes


def read_codes(path: Path, pattern: str | None = None) -> Definition:
    """Read subword-nmt's codes, with the ids of a vocab.json beside them if there is one."""
    merges = merges_of_codes(path)
    if not (file := path.with_name(VOCAB_JSON)).is_file():
        note = say("Codes hold no ids, and no vocab.json came with them. These ids are our own.")
        return _with_own_ids(merges).with_notes(note)
    vocab = json.loads(file.read_text("utf-8-sig"))
    specials = [*filter(looks_special, vocab)]
    return codes_definition(merges, vocab, specials, guess_roles(specials))


def merges_of_codes(path: Path) -> list[Merge]:
    """Return the merges in a file of codes. If one is listed twice, the first counts."""
    rows = (line.split() for line in _lines_in(path) if not line.startswith("#version"))
    return list(dict.fromkeys((row[0], row[1]) for row in rows if row))


def codes_definition(
    merges: Sequence[Merge], vocab: Vocab, added: Collection[str], roles: Mapping[str, str]
) -> Definition:
    """Build a BPE from codes and a vocabulary, in which the tokens `added` are not word pieces."""
    if _has_own_end(merges) or "unk" not in roles:
        raise InputError(
            "Only codes of version 0.2, with a vocabulary that has <unk>, can be given its ids. "
            "Import the codes by themselves."
        )
    marks_ends = any(token.endswith(END) for token in vocab)

    def as_piece(token: str) -> str:
        if marks_ends or token in added:
            return token
        return token.removesuffix(_CONTINUES) if token.endswith(_CONTINUES) else token + END

    ids = {as_piece(token): id_ for token, id_ in vocab.items()}
    hidden = [piece for piece in _pieces_of(merges) if piece not in ids]
    return _with_suffix(
        BPE(vocab=ids, merges=merges, hidden=hidden, suffix=END, unknown=roles["unk"]), added, roles
    )


def _with_own_ids(merges: Sequence[Merge]) -> Definition:
    """Build a BPE from codes alone, and number its pieces in the order of the merges."""
    roles = {"unk": _UNKNOWN}
    if _has_own_end(merges):
        stored = [(as_stored(left), as_stored(right)) for left, right in merges]
        model = BPE(
            vocab=numbered([_UNKNOWN, *_pieces_of(stored)]), merges=stored, unknown=_UNKNOWN
        )
        return Definition.of(model, [_UNKNOWN], roles, None, **word_end_components())
    pieces = _pieces_of(merges)
    letters = sorted({letter for piece in pieces for letter in piece.removesuffix(END)})
    tokens = dict.fromkeys([_UNKNOWN, *letters, *(letter + END for letter in letters), *pieces])
    model = BPE(vocab=numbered(tokens), merges=merges, suffix=END, unknown=_UNKNOWN)
    return _with_suffix(model, [_UNKNOWN], roles)


def _with_suffix(model: BPE, specials: Collection[str], roles: Mapping[str, str]) -> Definition:
    decoder = {"type": "BPEDecoder", "suffix": END}
    return Definition.of(model, specials, roles, pre_tokenizer=WHITESPACE_SPLIT, decoder=decoder)


def _pieces_of(merges: Sequence[Merge]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable((a, b, a + b) for a, b in merges)))


def _has_own_end(merges: Sequence[Merge]) -> bool:
    """Whether </w> is a symbol of its own, as in codes of version 0.1."""
    return any(right == END for _, right in merges)


# BERT's vocab.txt


def read_vocab_txt(path: Path, pattern: str | None = None) -> Definition:
    """Read BERT's vocabulary. Unless a config says otherwise, one without capitals is uncased."""
    tokens = _lines_in(path)
    specials = list(dict.fromkeys(filter(looks_special, tokens)))
    if "unk" not in (roles := guess_roles(specials)):
        raise InputError(
            "{file} has no [UNK], so it is not BERT's vocab.txt. If it is a BPE's vocabulary, add "
            "its merges.txt.",
            file=path.name,
        )
    has_capitals = any("A" <= token[:1] <= "Z" for token in tokens)
    lowercase = tokenizer_config.values_beside(path).get("do_lower_case", not has_capitals)
    normalizer = bert_normalizer(lowercase, splits_han=True)
    pre_tokenizer = {"type": "BertPreTokenizer"}
    return wordpiece_definition(
        tokens, specials, roles, normalizer=normalizer, pre_tokenizer=pre_tokenizer
    )


def bert_normalizer(lowercase: bool, splits_han: bool) -> Component:
    return {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": splits_han,
        "strip_accents": None,
        "lowercase": lowercase,
    }


def wordpiece_definition(
    tokens: Iterable[str],
    specials: Collection[str],
    roles: Mapping[str, str],
    rules: TextRules | None = None,
    **parts: Any,
) -> Definition:
    """Build a WordPiece with BERT's template and decoder. `parts` are its other components."""
    model = WordPiece(vocab=numbered(tokens), unknown=roles["unk"])
    if "cls" in roles and "sep" in roles:
        sep = (roles["sep"], model.vocab[roles["sep"]])
        cls = (roles["cls"], model.vocab[roles["cls"]])
        parts["post_processor"] = component_of(processors.BertProcessing(sep, cls))
    decoder = {"type": "WordPiece", "prefix": model.prefix, "cleanup": True}
    return Definition.of(model, specials, roles, rules, decoder=decoder, **parts)


# The export format

_BYTE_SNIPPET = f"""# pip install tokenizers
import json, pathlib
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

# The two files do not say how text is split, and GPT2Tokenizer would use a pattern of its own.
settings = json.loads(pathlib.Path(path, "{PATTERN_FILE}").read_bytes())
model = models.BPE.from_file(f"{{path}}/{VOCAB_JSON}", f"{{path}}/{MERGES_FILE}")
tokenizer = Tokenizer(model)
tokenizer.pre_tokenizer = pre_tokenizers.Sequence([
    pre_tokenizers.Split(Regex(settings["pattern"]), "isolated"),
    pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
])
tokenizer.decoder = decoders.ByteLevel()
ids = tokenizer.encode(text).ids
"""
_CLASSIC_SNIPPET = f"""# pip install tokenizers
import json, pathlib
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

# tokenizers starts its merges from single characters, so {END} is read as one: {END_CHARACTER}.
def lines(name):
    content = pathlib.Path(path, name).read_text("utf-8")
    return content.replace("{END}", "{END_CHARACTER}").split("\\n")[:-1]

vocab = {{token: number for number, token in enumerate(lines("{VOCAB_TXT}"))}}
merges = [tuple(line.split(" ")) for line in lines("{MERGES_FILE}")[1:]]
settings = json.loads(pathlib.Path(path, "{PATTERN_FILE}").read_bytes())
tokenizer = Tokenizer(models.BPE(vocab, merges, unk_token=settings["unk_token"]))
tokenizer.normalizer = normalizers.Replace(Regex(r"{WORD_END_PATTERN}"), "{END_CHARACTER}")
tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
tokenizer.decoder = decoders.BPEDecoder("{END_CHARACTER}")
ids = tokenizer.encode(text).ids
"""


def _refusal(definition: Definition) -> Message | None:
    if not (definition.is_byte_level or definition.marks_word_ends):
        return say("the format holds only byte-level BPE and classic BPE")
    if definition.is_byte_level:
        return patterns.refusal(definition)
    is_bare = definition.normalizer == MARK_WORD_ENDS and not definition.symbols
    return None if is_bare else patterns.CANNOT_HOLD


def _files(definition: Definition) -> Files:
    merges = map(" ".join, definition.model.merges)
    if definition.is_byte_level:
        return {
            VOCAB_JSON: json.dumps(definition.vocab, ensure_ascii=False).encode(),
            MERGES_FILE: _file_of(["#version: 0.2", *merges]),
            PATTERN_FILE: patterns.write(definition),
        }
    return {
        VOCAB_TXT: _file_of(definition.written_tokens),
        # To subword-nmt, version 0.1 means that </w> is a symbol of its own.
        MERGES_FILE: _file_of(["#version: 0.1", *map(as_written, merges)]),
        PATTERN_FILE: patterns.write(
            definition, pattern=r"\S+", unk_token=definition.model.unknown
        ),
    }


def _file_of(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _reload(folder: Path, plain: list[str], with_specials: list[str]) -> Reloaded:
    loaded = run_snippet(
        _BYTE_SNIPPET if (folder / VOCAB_JSON).exists() else _CLASSIC_SNIPPET, folder
    )
    ids = [encoding.ids for encoding in loaded.encode_batch(plain)]
    return Reloaded(f"tokenizers {tokenizers.__version__}", ids, loaded.decode_batch(ids))


FORMAT = Format(
    name="merges",
    destination="merges.txt",
    summary=say("A vocabulary and merges.txt, for code of your own."),
    refusal=_refusal,
    files=_files,
    snippet=lambda definition: _BYTE_SNIPPET if definition.is_byte_level else _CLASSIC_SNIPPET,
    reload=_reload,
)
