import inspect

import pytest

from tokenizer_core import Tokenizer

DOCUMENTED = [
    *("encode", "encode_batch", "decode", "decode_batch"),
    *("token_to_id", "id_to_token", "get_vocab", "spans"),
]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_documented_method_tells_its_arguments_and_result_and_has_an_example(name):
    method = getattr(Tokenizer, name)
    docstring = inspect.getdoc(method)
    for parameter in [*inspect.signature(method).parameters][1:]:
        assert f"\n    {parameter}: " in docstring
    assert "\nReturns:\n" in docstring
    assert "\n>>> " in docstring
