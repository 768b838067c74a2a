"""Making sure that no training option is ignored in silence."""

from collections.abc import Sequence

from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.training.kinds import KINDS
from tokenizer_core.training.kinds.base import Kind
from tokenizer_core.training.options import NATIVE_ENGINE, RULES_OF_FAMILY, TrainOptions

_FLAGS = {
    "symbols": "--symbol",
    "fallback": "--no-fallback",
    "dictionary": "--user-dict",
    "hmm": "--no-hmm",
    "language_weights": "--language-weight",
}
"""The flags that are not just their field's name."""


def check_options(kinds: Sequence[Kind], options: TrainOptions) -> list[Message]:
    """Refuse an option that none of the kinds can honour, and warn of one that only some can."""
    if options.like and options.digit_group:
        raise InputError(RULES_OF_FAMILY)
    if options.parity and options.engine != NATIVE_ENGINE:
        raise InputError("Parity training has its own engine. Leave out --engine.")
    warnings = []
    # Parity has its own refusal, which fails just the kinds that lack it.
    for name in sorted(storage.non_defaults(options).keys() - {"parity"}):
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        ignoring = ", ".join(kind.name for kind in kinds if not kind.honours(name, options))
        if not any(kind.honours(name, options) for kind in kinds):
            raise InputError(
                "{option} does nothing for {kinds}. Leave it out, or choose a kind that has it: "
                "{others}.",
                option=flag,
                kinds=ignoring,
                others=", ".join(
                    kind.name for kind in KINDS.values() if name in kind.reads(options)
                ),
            )
        if ignoring:
            warnings.append(say("{option} does not apply to {kinds}.", option=flag, kinds=ignoring))
    return warnings
