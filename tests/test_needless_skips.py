import pytest

import needless_skips

TESTS = """
import pytest

@pytest.mark.skipif(True, reason="nginx is not installed")
def test_marked(): ...

def test_imported():
    pytest.importorskip("no_such_package")

def test_on_the_hub():
    pytest.skip("the Hugging Face Hub cannot be reached")
"""


@pytest.mark.parametrize(
    ("strict", "hub_answers", "outcomes"),
    [
        ("", True, {"skipped": 4}),
        ("1", True, {"errors": 2, "failed": 2}),
        ("1", False, {"errors": 2, "failed": 1, "skipped": 1}),
    ],
)
def test_in_ci_only_an_absent_need_may_skip(pytester, monkeypatch, strict, hub_answers, outcomes):
    monkeypatch.setitem(needless_skips._CAN_BE_MET, "Hugging Face Hub", lambda: hub_answers)
    pytester.makepyfile(test_one=TESTS, test_whole="import pytest; pytest.importorskip('no_such')")
    with monkeypatch.context() as patch:
        patch.setenv("TOKLAB_TEST_STRICT", strict)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        result = pytester.runpytest("--continue-on-collection-errors", plugins=[needless_skips])
    result.assert_outcomes(**outcomes)
