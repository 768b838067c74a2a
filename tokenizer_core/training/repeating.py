"""What makes a training repeatable: the hashes of its files, and the sample that it drew."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tokenizer_core.base import storage
from tokenizer_core.base.errors import Message, say
from tokenizer_core.corpus.corpus import Corpus
from tokenizer_core.corpus.sources import MAX_SOURCES, Source, hashes_of, names_of_paths
from tokenizer_core.training.counts import Counts
from tokenizer_core.training.recipe import Recipe, RecordedSample

_NAMED_FILES = 20


class Inputs:
    """A corpus's sources, with the hashes that their files have now."""

    def __init__(self, corpus: Iterable[str]) -> None:
        self._before: Sequence[Source] = ()
        self.sources: list[Source] = []
        if isinstance(corpus, Corpus):
            self._before = corpus.sources
            self.sources = _hashed(corpus)

    def changes(self) -> list[Message]:
        """Name the files that are not as the sources recorded them."""
        before = _hashes_by_name(self._before)
        now = _hashes_by_name(self.sources)
        if not before:
            return []
        found = [
            (say("changed"), [name for name in now if before.get(name, now[name]) != now[name]]),
            (say("new"), [name for name in now if name not in before]),
            (say("gone"), [name for name in before if name not in now]),
        ]
        return [
            say(
                "This is not the text that the recipe was trained on, so the tokenizer may differ. "
                "Files that are {state} ({count:,}): {names}.",
                state=state,
                count=len(names),
                names=", ".join(names[:_NAMED_FILES] + ["…"] * (len(names) > _NAMED_FILES)),
            )
            for state, names in found
            if names
        ]

    def fingerprint(self, recipe: Recipe) -> str:
        """It changes with anything that decides what is counted. Paths do not."""
        sources = [
            (source.name, source.options.keywords(), source.hashes) for source in self.sources
        ]
        return storage.fingerprint(recipe.kind, recipe.changes(), sources)

    def sample_for(self, recipe: Recipe, recorded: RecordedSample | None) -> dict[str, int] | None:
        """The recorded sample, unless the recipe or its text has changed since."""
        is_valid = recorded and recorded.fingerprint == self.fingerprint(recipe)
        return dict(recorded.one_in) if recorded and is_valid else None

    def recorded(self, recipe: Recipe, counts: Counts) -> Recipe:
        """The recipe that gives this tokenizer again, on any machine."""
        key = recipe.pre_tokenizer
        sample = RecordedSample(counts.used[key], counts.one_in[key], self.fingerprint(recipe))
        return with_sources(replace(recipe, name=None, sample=sample), self.sources)


def with_sources(recipe: Recipe, sources: Sequence[Source]) -> Recipe:
    """Give the recipe these sources, and move each of its shares to the source that it names."""
    shares = dict(recipe.shares)
    moved = [replace(source, share=shares.pop(source.name or "", None)) for source in sources]
    return replace(recipe, sources=tuple(moved), shares=tuple(shares.items()))


def spelled_out(source: Source) -> list[Source]:
    """Plain paths as a person would write them in a recipe: each as a source with a name."""
    names = names_of_paths(source.path)
    if not 1 < len(names) == len(set(names)) <= MAX_SOURCES:
        return [source]
    return [replace(source, path=p, name=name) for p, name in zip(source.path, names, strict=True)]


def _hashed(corpus: Corpus) -> list[Source]:
    sources = [replace(source, name=name) for name, source in corpus.named_sources.items()]
    sources = sources or spelled_out(corpus.sources[0])
    hashes: dict[str | None, dict[str, str]] = {source.name: {} for source in sources}
    for file, hash_ in zip(corpus.files, hashes_of(corpus.files), strict=True):
        own = hashes[file.source if sources[0].name else None]
        if hash_:
            name = f"{file.group}/{file.name}" if file.group else file.name
            own[name] = storage.fingerprint(own[name], hash_) if name in own else hash_
    return [replace(source.absolute(), hashes=hashes[source.name]) for source in sources]


def _hashes_by_name(sources: Iterable[Source]) -> dict[str, str]:
    hashes: dict[str, str] = {}
    for source in sources:
        for name, hash_ in source.hashes:
            hashes[f"{name} ({source.name})" if name in hashes else name] = hash_
    return hashes
