"""From English to Chinese: python benchmarks/adapting.py [PART ...].

The parts are extension, pruning, gradients, optimizers, methods and curve.
"""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event
from timeit import timeit

import numpy as np
import torch

import harness
from harness import DATA, table
from tokenizer_core import Corpus, adapt, extend, load, prune, resize
from tokenizer_core.adapting.embedding_training import (
    Batch,
    BatchSampler,
    NewEmbeddings,
    optimizers_for,
    train_embeddings,
)
from tokenizer_core.adapting.model_files import load_model
from tokenizer_core.adapting.resizing import old_pieces, truncated
from tokenizer_core.adapting.scoring import on_best_device, score

SMOL = "HuggingFaceTB/SmolLM2-135M"
QWEN = os.environ.get("TOKLAB_QWEN", "Qwen/Qwen2.5-0.5B")
WIKIPEDIA, TEST = DATA / "zh" / "wikipedia.txt", DATA / "zh_test.txt"
ENGLISH = DATA / "en" / "state_of_the_union.txt"
ADDED = 2000
SECONDS = 40
ADAMW_RATES = {45: (0.003, 0.005, 0.01, 0.03), 300: (0.005, 0.01)}
"""The learning rates that AdamW gets, by the CPU seconds of a run."""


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
    table(f"Qwen's {base.vocab_size:,} tokens pruned to 40,000", header, rows)


def resized(work: Path) -> Path:
    if not (folder := work / "resized").exists():
        extend(load(SMOL), Corpus(WIKIPEDIA), ADDED, work / "tokenizer")
        resize(SMOL, work / "tokenizer", folder)
    return folder


def curve(work: Path) -> None:
    out = work / "adapted"
    done = adapt(resized(work), Corpus(WIKIPEDIA), out, minutes=20, test=Corpus(TEST))
    minutes, bits = zip(*done["curve"], strict=True)
    header = ["Minutes", *(f"{each:.0f}" for each in minutes)]
    table("A held-out sample of the corpus", header, [["Bits per byte", *bits]])
    model, tokenizer = on_best_device(load_model(str(out))), load(out)
    text, size = ENGLISH.read_text("utf-8")[:10_000], tokenizer.vocab_size - done["rows"]
    base, after = (score(model, tokenizer, text, vocab_size=n).bits_per_byte for n in (size, None))
    rows = [
        ["zh_test.txt", *(f"{value:.3f}" for value in done["test"].values())],
        [ENGLISH.name, f"{base:.3f}", "", f"{after:.3f}"],
    ]
    table(f"Bits per byte, after {done['tokens']:,} tokens", ["", "Base", "Before", "After"], rows)
    ids = torch.tensor([tokenizer.encode("北京是中国的").ids])
    written = model.generate(ids, max_new_tokens=30, do_sample=False, repetition_penalty=1.3)
    print(tokenizer.decode(written[0].tolist()))


class Experiment:
    """The resized model, its corpus, and 2,000 characters of other text to score it on."""

    def __init__(self, work: Path) -> None:
        self.model = on_best_device(load_model(str(resized(work))))
        self.tokenizer = load(resized(work))
        self.first = self.tokenizer.vocab_size - ADDED
        self.pieces = old_pieces(truncated(self.tokenizer, self.first), self.tokenizer, self.first)
        self.ids = self.tokenizer.flat_ids(Corpus(WIKIPEDIA))
        self._untrained = self.embeddings().read()
        text = TEST.read_text("utf-8")
        self._sample = "".join(text[at : at + 500] for at in range(0, 20_000, 5000))

    def embeddings(self) -> NewEmbeddings:
        return NewEmbeddings(self.model, self.first, self.tokenizer.vocab_size)

    def reset(self) -> None:
        self.embeddings().write(self._untrained)

    def train(
        self,
        seconds: float,
        sampler: type[BatchSampler] = BatchSampler,
        adamw_rate: float | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> int:
        """Train on the next-token loss alone, and return the number of steps."""
        new, batches = self.embeddings(), sampler(self.ids, 2, 128)
        chosen: Sequence[torch.optim.Optimizer] = optimizers_for(new, self.pieces)
        if adamw_rate:
            adamw = torch.optim.AdamW(new.parameters, adamw_rate, (0.8, 0.95), weight_decay=0)

            def clip(*_: object) -> None:
                torch.nn.utils.clip_grad_norm_(new.parameters, 1)

            adamw.register_step_pre_hook(clip)
            chosen = [adamw]
        train_embeddings(
            new,
            chosen,
            next_loss=lambda: new.loss(batches.batch()),
            validation_loss=lambda: 0,
            minutes=seconds / 60,
            report=lambda fraction: None,
            stop=Event(),
            clock=clock,
        )
        return batches.tokens_seen // 256

    def bits_per_byte(self) -> str:
        return f"{score(self.model, self.tokenizer, self._sample).bits_per_byte:.3f}"


@contextmanager
def one_thread() -> Iterator[None]:
    """With one thread, CPU time holds no waiting for other threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@one_thread()
def gradients(work: Path) -> None:
    experiment = Experiment(work)
    new, batch = experiment.embeddings(), BatchSampler(experiment.ids, 2, 128).batch()
    ids, targets, weights = map(torch.from_numpy, (batch.ids, batch.targets, batch.weights))
    (matrix,) = new.matrices

    def of_new() -> None:
        torch.autograd.grad(new.loss(batch), new.parameters)

    def of_all() -> None:
        matrix.requires_grad_()
        logits = new.model(ids, use_cache=False).logits.flatten(0, 1)
        torch.autograd.grad(-(logits.log_softmax(-1).gather(1, targets) @ weights).mean(), matrix)
        matrix.requires_grad_(False)

    ways = {"the new embeddings": of_new, "the whole embedding matrix": of_all}
    turns = [
        [timeit(way, timer=time.process_time, number=1) for way in ways.values()] for _ in range(5)
    ]
    rows = zip(ways, np.median(turns, axis=0).tolist(), strict=True)
    table("One step of 256 tokens, median of 5", ["Gradient of", "CPU seconds"], rows)


@one_thread()
def optimizers(work: Path) -> None:
    experiment, rows = Experiment(work), []
    for seconds, rates in ADAMW_RATES.items():
        for rate in (None, *rates):
            experiment.reset()
            steps = experiment.train(seconds, adamw_rate=rate, clock=time.process_time)
            name = f"AdamW at {rate}" if rate else "ours"
            rows.append((seconds, name, steps, experiment.bits_per_byte()))
    header = ["CPU seconds", "Optimizer", "Steps", "Bits per byte"]
    table("Equal CPU time on one thread, on 2,000 characters", header, rows)


class OneTarget(BatchSampler):
    """The plain next-token loss."""

    def batch(self) -> Batch:
        batch = super().batch()
        return replace(batch, targets=batch.targets[:, :1], weights=np.ones(1, np.float32))


def methods(work: Path) -> None:
    experiment = Experiment(work)
    old = experiment.model.get_input_embeddings().weight
    ways: dict[str, list[Callable[[], object]]] = {
        "none": [],
        "ours: many next tokens": [lambda: experiment.train(SECONDS)],
        "one next token": [lambda: experiment.train(SECONDS, OneTarget)],
        "ours, from the first piece's embedding": [
            lambda: experiment.embeddings().write([old[[ids[0] for ids in experiment.pieces]]]),
            lambda: experiment.train(SECONDS),
        ],
    }
    found = []
    for name, steps in ways.items():
        experiment.reset()
        for step in steps:
            step()
        found.append((name, experiment.bits_per_byte()))
    table(f"{SECONDS} s of training, on 2,000 characters", ["Method", "Bits per byte"], found)


PARTS = {p.__name__: p for p in (extension, pruning, gradients, optimizers, methods, curve)}

if __name__ == "__main__":
    harness.start()
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
