import pytest

from tokenizer_core.corpus.languages import matched


@pytest.mark.parametrize(
    ("name", "among", "found"),
    [
        ("en", ["zho_Hans", "eng_Latn"], "eng_Latn"),
        ("en", ["French", "English"], "English"),
        ("zh", ["zho_Hant", "zho_Hans"], "zho_Hans"),
        ("zh-TW", ["zho_Hans", "zho_Hant"], "zho_Hant"),
        ("cmn", ["英语", "中文"], "中文"),
        ("ar", ["arb_Arab"], "arb_Arab"),
        ("en", ["eng_Latn", "en"], "en"),
        ("news", ["novels", "en"], None),
        ("sr", ["srp_Latn"], None),
    ],
)
def test_a_language_is_found_by_any_of_its_names(name, among, found):
    assert matched([name], among).get(name) == found
