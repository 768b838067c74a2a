"""From English to Chinese: python benchmarks/adapting.py [extension pruning methods curve]."""

from __future__ import annotations

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import torch

import harness
from harness import DATA, table
from tokenizer_core import Corpus, adapt, extend, load, prune, resize
from tokenizer_core.adapting.embedding_training import NewRows, train_rows
from tokenizer_core.adapting.model_files import load_model
from tokenizer_core.adapting.resizing import cut_back, old_pieces
from tokenizer_core.adapting.scoring import Examples, MeasuredText, run_fast, score

SMOL = "HuggingFaceTB/SmolLM2-135M"
QWEN = os.environ.get("TOKLAB_QWEN", "Qwen/Qwen2.5-0.5B")
WIKIPEDIA, TEST = DATA / "zh" / "wikipedia.txt", DATA / "zh_test.txt"
ENGLISH = DATA / "en" / "state_of_the_union.txt"
SECONDS = 40
DISTILLED_LAYERS = 10


def extension(work: Path) -> None:
    rows = []
    for name in (DATA / "mistral.model", "openai-community/gpt2"):
        base = load(name)
        audit = extend(base, Corpus(WIKIPEDIA), 8000, work / "more", test=Corpus(TEST))
        figures = (f"{audit[key]:.3f}" for key in ("chars_per_token_before", "chars_per_token"))
        rows.append((Path(name).name, *figures))
    header = ["Base", "Characters per token before", "After"]
    table("8,000 tokens from zh/wikipedia.txt, on zh_test.txt", header, rows)


def pruning(work: Path) -> None:
    rows, base = [], load(QWEN)
    for name in ("zh/wikipedia.txt", "zh", "en"):
        audit = prune(base, Corpus(DATA / name), 40_000, work / "fewer")
        rows.append((name, audit["used"], f"{audit['more_tokens']:+.2%}"))
    header = ["Corpus", "Different tokens in it", "Tokens for its held-out tenth"]
    table(f"Qwen's {base.vocab_size:,} tokens cut to 40,000", header, rows)


def resized(work: Path) -> Path:
    if not (folder := work / "resized").exists():
        extend(load(SMOL), Corpus(WIKIPEDIA), 2000, work / "tokenizer")
        resize(SMOL, work / "tokenizer", folder)
    return folder


def curve(work: Path) -> None:
    out = work / "adapted"
    done = adapt(resized(work), Corpus(WIKIPEDIA), out, minutes=20, test=Corpus(TEST))
    minutes, bits = zip(*done["curve"], strict=True)
    header = ["Minutes", *(f"{each:.0f}" for each in minutes)]
    table("A held-out sample of the corpus", header, [["Bits per byte", *bits]])
    model, tokenizer = run_fast(load_model(str(out))), load(out)
    text, size = ENGLISH.read_text("utf-8")[:10_000], tokenizer.vocab_size - done["rows"]
    base, after = (score(model, tokenizer, text, rows=rows).bits_per_byte for rows in (size, None))
    rows = [
        ["zh_test.txt", *(f"{value:.3f}" for value in done["test"].values())],
        [ENGLISH.name, f"{base:.3f}", "", f"{after:.3f}"],
    ]
    table(f"Bits per byte, after {done['tokens']:,} tokens", ["", "Base", "Before", "After"], rows)
    ids = torch.tensor([tokenizer.encode("北京是中国的").ids])
    written = model.generate(ids, max_new_tokens=30, do_sample=False, repetition_penalty=1.3)
    print(tokenizer.decode(written[0].tolist()))


class OneTarget(Examples):
    """The plain next-token loss."""

    def batch(self) -> MeasuredText:
        batch = super().batch()
        return replace(batch, targets=batch.targets[:, :1], weights=np.ones(1, np.float32))


def distil(rows: NewRows, pieces: list[list[int]], ids: list[int], seconds: float) -> None:
    """Token Distillation: a new token should leave the hidden states that its old pieces left."""
    body, first = rows.model.model, rows.first
    layers, body.layers = body.layers, body.layers[:DISTILLED_LAYERS]
    new = rows.read()[0].requires_grad_()
    optimizer, generator = torch.optim.Adam([new], 0.003), random.Random(0)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        start = generator.randrange(len(ids) - 128)
        short = torch.tensor([0, *ids[start : start + 128]])
        spelled = [pieces[id_ - first] if id_ >= first else [id_] for id_ in short.tolist()]
        long = torch.tensor([[id_ for some in spelled for id_ in some]])
        target = body(long).last_hidden_state[0, np.cumsum([*map(len, spelled)]) - 1]
        is_new = (short >= first)[:, None]
        vectors = torch.where(is_new, new[(short - first).clamp(0)], body.embed_tokens(short))
        states = body(inputs_embeds=vectors[None]).last_hidden_state[0]
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(states, target).backward()
        optimizer.step()
    body.layers = layers
    rows.write([new.detach()])


def methods(work: Path) -> None:
    model, tokenizer = run_fast(load_model(str(resized(work)))), load(resized(work))
    first = tokenizer.vocab_size - 2000
    pieces = old_pieces(cut_back(tokenizer, first), tokenizer, first)
    rows, ids = NewRows(model, first, tokenizer.vocab_size), tokenizer.flat_ids(Corpus(WIKIPEDIA))
    start, old, text = rows.read(), model.get_input_embeddings().weight, TEST.read_text("utf-8")
    sample = "".join(text[at : at + 500] for at in range(0, 20_000, 5000))

    def train(examples: type[Examples] = Examples, seconds: float = SECONDS) -> None:
        chosen = examples(ids, 2, 128)
        train_rows(rows, pieces, chosen, lambda: 0, seconds / 60, lambda fraction: None, Event())

    def distil_for(seconds: float) -> None:
        distil(rows, pieces, ids.tolist(), seconds)

    ways: dict[str, list[Callable[[], None]]] = {
        "none": [],
        "ours: many next tokens": [train],
        "one next token": [lambda: train(OneTarget)],
        "distillation": [lambda: distil_for(SECONDS)],
        "half distillation, then ours": [
            lambda: distil_for(SECONDS / 2),
            lambda: train(seconds=SECONDS / 2),
        ],
        "ours, from the first piece's row": [
            lambda: rows.write([old[[some[0] for some in pieces]]]),
            train,
        ],
    }
    found = []
    for name, steps in ways.items():
        rows.write(start)
        for step in steps:
            step()
        found.append((name, score(model, tokenizer, sample).bits_per_byte))
    table(f"{SECONDS} s of training, on 2,000 characters", ["Method", "Bits per byte"], found)


PARTS = {part.__name__: part for part in (extension, pruning, methods, curve)}

if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
