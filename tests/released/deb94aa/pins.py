"""What the release made of the stored text, and the shapes of its results."""

import json
from functools import cache
from pathlib import Path

from ..pins import assert_holds

HERE = Path(__file__).resolve().parent
SENTENCES = {"<each>": "<str>"}
CHECK = {"library": "<str>", "texts": "<int>", "tokens": "<int>"}
CHAT = [{"role": "user", "content": "你好"}, {"role": "assistant", "content": "Hello"}]
CHATML = "<|im_start|>user\n你好<|im_end|>\n<|im_start|>assistant\nHello<|im_end|>\n"


@cache
def released(name):
    return json.loads((HERE / "expected.json").read_text("utf-8"))[name]


def assert_as_released(name, found):
    assert_holds(found, released(name), name)


def assert_shaped(found, shape):
    assert_holds(found, shape, "the result")
