"""The README.md of an export: what it is, how to load it, and how it was made and checked."""

import json
from collections.abc import Mapping

from tokenizer_core.formats import huggingface
from tokenizer_core.formats.base import Format
from tokenizer_core.formats.verification import CHECKS, Verification
from tokenizer_core.tokenizer.tokenizer import Tokenizer

CARD_FILE = "README.md"


def snippet(tokenizer: Tokenizer, target: Format, folder: str = ".") -> str:
    """Return a script that loads the export from `folder` and prints the ids of a sentence."""
    header, body = target.snippet(tokenizer.definition).split("\n\n", 1)
    path = _quoted(folder)
    return f'{header}\n\npath, text = {path}, "我爱北京天安门"\n{body}print(ids)\n'


def card(
    tokenizer: Tokenizer,
    target: Format,
    check: Verification,
    figures: Mapping[str, object],
    extension: Mapping[str, object] | None = None,
) -> bytes:
    """Return the README.md. `extension` describes how tokens were added to a base tokenizer."""
    roles = tokenizer.special_tokens
    specials = {role: [token, tokenizer.token_to_id(token)] for role, token in roles.items()}
    without_role = {
        t: id_ for t, id_ in tokenizer.definition.specials.items() if t not in roles.values()
    }
    parts = [
        f"# A {tokenizer.kind} tokenizer of {tokenizer.vocab_size:,} tokens",
        "Exported by Tokenizer Lab. To load it, run this in this folder:",
        f"```python\n{snippet(tokenizer, target)}```",
        "## Check",
        f"These files were reloaded in {check.library}, which gave the same {check.tokens:,} ids "
        f"on {check.texts:,} texts.",
    ]
    if check.checked:
        parts.append(f"Also checked: {'; '.join(str(CHECKS[name]) for name in check.checked)}.")
    if check.exception:
        parts.append(f"This format reads a literal {check.exception} as a space.")
    if check.warnings:
        parts += ["## Warnings", *(f"    {warning}" for warning in check.warnings)]
    if target is huggingface.FORMAT and not tokenizer.definition.jieba:
        parts += [
            "## With a model",
            f"`{huggingface.CLASS_FILE}` keeps transformers from putting a model's own steps "
            "around this vocabulary. It needs no `trust_remote_code`. If you load a checkpoint "
            "with that flag and the file is missing, copy it there.",
            "For llama.cpp, run `toklab convert` on the model's folder. llama.cpp's converter "
            "alone can give other ids.",
        ]
    parts += ["## Special tokens and their ids", _table(specials)]
    if without_role:
        parts += [
            "These have no role:",
            "\n".join(f"    {id_:<8}{_quoted(t)}" for t, id_ in without_role.items()),
        ]
    if provenance := tokenizer.provenance:
        made = {
            "corpus": provenance.corpus,
            "characters": provenance.characters,
            **provenance.options,
        }
        if provenance.cleaning is not None:
            made["cleaning"] = provenance.cleaning
        if provenance.steered:
            made["parity"] = f"steered by {len(provenance.steered):,} lines of parallel text"
        parts += ["## Training", _table({**made, "version": provenance.version})]
        parts += [f"    {note}" for note in (*provenance.faults(tokenizer.kind), *provenance.notes)]
    if extension:
        parts += ["## Extension", _table(extension)]
    if figures:
        parts += ["## Figures on test text", _table(figures)]
    return ("\n\n".join(parts) + "\n").encode()


def _table(values: Mapping[str, object]) -> str:
    """Write JSON values as an indented block, in which a user's text cannot become Markdown."""
    shown = {name: round(v, 5) if isinstance(v, float) else v for name, v in values.items()}
    width = max([22, *map(len, shown)]) + 2
    return "\n".join(f"    {n:<{width}}{_quoted(v)}" for n, v in shown.items())


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
