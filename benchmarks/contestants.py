"""One piece of work in this process: python contestants.py NAME '[arguments]'.

Each function imports what it needs and returns the work, which alone is timed.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

Work = Callable[[], object]


def _loaded(kinds: list[str]) -> None:
    from tokenizer_core import train

    for kind in kinds:
        train(["好书 好书"], kind)


def ours(corpus: str, kind: str, size: int, out: str, engine: str = "native") -> Work:
    from tokenizer_core import Corpus, TrainOptions, train
    from tokenizer_core.formats.folder import save

    _loaded([kind])
    options = TrainOptions(vocab_size=size, engine=engine)
    return lambda: save(train(Corpus(corpus), kind, options), Path(out))


def sentencepiece(corpus: str, kind: str, size: int, out: str, options: dict | None = None) -> Work:
    from sentencepiece import SentencePieceTrainer

    settings = {"model_type": kind, "vocab_size": size, "minloglevel": 2, **(options or {})}
    return lambda: SentencePieceTrainer.train(input=corpus, model_prefix=out, **settings)


def tokenizers(corpus: str, kind: str, size: int, out: str) -> Work:
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    def work() -> None:
        if kind == "unigram":
            tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer
        else:
            tokenizer, trainer = Tokenizer(models.BPE()), trainers.BpeTrainer
        split = pre_tokenizers.ByteLevel if kind == "byte-bpe" else pre_tokenizers.Whitespace
        tokenizer.pre_tokenizer = split()
        tokenizer.train([corpus], trainer(vocab_size=size, show_progress=False))
        tokenizer.save(f"{out}.json")

    return work


def gigabpe(corpus: str, kind: str, size: int, out: str) -> Work:
    from gigabpe import train_tokenizer

    split = "bytelevel" if kind == "byte-bpe" else "whitespace"
    return lambda: train_tokenizer(
        [corpus], vocab_size=size, output=f"{out}.json", pretokenizer=split
    )


def rustbpe(corpus: str, kind: str, size: int, out: str) -> Work:
    from rustbpe import Tokenizer

    def work() -> None:
        with Path(corpus).open(encoding="utf-8") as lines:
            Tokenizer().train_from_iterator(lines, vocab_size=size)

    return work


def our_comparison(corpus: str, size: int) -> Work:
    from tokenizer_core import Corpus, TrainOptions, compare

    compare(["好书 好书", "书好"])
    return lambda: compare(Corpus(corpus), options=TrainOptions(vocab_size=size))


def our_sweep(corpus: str, kind: str, sizes: list[int], quality: bool) -> Work:
    from tokenizer_core import Corpus, sweep
    from tokenizer_core.evaluation import sweep as sweeping

    sweep(["好书 好书", "书好"], [kind])
    if not quality:
        sweeping.with_quality = lambda measurement, *_: measurement
    return lambda: sweep(Corpus(corpus), [kind], sizes=sizes)


def our_extension(corpus: str, source: str, add: int, whole: bool, out: str) -> Work:
    """From file to extended tokenizer; if `whole`, with the audit and the checks too."""
    from tokenizer_core import Corpus, extend, load
    from tokenizer_core.adapting.extension import ExtendOptions, learn, pretokens_to_learn_from
    from tokenizer_core.adapting.new_tokens import ExtensionBase
    from tokenizer_core.base.progress import silent
    from tokenizer_core.base.resources import Resources
    from tokenizer_core.evaluation.comparison import prepare
    from tokenizer_core.training.recipe import Recipe
    from tokenizer_core.training.trainer import TrainingRequest

    tokenizer = load(source)

    def learned(documents: Iterable[str], count: int) -> object:
        base = ExtensionBase(tokenizer)
        training = TrainingRequest([Recipe(kind="bpe")], Resources(), silent)
        prepared = prepare(training, documents, [], {})
        table, _, targets = pretokens_to_learn_from(base, prepared, ExtendOptions(count))
        additions = learn(base, table, ExtendOptions(count, scripts=targets.names))
        return base.extended(additions, first=False).backend

    learned(["好书好书"], 1)
    if whole:
        return lambda: extend(tokenizer, Corpus(corpus), add, out)
    return lambda: learned(Corpus(corpus), add)


def our_ngrams(corpus: str) -> Work:
    """A million tokens to learn from, and a tenth as many to score."""
    from tokenizer_core import Corpus, train
    from tokenizer_core.evaluation.ngram_model import probabilities

    tokenizer = train(Corpus(corpus))
    ids = tokenizer.flat_ids(list(Corpus(corpus)))
    probabilities(ids[:9], ids[:9], tokenizer.vocab_size)
    return lambda: probabilities(ids[:1_000_000], ids[1_000_000:1_100_000], tokenizer.vocab_size)


def plain_comparison(corpus: str, size: int, out: str) -> Work:
    """What one would write with jieba and sentencepiece: four vocabularies, tokens and OOV."""
    import jieba
    import sentencepiece as spm

    def work() -> list[tuple[int, int]]:
        lines = Path(corpus).read_text("utf-8").split("\n")
        test, training = lines[::10], [line for number, line in enumerate(lines) if number % 10]
        results = []
        for cut in (list, jieba.lcut):
            known = dict(Counter(unit for line in training for unit in cut(line)).most_common(size))
            units = [unit for line in test for unit in cut(line)]
            results.append((len(units), sum(unit not in known for unit in units)))
        for kind in ("bpe", "unigram"):
            settings = {"model_type": kind, "vocab_size": size, "minloglevel": 2}
            spm.SentencePieceTrainer.train(
                sentence_iterator=iter(training), model_prefix=out, **settings
            )
            rows = spm.SentencePieceProcessor(model_file=f"{out}.model").encode(test)
            results.append((sum(map(len, rows)), sum(row.count(0) for row in rows)))
        return results

    return work


def our_words(corpus: str) -> Work:
    from tokenizer_core import Corpus
    from tokenizer_core.tokenizer.jieba import WordSegmenter

    cutter, documents = WordSegmenter(), list(Corpus(corpus))
    cutter.cut("好")
    return lambda: deque(map(cutter.cut, documents), maxlen=0)


def jieba_words(corpus: str) -> Work:
    from tokenizer_core import Corpus
    from tokenizer_core.tokenizer.jieba import private_jieba

    cutter, documents = private_jieba(), list(Corpus(corpus))
    return lambda: deque(map(cutter.lcut, documents), maxlen=0)


def _encoder(library: str, folder: Path, call: str) -> Callable[[list[str]], Any]:
    """From texts to their ids in hand. `call` is "loop" or "batch" for lists, or else "arrays"."""
    if library == "ours":
        from tokenizer_core import load

        ours = load(folder)
        return {
            "loop": lambda texts: [ours.encode(text).ids for text in texts],
            "batch": lambda texts: [each.ids for each in ours.encode_batch(texts)],
            "arrays": ours.encode_arrays,
        }[call]
    if library == "gigatoken":
        from gigatoken import Tokenizer

        return Tokenizer(folder / "tokenizer.json").encode_batch
    if library == "tokenizers":
        from tokenizers import Tokenizer

        theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
        theirs.encode_special_tokens = True
        bare = {"add_special_tokens": False}
        if call == "loop":
            return lambda texts: [theirs.encode(text, **bare).ids for text in texts]
        return lambda texts: [each.ids for each in theirs.encode_batch_fast(texts, **bare)]
    from tiktoken import Encoding
    from tiktoken.load import load_tiktoken_bpe

    encoding = Encoding(
        library,
        pat_str=json.loads((folder / "pattern.json").read_text())["pattern"],
        mergeable_ranks=load_tiktoken_bpe(str(folder / "tokenizer.tiktoken")),
        special_tokens={},
    )
    return lambda texts: encoding.encode_ordinary_batch(texts, num_threads=os.cpu_count())


def encoding(library: str, folder: str, texts: str, call: str, out: str) -> Work:
    """A first pass over a JSON list of texts, after other text has built the tables.

    A hash of each text's ids is written to `out` after the timing, so that they can be compared.
    """
    encode, documents = _encoder(library, Path(folder), call), json.loads(Path(texts).read_bytes())
    encode(["A text long enough for every table to be built. 好书"] * 2_000)
    found = []

    def write() -> None:
        (rows,) = found
        if isinstance(rows, tuple):
            ids, starts = (array.tolist() for array in rows)
            rows = [ids[start:end] for start, end in pairwise([*starts, None])]
        rows = rows if isinstance(rows, list) else rows.to_list()
        Path(out).write_text(json.dumps([hash(tuple(row)) for row in rows]))

    atexit.register(write)
    return lambda: found.append(encode(documents))


def plain_shard(folder: str, corpus: str, out: str) -> Work:
    """What one would write with tokenizers. It is given our reader, to cut the one file up."""
    import numpy as np

    from tokenizer_core import Corpus

    encode = _encoder("tokenizers", Path(folder), "batch")
    end = json.loads(Path(folder, "tokenizer.json").read_text())["model"]["vocab"]["</s>"]

    def work() -> None:
        documents = iter(Corpus(corpus))
        with Path(out).open("wb") as file:
            while batch := list(islice(documents, 1000)):
                for ids in encode(batch):
                    file.write(np.array(ids, "<u2").tobytes())
            file.write(np.array([end], "<u2").tobytes())

    return work


def our_reading(corpus: str) -> Work:
    from tokenizer_core import Corpus

    return lambda: deque(Corpus(corpus), maxlen=0)


def python_reading(corpus: str) -> Work:
    def work() -> None:
        with Path(corpus).open(encoding="utf-8") as lines:
            deque(lines, maxlen=0)

    return work


def python_json_lines(corpus: str) -> Work:
    def work() -> None:
        with Path(corpus).open(encoding="utf-8") as lines:
            deque((json.loads(line)["text"] for line in lines), maxlen=0)

    return work


def _peak_megabytes() -> float:
    """Not ru_maxrss, which starts at the parent's peak."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    work = globals()[sys.argv[1]](*json.loads(sys.argv[2]))
    began = time.perf_counter()
    work()
    print("\n" + json.dumps([time.perf_counter() - began, _peak_megabytes()]))
