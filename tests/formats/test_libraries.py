"""The long-lived transformers process must be as good as a new one for each request."""

import pytest

from libraries import both_versions, run_script

pytestmark = pytest.mark.slow

LOOK = """
import os, transformers
from transformers import dynamic_module_utils
cache = dynamic_module_utils.HF_MODULES_CACHE
print(hasattr(transformers, "left"), "LEFT" in os.environ, os.listdir(cache), os.listdir())
"""
LEAVE = """
transformers.left = os.environ["LEFT"] = "behind"
open(os.path.join(cache, "left.py"), "w").close()
os.chdir(cache)
"""


@both_versions
def test_a_request_sees_nothing_of_the_one_before(version, tmp_path):
    for _ in range(2):
        assert run_script(version, LOOK + LEAVE, folder=tmp_path) == "False False [] []\n"


@pytest.mark.parametrize("script", ["1 / 0", "raise SystemExit('no')", "import os; os._exit(3)"])
def test_a_script_that_fails_fails_its_test_and_no_other(script):
    with pytest.raises(AssertionError):
        run_script("installed", script)
    assert run_script("installed", "print(input())", "again") == "again\n"
