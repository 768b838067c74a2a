"""Trying a tokenizer's steps in a child process, since a library can abort on a damaged one.

The vocabulary is not sent. It is large, and `loading` checks it without opening it in a library.
"""

import base64
from contextlib import suppress

from tokenizer_core.base.processes import answer_parent

PROBE_TEXT = "好书 a1 😀龘\n"


def _try(library: str, content: str) -> None:
    if library == "tokenizers":
        import tokenizers

        steps = tokenizers.Tokenizer.from_str(content)
        steps.no_padding()
        steps.no_truncation()
        steps.decode(steps.encode(PROBE_TEXT).ids)
    else:
        import sentencepiece

        model = sentencepiece.SentencePieceProcessor(model_proto=base64.b64decode(content))
        model.decode(model.encode(PROBE_TEXT))


def _probe(request: list[str]) -> None:
    # Only a crash matters here. An ordinary error is met again, and reported, by the real opening.
    with suppress(Exception):
        _try(*request)


if __name__ == "__main__":
    answer_parent(_probe)
