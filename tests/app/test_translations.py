import ast
import re
from pathlib import Path
from string import Formatter

from tokenizer_app.samples import samples
from tokenizer_app.view import translation
from tokenizer_app.view.translation import catalogue
from tokenizer_core.base.errors import Message, say
from tokenizer_core.base.unicode import SCRIPT_NAMES
from tokenizer_core.evaluation.vocabulary import PARTIAL, SPECIAL

ROOT = Path(__file__).parents[2]
SPEAKERS = {"t", "say", "InputError", "NotTextError", "__init__"}


def english_texts():
    """Every literal that can reach a page, in the order of the source."""
    files = [ROOT / "app.py"]
    for folder in ("pages", "tokenizer_app", "tokenizer_core"):
        files += sorted(path for path in (ROOT / folder).rglob("*.py") if "cli" not in path.parts)
    texts = []
    for file in files:
        calls = [n for n in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(n, ast.Call)]
        for call in sorted(calls, key=lambda call: call.lineno):
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
            if name in SPEAKERS and call.args and isinstance(call.args[0], ast.Constant):
                texts.append(call.args[0].value)
    texts += [text for sample in samples().values() for text in (sample.title, sample.note)]
    return list(dict.fromkeys([*texts, *SCRIPT_NAMES, SPECIAL, PARTIAL]))


def placeholders(template):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


def test_every_text_is_translated_and_no_translation_is_left_over():
    assert set(english_texts()) ^ set(catalogue("zh")) == set()


def test_translations_keep_their_placeholders_and_options():
    for english, chinese in catalogue("zh").items():
        assert placeholders(english) == placeholders(chinese), english
        assert re.findall(r"--[a-z-]+", english) == re.findall(r"--[a-z-]+", chinese), english


def test_no_message_of_the_app_names_a_flag():
    for template in english_texts():
        bare = re.sub(r"\{[^}]*\}", "", template)
        assert "--" not in re.sub("`.*`", "", translation.with_controls(Message(bare), str)), (
            template
        )


def test_only_templates_and_options_are_rewritten():
    message = say("{option} for {file} (--text-field).", option="--like", file="--nfkc.txt")
    expected = "“Byte BPE: like a model family” for --nfkc.txt (“Text fields”)."
    assert translation.with_controls(message, str) == expected
