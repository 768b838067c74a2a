"""The HTML and charts of the Inspect page."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import plotly.graph_objects as go

from tokenizer_app.escaping import visible
from tokenizer_app.view import markup
from tokenizer_app.view.charts import LAYOUT, Chart, bars
from tokenizer_app.view.markup import Html, tag
from tokenizer_app.view.translation import t
from tokenizer_core.base.errors import say
from tokenizer_core.evaluation.inspection import InputRow

_LONGEST_SHOWN = 12
FILES = {
    "tokenizer.json": say(
        "The whole tokenizer: normaliser, pre-tokenizer, vocabulary, merges or scores, and decoder."
    ),
    "tokenizer_config.json": say(
        "Tells transformers which class to load, and the special tokens' roles."
    ),
    "vocab.txt": say(
        "A token a line, in the order of their ids. It does not say how text is split."
    ),
    "word_vocab.json": say("The words, the user dictionary and the options of a jieba tokenizer."),
    "tokenization_unchanged.py": say(
        "Keeps transformers from putting a model's own components around this vocabulary."
    ),
    "tokenization_jieba.py": say("The class through which transformers runs jieba."),
    "tokenizer.model": say(
        "The SentencePiece model: pieces, scores and normaliser, in one binary file."
    ),
    "tokenizer.vocab": say("The pieces and their scores, for people to read. No library needs it."),
    "tokenizer.tiktoken": say("Each token's bytes in base64, with its rank, which is its id."),
    "vocab.json": say("From each token to its id."),
    "merges.txt": say("The pairs that BPE joins, in order, under a version line."),
    "pattern.json": say(
        "The pattern that splits text, and the special tokens: the files beside it hold neither."
    ),
    "tokenizer.gguf": say(
        "The vocabulary, roles and chat template for llama.cpp, with no weights."
    ),
    "README.md": say("The card: how it was made, how it was checked, and how to load it."),
    "tokenizer_lab.json": say(
        "Tokenizer Lab's record of the options and of the files that it wrote."
    ),
}


def chips(
    tokens: Iterable[object],
    marked: str | None = None,
    notes: Sequence[str] = (),
    spaces: bool = True,
) -> Html:
    """A chip for each token, with its note. Those equal to `marked` are highlighted."""
    pairs = zip_longest(map(str, tokens), notes, fillvalue="")
    drawn = (markup.chip(visible(token, spaces), note, token == marked) for token, note in pairs)
    return tag("div", "tl-chips", *drawn)


def batch_row(row: InputRow) -> Html:
    """A table with a column for each token. Padding is dimmed."""
    styles = ["" if attended else "tl-padding" for attended in row.attention_mask]

    def line(name: str, values: Sequence[object]) -> list[str]:
        texts = [visible(str(value), spaces=True) for value in values]
        return [name, *(tag("span", css, text) for css, text in zip(styles, texts, strict=True))]

    fields = ("input_ids", "attention_mask", "token_type_ids")
    lines = [line(name, getattr(row, name)) for name in fields]
    return markup.table(line(t("tokens"), row.tokens), lines, "tl-input")


def by_script(counts: Mapping[str, int], color: str) -> Chart:
    largest = dict(list(counts.items())[:9])
    values = list(largest.values())
    bar = go.Bar(x=values, marker={"color": color})
    figure = bars(
        [t(name) for name in largest], [bar], t("tokens"), values, [f"{n:,}" for n in values]
    )
    return Chart("by-script", t("Tokens by script"), None, figure.update_layout(height=280))


def by_length(lengths: np.ndarray, color: str) -> Chart:
    counts = np.bincount(lengths.clip(1, _LONGEST_SHOWN), minlength=_LONGEST_SHOWN + 1)[1:]
    names = [*map(str, range(1, _LONGEST_SHOWN)), f"{_LONGEST_SHOWN}+"]
    bar = go.Bar(
        x=names, y=counts.tolist(), marker={"color": color}, hovertemplate="%{y:,}<extra></extra>"
    )
    figure = go.Figure(bar).update_layout(**LAYOUT, height=280)
    figure.update_xaxes(title=t("characters"), type="category").update_yaxes(title=t("tokens"))
    return Chart("by-length", t("Tokens by length"), None, figure)
