"""A recipe says how one tokenizer is made: its sources, its kind, and the options of that kind.

A new kind is a module in this package, and an entry in KINDS.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from reprlib import Repr
from typing import Any, Self

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, argument, check_choice, nearest_of, say
from tokenizer_core.corpus.corpus import Corpus, corpus_for, shares_of, source_names_of
from tokenizer_core.corpus.file_splits import READ_KEYWORDS
from tokenizer_core.corpus.files import with_home
from tokenizer_core.corpus.sources import Source, check_names, checked_shares, sources_of
from tokenizer_core.tokenizer.pre_tokenizer import NEVER_TOKENS, Characters, PreTokenizer
from tokenizer_core.training import bpe, byte_bpe, character, classic_bpe, unigram, word, wordpiece
from tokenizer_core.training.counts import ONE_IN
from tokenizer_core.training.options import (
    NATIVE_ENGINE,
    OPTION_NAMES,
    SHARES_OR_LANGUAGES,
    TrainOptions,
    default_vocab_size,
)
from tokenizer_core.training.plan import Kind, VocabularyPlan
from tokenizer_core.training.special_tokens import CHATML_NAME, OWN_TEMPLATE
from tokenizer_core.training.terms import Terms, TermUses, too_many

KINDS = {
    kind.name: kind
    for kind in (
        character.CHAR,
        word.KIND,
        bpe.KIND,
        unigram.KIND,
        byte_bpe.KIND,
        wordpiece.KIND,
        character.BYTE,
        classic_bpe.KIND,
    )
}
DEFAULT_KIND = "bpe"
DEFAULT_KINDS = ("char", "word", "bpe", "unigram")
FAMILY_KIND = byte_bpe.KIND.name
"""The kind that can be made like a model family."""


class _LeftOut(str):
    """A default that can be told from the same value given on purpose."""


USUAL_KIND = _LeftOut(DEFAULT_KIND)


@dataclass(frozen=True)
class RecordedSample:
    """The text that a training learned from, so that it can be drawn again in other memory."""

    characters: int
    one_in: dict[str, int] = field(hash=False)
    """For each source or language that was sampled, or for "", one in how many documents."""
    fingerprint: str
    """That of the options and the files. The sample holds only while they are the same."""

    def __post_init__(self) -> None:
        if not set(self.one_in.values()) <= set(ONE_IN):
            raise ValueError("No sample is drawn at that rate.")


@dataclass(frozen=True, kw_only=True, repr=False)
class Recipe(TrainOptions):
    """How a tokenizer is made: its kind, any field of `TrainOptions`, and its sources.

    It is a plain value, and making one reads nothing. `train`, `compare` and `sweep` take one in
    place of a corpus. docs/recipes.md describes its file.

    Args:
        kind: The algorithm. The default is "bpe", or with `like` it is "byte-bpe".
        sources: A list of `Source`.
        candidates: For `compare` and `sweep`, a dict for each tokenizer: its "name", and the
            settings in which it differs from this recipe.

    >>> recipe = Recipe(vocab_size=3000, sources=[Source("sample_corpora/zh", drop_empty=True)])
    >>> recipe.save("recipe.toml")
    >>> Recipe.load("recipe.toml") == recipe
    True
    >>> len(train(recipe))
    3000
    """

    kind: str = USUAL_KIND
    name: str | None = None
    """The name of a candidate."""
    sources: tuple[Source, ...] = ()
    candidates: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    sample: RecordedSample | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = FAMILY_KIND if self.kind is USUAL_KIND and self.like else str(self.kind)
        object.__setattr__(self, "kind", kind_named(kind).name)
        sources = sources_of(self.sources) if self.sources else ()
        object.__setattr__(self, "sources", tuple(source.absolute() for source in sources))
        if self.weighs_languages and any(source.share is not None for source in sources):
            raise InputError(SHARES_OR_LANGUAGES)
        object.__setattr__(self, "candidates", tuple(map(self._checked, self.candidates)))
        names = Counter(candidate["name"] for candidate in self.candidates)
        if twice := [name for name, times in names.items() if times > 1]:
            raise InputError(
                "Two candidates are named {name}. Give each its own name.", name=repr(twice[0])
            )

    def _check_named_tokens(self) -> None:
        """`plan` checks them, so that a clash which only this kind has fails only this kind."""

    def _checked(self, candidate: Mapping[str, Any]) -> dict[str, Any]:
        """A candidate's settings in the form that a recipe stores them, and with a name."""
        settings = {key: value for key, value in candidate.items() if key != "name"}
        shown = {k: v.name if isinstance(v, Path) else str(v)[:20] for k, v in settings.items()}
        said = (value if key == "kind" else f"{key}={value}" for key, value in shown.items())
        name = str(candidate.get("name") or " ".join(said) or self.kind)
        try:
            changed = replace(self, candidates=()).changed(**settings)
        except InputError as error:
            raise InputError("{names}: {reason}", names=name, reason=error.message) from error
        stored = {key: getattr(changed, key) for key in settings}
        if "shares" in settings:
            stored["shares"] = tuple(checked_shares(settings["shares"]).items())
        return {"name": name, **stored}

    def __repr__(self) -> str:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        shown = {"kind": self.kind} | {k: v for k, v in given.items() if v != getattr(Recipe, k)}
        short = Repr()
        short.maxother = short.maxstring = 200
        return f"Recipe({', '.join(f'{key}={short.repr(value)}' for key, value in shown.items())})"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recipe":
        """Read a TOML file. The paths in it are relative to the file."""
        from tokenizer_core.training.recipe_file import load_recipe  # That imports this module.

        return load_recipe(Path(with_home(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a TOML file. It holds no absolute path, and no password or key of a URL."""
        file = Path(with_home(path))
        storage.write_output(file, self.to_toml(file.parent))

    def to_toml(self, folder: Path | None) -> bytes:
        """The file as it is to stand in `folder`. With None, a path becomes just its last name."""
        from tokenizer_core.training.recipe_file import recipe_bytes

        return recipe_bytes(self, folder)

    def corpus(self, **options: Any) -> Corpus:
        """The `Corpus` of its sources. These options of `Corpus` override each source's own."""
        if not self.sources:
            raise InputError("The recipe has no source. Add one with a path, or give a corpus too.")
        return Corpus(list(self.sources), **{"shares": dict(self.shares)} | options)

    def candidate(self, name: str) -> "Recipe":
        """The recipe of one candidate, to train it on all of the corpus."""
        found = {each["name"]: each for each in self.candidates}
        if name not in found:
            hint = nearest_of(name, found, lists_all=True) if found else say("It has none.")
            raise InputError(
                "The recipe has no candidate {name}. {hint}", name=repr(name), hint=hint
            )
        settings = {key: value for key, value in found[name].items() if key != "name"}
        changed = replace(self, candidates=()).changed(**settings)
        # What it takes from the top may be meant for another kind. Its own settings must apply.
        own = {key: getattr(changed, key) for key in settings if key != "kind"}
        kept = Recipe.of(changed.kind, changed)
        return replace(kept, **own, name=name, sources=self.sources)

    def changed(self, **settings: Any) -> "Recipe":
        """A copy with other settings, which also override those of its candidates."""
        for key in settings:
            if key in READ_KEYWORDS:
                raise InputError(
                    "{key} says how text is read. Give it to a Source or a Corpus.", key=key
                )
            if key not in ("kind", *OPTION_NAMES):
                hint = nearest_of(key, ("kind", *OPTION_NAMES))
                raise InputError("There is no option {name}. {hint}", name=repr(key), hint=hint)
        candidates = [
            {k: v for k, v in each.items() if k not in settings} for each in self.candidates
        ]
        if "shares" in settings:
            given = checked_shares(settings["shares"])
            settings["shares"] = dict(self.shares) | given
            for kept, candidate in zip(candidates, self.candidates, strict=True):
                if "shares" in candidate:
                    kept["shares"] = dict(candidate["shares"]) | given
        if settings.get("like") and self.kind == DEFAULT_KIND:
            settings.setdefault("kind", FAMILY_KIND)
        return replace(self, **settings, candidates=tuple(candidates))

    @classmethod
    def of(cls, kind: str, options: TrainOptions) -> Self:
        """From options that may be meant for several kinds. Equal trainings give equal recipes."""
        algorithm = kind_named(kind)
        # Parity is kept, so that `plan` fails a kind that lacks it and the others go on.
        read = {*algorithm.reads(options), "parity"}
        if options.digit_group == algorithm.digit_group:
            read.discard("digit_group")
        return cls(kind=algorithm.name, **{name: getattr(options, name) for name in read})

    @property
    def label(self) -> str:
        """What progress, rows and warnings call it."""
        return self.name or self.kind

    @property
    def mix(self) -> object:
        """Recipes that weigh their sources and languages alike have equal ones."""
        return frozenset(self.shares), self.temperature, self.language_weights, bool(self.parity)

    @property
    def algorithm(self) -> Kind:
        return kind_named(self.kind)

    @cached_property
    def pre_tokenizer(self) -> PreTokenizer:
        return self.algorithm.pre_tokenizer(self)

    @cached_property
    def usable_terms(self) -> Terms:
        return self.algorithm.terms(self, self.pre_tokenizer) if self.terms else Terms()

    @cached_property
    def term_uses(self) -> TermUses | None:
        """The key of the table that tells which of its terms the corpus has."""
        terms = self.normalized_terms()
        return TermUses(rules=self.rules, terms=terms) if terms else None

    @property
    def tables(self) -> list[PreTokenizer]:
        """The keys of all the tables that it needs counted."""
        return [Characters(rules=self.rules), self.pre_tokenizer, *filter(None, [self.term_uses])]

    def changes(self) -> dict[str, Any]:
        """The options that are not at their defaults, as JSON values."""
        return {name: v for name, v in storage.non_defaults(self).items() if name in OPTION_NAMES}

    def plan(self, characters: int | None = None, size: int | None = None) -> VocabularyPlan:
        """The vocabulary to fill from a corpus of that many characters.

        Without them, this serves to refuse a size that is too small before any reading. A
        `size` takes the place of `vocab_size`.
        """
        kind = self.algorithm
        if self.parity and "parity" not in kind.options:
            raise InputError(
                "Parity training is for bpe and byte-bpe, not {kind}. Use a temperature.",
                kind=kind.name,
            )
        reserved = kind.reserve(self)
        options = replace(self, vocab_size=size) if size else self
        size = options.vocab_size or default_vocab_size(characters)
        if not kind.learns and size >= len(reserved.tokens):
            return VocabularyPlan(options, self.pre_tokenizer, reserved, len(reserved.tokens), [])
        barred = {*NEVER_TOKENS, *reserved.rules.symbols}
        terms = self.usable_terms
        # A byte-level vocabulary has no characters of its own.
        spelling = "".join(terms.whole) if "character_coverage" in kind.options else ""
        wanted = dict.fromkeys(kind.required(reserved) + spelling)
        required = [char for char in wanted if char not in barred]
        least = len(reserved.tokens) + len(required)
        if terms.forms and options.vocab_size is None:
            size = max(size, 2 * least)
        if terms.forms and size <= least:
            raise too_many(least + len(terms.forms), argument("vocab_size"))
        if size <= least:
            raise InputError(
                "A vocabulary of {size:,} leaves no room: special tokens, bytes and required "
                "characters take {least:,}. Choose a size above {least:,}.",
                size=size,
                least=least,
            )
        return VocabularyPlan(options, self.pre_tokenizer, reserved, size, required, terms=terms)

    def summary(self, size: int) -> dict[str, Any]:
        """The view of it that a manifest, a card and a run's caption show.

        These are published, so the user's terms, dictionary, template and parallel text stay out.
        """
        read = self.algorithm.reads(self) - {
            "parity",
            "terms",
            *([] if self.shares else ["shares"]),
        }
        shown = {name: value for name, value in storage.to_plain(self).items() if name in read}
        shown["vocab_size"] = size
        if self.algorithm.joins:
            shown["digit_group"] = self.pre_tokenizer.digit_group
        if "dictionary" in shown:
            shown["dictionary"] = len(self.user_words())
        if self.terms:
            shown["terms"] = len(self.normalized_terms())
        if self.family:
            shown["like"] = self.family.name
        if self.chat_template not in (None, CHATML_NAME):
            shown["chat_template"] = OWN_TEMPLATE
        return shown


def training_inputs(
    corpus: Any, options: TrainOptions | None, keywords: Mapping[str, Any]
) -> tuple[Iterable[str], Recipe]:
    """The text and the recipe that the arguments of `train`, `compare` or `sweep` stand for.

    The recipe's shares are then all that apply, whether the corpus or the options gave them.
    """
    if not isinstance(options, TrainOptions | None):
        raise InputError(
            "The options must be a TrainOptions, not a {type}. Or pass them as keywords, as in "
            "vocab_size=4000.",
            type=type(options).__name__,
        )
    if isinstance(corpus, Recipe) or not isinstance(options, Recipe):
        recipe = corpus if isinstance(corpus, Recipe) else Recipe()
        given = {name: getattr(options, name) for name in given_options(options or TrainOptions())}
        keywords = {**given, **keywords}
    else:
        recipe = options
    recipe = recipe.changed(**keywords)
    text = recipe.corpus() if isinstance(corpus, Recipe) else corpus_for(corpus)
    shares = {**shares_of(text), **dict(recipe.shares)}
    for each in (shares, *(dict(candidate.get("shares", ())) for candidate in recipe.candidates)):
        check_names(each, source_names_of(text))
    return text, replace(recipe, shares=tuple(shares.items()))


def compared_recipes(recipe: Recipe, kinds: Sequence[str]) -> tuple[list[Recipe], list[Message]]:
    """The recipes to compare, and a warning for each option that only some of them apply.

    Unless `kinds` were chosen, they are the candidates, or else the usual kinds and its own.
    """
    if kinds is DEFAULT_KINDS and recipe.candidates:
        chosen = [recipe.candidate(each["name"]) for each in recipe.candidates]
        for each in chosen:
            try:
                check_options([each.algorithm], each)
            except InputError as error:
                raise InputError(
                    "{names}: {reason}", names=each.label, reason=error.message
                ) from error
        if any(each.shares for each in chosen) and any(each.weighs_languages for each in chosen):
            raise InputError(SHARES_OR_LANGUAGES)
        algorithms = list({each.kind: each.algorithm for each in chosen}.values())
        return [replace(each.resolved(), sources=()) for each in chosen], check_options(
            algorithms, recipe, chosen
        )
    warnings = []
    if kinds is DEFAULT_KINDS:
        kinds = list(dict.fromkeys([*kinds, recipe.kind]))
    elif recipe.candidates:
        warnings.append(say("Kinds were chosen, so the recipe's candidates were not trained."))
    warnings += check_options(kinds_named(kinds), recipe)
    return recipes_of(kinds, recipe), warnings


def given_options(options: TrainOptions) -> set[str]:
    return {
        each.name for each in fields(TrainOptions) if getattr(options, each.name) != each.default
    }


def recipes_of(kinds: Sequence[str], options: TrainOptions) -> list[Recipe]:
    """A recipe for each kind, ready to train. A file or name that the options give is read now."""
    chosen = kinds_named(kinds)
    options = options.resolved()
    return [Recipe.of(kind.name, options) for kind in chosen]


def check_options(
    kinds: Sequence[Kind], options: TrainOptions, candidates: Sequence[Recipe] = ()
) -> list[Message]:
    """Refuse an option that none of the kinds can apply, and warn of one that only some can."""
    if options.parity and options.engine != NATIVE_ENGINE:
        raise InputError("Parity training has its own engine. Leave out {arg[engine]}.")
    warnings = []
    # Parity has its own refusal, which fails just the kinds that lack it.
    for name in sorted(given_options(options) - {"parity"}):
        readers = {each.kind for each in candidates if name in each.algorithm.reads(each)}
        readers |= {kind.name for kind in kinds if name in kind.reads(options) | kind.always}
        ignoring = [kind.name for kind in kinds if kind.name not in readers]
        option = argument(name)
        if len(ignoring) == len(kinds):
            raise InputError(
                "{option} does nothing for {kinds}. Leave it out, or choose a kind that has it: "
                "{others}.",
                option=option,
                kinds=", ".join(ignoring),
                others=", ".join(k.name for k in KINDS.values() if name in k.reads(options)),
            )
        if ignoring:
            listed = ", ".join(ignoring)
            warnings.append(say("{option} does not apply to {kinds}.", option=option, kinds=listed))
    return warnings


def kind_named(name: str) -> Kind:
    check_choice("kind", name, KINDS)
    return KINDS[name]


def kinds_named(names: Sequence[str]) -> list[Kind]:
    if not names:
        raise InputError("No kind was chosen. Choose at least one.")
    if isinstance(names, str):
        names = [names]
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            "{kind} is among the kinds twice. Name each kind once. To compare two settings of one "
            "kind, make each a candidate of a recipe.",
            kind=repr(twice[0]),
        )
    for name in names:
        check_choice("kinds", name, KINDS)
    return [KINDS[name] for name in names]


def color_slot(kind: str | None, used: Collection[int]) -> int:
    """A kind's first tokenizer has the kind's own colour. Further ones take the spare colours."""
    own = [list(KINDS).index(kind)] if kind in KINDS else []
    return next(slot for slot in chain(own, count(len(KINDS))) if slot not in used)
