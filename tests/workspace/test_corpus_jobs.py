"""The jobs that count in all of a corpus. They are run here, without a worker process."""

import json
from collections import Counter

import tokenizers

from support import SAMPLES, json_of, manual_lines, trained
from tokenizer_app.workspace import runs
from tokenizer_app.workspace.corpus_jobs import BannerJob, UsageJob
from tokenizer_app.workspace.home import Workspace
from tokenizer_app.workspace.runs import BannerLines
from tokenizer_app.workspace.upkeep import delete_corpus
from tokenizer_core import Corpus
from tokenizer_core.base.progress import silent
from workspace_support import added

RUN = "0123456789abcdef"


def as_records(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()


def counted(space, texts):
    corpus = added(space, as_records(texts), "mixed.jsonl")
    runs.add(space, RUN, runs.PRETRAINED, trained("byte-bpe"), None, 0)
    assert runs.usage_of(space, corpus.id, RUN) is None
    UsageJob(corpus=corpus.id, run_id=RUN).run(space, silent)
    return corpus


def test_tokens_are_counted_in_the_late_and_the_held_out_text():
    english = "\n".join(manual_lines())[:60_000]
    texts = [f"{number} {english}" for number in range(10)] + [*Corpus(SAMPLES / "news.txt")]
    space = Workspace.local()
    usage = runs.usage_of(space, counted(space, texts).id, RUN)
    library = tokenizers.Tokenizer.from_str(json_of(trained("byte-bpe")))
    expected = Counter(i for text in texts for i in library.encode(text, None, False, False).ids)
    assert usage.frequencies == [expected[id_] for id_ in range(library.get_vocab_size())]
    assert usage.characters == sum(map(len, texts)) > 500_000


def test_counts_go_with_their_run_and_with_their_corpus():
    space = Workspace.local()
    corpus = counted(space, ["我爱北京", "今天天气很好"])
    runs.remove(space, RUN)
    assert runs.usage_of(space, corpus.id, RUN) is None
    counted(space, ["我爱北京", "今天天气很好"])
    assert runs.usage_of(space, corpus.id, RUN).characters == 10
    delete_corpus(space, corpus.id)
    assert not list(space.root.rglob(f"{RUN}.json"))


def test_banners_are_counted_in_all_of_the_corpus():
    texts = [f"第{number}回\n  请记住本站 \n=== 完 ===" for number in range(100)]
    space = Workspace.local()
    corpus = added(space, as_records([*texts, "他说：请记住本站。"]), "novel.jsonl")
    BannerJob(corpus=corpus.id, texts=("请记住本站", "===")).run(space, silent)
    assert runs.banners_of(space, corpus.id).banners == [
        BannerLines("请记住本站", 101, 1, True, ["他说：请记住本站。"]),
        BannerLines("===", 100, 100, False, ["=== 完 ==="] * 3),
    ]
