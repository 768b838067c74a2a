"""Which tokenizers llama.cpp cannot run exactly, and what would do in their place."""

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.files import sentencepiece
from tokenizer_core.formats.files.llama_cpp_splits import split_of
from tokenizer_core.formats.files.sentencepiece_writing import keeps_text
from tokenizer_core.tokenizer import steps
from tokenizer_core.tokenizer.backends.huggingface import around_text, template_of
from tokenizer_core.tokenizer.definition import Definition
from tokenizer_core.tokenizer.models import merges_of
from tokenizer_core.tokenizer.overlaps import overlaps

_NORMALISES = say("llama.cpp does not normalise text for a BPE; leave out --nfkc and --lowercase")


def refusal(definition: Definition) -> Message | None:
    of_model = _of_bytes(definition) if definition.is_byte_level else _of_pieces(definition)
    return of_model or _of_symbols(definition) or _of_frame(definition)


def _of_bytes(definition: Definition) -> Message | None:
    if split_of(definition) is None:
        return say(
            "its way of splitting text is none that llama.cpp has; train byte-bpe with --like "
            "gpt2, llama3 or qwen2"
        )
    if any(step != steps.NFC for step in steps.flattened(definition.normalizer)):
        return _NORMALISES
    if not definition.model.merges:
        return say("llama.cpp needs at least one merge; choose a larger size")
    return None


def _of_pieces(definition: Definition) -> Message | None:
    model = definition.model
    if model.is_whole_words or sentencepiece.structure_refusal(definition):
        return say("llama.cpp has no exact counterpart of it; bpe or char would do")
    if sentencepiece.has_dummy_suffix(definition):
        return say("it puts ▁ after a text (treat_whitespace_as_suffix), which llama.cpp cannot do")
    if model.is_unigram:
        no_bytes = say("the Unigram of llama.cpp has no byte fallback; use bpe, or --no-fallback")
        return no_bytes if model.byte_fallback else None
    if not model.byte_fallback:
        return say("the BPE of llama.cpp needs byte fallback; leave out --no-fallback")
    if not keeps_text(definition):
        return _NORMALISES
    # llama.cpp joins any two pieces that spell a token, even a special one.
    ordinary = model.vocab.keys() - definition.specials.keys()
    for left, right in merges_of(definition.specials, ordinary):
        return say(
            "llama.cpp would give the special token {token} for ordinary text; use a name such "
            "as <|end|>",
            token=repr(left + right),
        )
    return None


def _of_symbols(definition: Definition) -> Message | None:
    has_options = any(t.lstrip or t.rstrip or t.single_word for t in definition.added_tokens)
    if has_options or (definition.has_dummy_prefix and definition.symbols):
        return say("llama.cpp treats the spaces around its added tokens differently")
    # llama.cpp takes the longest symbol first, wherever it stands, and we take the leftmost.
    for first, second, text in overlaps(definition.symbols):
        if len(second.encode()) >= len(first.encode()) and not text.startswith(second):
            return say(
                "its symbols overlap in {text}, where llama.cpp can take the later one; leave one "
                "out, or extend with --method continue",
                text=repr(text),
            )
    return None


def _of_frame(definition: Definition) -> Message | None:
    before, after = around_text(template_of(definition.post_processor, 1))
    if len(before) > 1 or len(after) > 1:
        return say("llama.cpp puts at most one special token on each side of a text")
    if not (after or "eos" in definition.config.roles):
        return say("llama.cpp needs an end token; name one, as in --special-tokens eos=<end>")
    return None
