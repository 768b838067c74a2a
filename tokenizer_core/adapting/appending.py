"""The classic way: train another tokenizer, and append the pieces that the base lacks."""

from tokenizer_core.adapting.growing import Addition, ExtensionBase
from tokenizer_core.analysis.inspection.vocabulary import Vocabulary
from tokenizer_core.counting.privacy import digits_in
from tokenizer_core.text.chunks import ChunkTable
from tokenizer_core.tokenizer import byte_level
from tokenizer_core.tokenizer.models import BYTE_TOKENS
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.engines import engine_named
from tokenizer_core.training.kinds import bpe
from tokenizer_core.training.options import MAX_VOCAB_SIZE, NATIVE_ENGINE, TrainOptions
from tokenizer_core.training.plan import savings


def additions(
    base: ExtensionBase, table: ChunkTable, donor: Tokenizer | None, wanted: int, digit_group: int
) -> list[Addition]:
    """The pieces of `donor` in the order of its ids, or else of a BPE of the corpus, best first."""
    texts = _texts_of(donor) if donor else _trained_texts(table, wanted + len(base.vocab))
    tokens = dict.fromkeys(
        _as_token(base, text) for text in texts if digits_in(text) <= digit_group
    )
    return [Addition(token) for token in tokens if token and token not in base.vocab][:wanted]


def _texts_of(donor: Tokenizer) -> list[str]:
    """The whole characters and longer pieces that it learned. Its 256 bytes were not learned."""
    vocabulary = Vocabulary(donor)
    byte_tokens = set(byte_level.ALPHABET if donor.definition.is_byte_level else BYTE_TOKENS)
    is_text = (~vocabulary.special & ~vocabulary.partial).tolist()
    rows = zip(vocabulary.tokens, vocabulary.texts, is_text, strict=True)
    return [text for token, text, keep in rows if keep and token not in byte_tokens]


def _trained_texts(table: ChunkTable, most: int) -> list[str]:
    plan = bpe.KIND.plan(TrainOptions(vocab_size=min(most + 300, MAX_VOCAB_SIZE)))
    learned = next(engine_named(NATIVE_ENGINE).bpe(table, [plan]))
    gains = {**savings(table.characters), **learned.merge_counts}
    return sorted(gains, key=lambda text: -gains[text])


def _as_token(base: ExtensionBase, text: str) -> str | None:
    if "\0" in text or text.isspace():
        return None
    if base.definition.is_byte_level:
        # It becomes an added token, unless the base has its bytes or would decode it as others.
        has_it = byte_level.write(text.encode()) in base.vocab
        return None if has_it or byte_level.read(text) != text.encode() else text
    return text.strip() if base.definition.model.is_wordpiece else text.replace(" ", base.space)
