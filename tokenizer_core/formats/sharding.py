"""A corpus to the files of token ids that a training loop reads."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, check_choice
from tokenizer_core.base.progress import Progress, Stage, at_stage, silent
from tokenizer_core.base.resources import using
from tokenizer_core.corpus.places import first_place
from tokenizer_core.corpus.reader import Corpus, check_texts, in_passages, name_of
from tokenizer_core.corpus.sections import sections_of
from tokenizer_core.counting.folding import fold
from tokenizer_core.formats.corpus_encoding import Block, CorpusEncoding
from tokenizer_core.formats.replacing import replace_files
from tokenizer_core.formats.token_files import (
    SIDES,
    TOKEN_FORMATS,
    Meta,
    SourceTokens,
    TokenFile,
    dtype_for,
    earlier_files,
    token_file,
    write_meta,
)
from tokenizer_core.tokenizer.cuts import Ids
from tokenizer_core.tokenizer.tokenizer import Tokenizer

STEP = "shard"
MAX_LOST_RATE = 0.01


@dataclass(frozen=True)
class Shards:
    documents: int
    """The records and files, or with `document="line"` the lines. Each has one end token."""
    tokens: int
    """Both count what is held out too. The end tokens are among the tokens."""
    dtype: str
    val_documents: int
    """Those that are held out, whole or in part."""
    val_tokens: int
    lost_rate: float
    """The share of the characters that are under an unknown token, or under none."""


def shard(
    tokenizer: Tokenizer,
    corpus: Iterable[str],
    out: str | os.PathLike[str],
    format: str = "bin",
    *,
    holdout: float = 0,
    allow_loss: bool = False,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Shards:
    """Write the ids of `corpus` to `out`/train.bin, with an end token after each record or file.

    About the share `holdout` of the text goes to val.bin instead. A tokenizer that loses over 1%
    of the text is refused, unless `allow_loss` is true.

    >>> shard(tokenizer, Corpus("novel.txt"), "tokens", holdout=0.01).documents
    1
    """
    check_choice("format", format, TOKEN_FORMATS)
    if not 0 <= holdout < 1:
        raise InputError(
            "holdout cannot be {value}. Give a share from 0 to below 1, such as 0.01.",
            value=holdout,
        )
    check_texts(corpus)
    end = end_token_of(tokenizer)
    dtype = dtype_for(format, tokenizer.vocab_size)
    folder = Path(out).expanduser()
    storage.check_writable(folder)
    results = []

    def fill(new: Path) -> list[str]:
        earlier = earlier_files(folder)
        _check_inputs(corpus, [folder / name for name in earlier])
        with ExitStack() as stack:
            sides = SIDES if holdout else SIDES[:1]
            files = [stack.enter_context(token_file(new / side, format, dtype)) for side in sides]
            writer = _Writer(files, corpus)
            encoding = CorpusEncoding(tokenizer, end, holdout, writer.write)
            with using(None, scheduler) as resources, in_passages(corpus):
                report = at_stage(Stage.ENCODING, [STEP], progress)
                fold(encoding, corpus, resources.cluster, report)
            encoding.finish()
            if not allow_loss:
                _check_loss(writer.lost_rate)
            _check_sides(encoding.passages, files, holdout)
        val_documents, val_tokens = (files[1].documents, files[1].tokens) if holdout else (0, 0)
        tokens = sum(file.tokens for file in files)
        written = Shards(
            writer.documents, tokens, dtype, val_documents, val_tokens, writer.lost_rate
        )
        meta = Meta(
            dtype=dtype,
            vocab_size=tokenizer.vocab_size,
            end_id=end,
            tokens=tokens,
            val_tokens=val_tokens,
            documents=written.documents,
            lost_rate=written.lost_rate,
            sources=writer.sources(),
            files={name: mark for file in files for name, mark in file.marks.items()},
        )
        write_meta(new, meta)
        results.append(written)
        # Encoding can take hours, in which another program may have put a file there.
        earlier = earlier_files(folder, earlier)
        # An earlier val.bin would overlap this train.bin, and an earlier index would not fit it.
        return [name for name in earlier if not (new / name).exists()]

    replace_files(folder, fill)
    progress(STEP, Stage.DONE)
    return results[-1]


def end_token_of(tokenizer: Tokenizer) -> int:
    name = tokenizer.special_tokens.get("eos")
    if name is None or (id_ := tokenizer.token_to_id(name)) is None:
        raise InputError(
            "This tokenizer has no end token (eos), so nothing would part the documents. Name one "
            "as eos_token in its tokenizer_config.json, or train it with one (--special-tokens)."
        )
    return id_


def _check_inputs(corpus: Iterable[str], replaced: Sequence[Path]) -> None:
    for file in corpus.files if isinstance(corpus, Corpus) else ():
        if isinstance(file.location, Path) and any(map(file.location.samefile, replaced)):
            raise InputError(
                "{path} is part of the corpus, and the token files would replace it. Choose "
                "another output folder.",
                path=str(file.location),
            )


def _check_sides(passages: int, files: Sequence[TokenFile], holdout: float) -> None:
    if not passages:
        raise InputError("There is no text to encode. Give at least one document with text.")
    if not all(file.tokens for file in files):
        raise InputError(
            "Holding out {share:g} of {count:,} documents leaves one of the two files empty. "
            "Choose another share, or cut the corpus into more documents (--document line).",
            share=holdout,
            count=passages,
        )


def _check_loss(lost_rate: float) -> None:
    if lost_rate > MAX_LOST_RATE:
        raise InputError(
            "This tokenizer loses {share:.2%} of the text, so nothing was written. Use one with "
            "byte fallback, or accept the loss (--allow-loss).",
            share=lost_rate,
        )


class _Writer:
    """Deals each block out to the files, and adds up what it held."""

    def __init__(self, files: Sequence[TokenFile], corpus: Iterable[str]) -> None:
        self._files = files
        names = [name_of(corpus) or "texts"]
        if isinstance(corpus, Corpus):
            names = [section.file.source for section in sections_of(corpus.files, corpus.options)]
        self._names = names
        self._tokens = np.zeros(len(names), np.int64)
        """By section."""
        self._characters = self._lost = self.documents = 0

    def write(self, block: Block) -> None:
        ids, lengths = block.ids
        if block.held.any():
            for file, chosen in zip(self._files, (~block.held, block.held), strict=True):
                some = Ids(ids[np.repeat(chosen, lengths)], lengths[chosen])
                file.write(some, block.closes[chosen])
        else:
            self._files[0].write(block.ids, block.closes)
        sections = np.minimum(block.places // first_place(1), len(self._names) - 1)
        np.add.at(self._tokens, sections, lengths)
        self.documents += block.documents
        self._characters += block.characters
        self._lost += block.lost

    @property
    def lost_rate(self) -> float:
        return self._lost / (self._characters or 1)

    def sources(self) -> list[SourceTokens]:
        totals: dict[str, int] = {}
        for name, tokens in zip(self._names, self._tokens.tolist(), strict=True):
            totals[name] = totals.get(name, 0) + tokens
        return [SourceTokens(name, tokens) for name, tokens in totals.items() if tokens]
