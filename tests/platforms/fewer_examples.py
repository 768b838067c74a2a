"""A pytest plugin for .ci/arm: under QEMU, Hypothesis draws examples about twenty times slower."""

from hypothesis import settings

MAX_EXAMPLES = 60


def pytest_collection_modifyitems(items):
    # A profile cannot do this, since a test's own @settings takes precedence over it.
    for item in items:
        own = item.function._hypothesis_internal_use_settings
        item.function._hypothesis_internal_use_settings = settings(own, max_examples=MAX_EXAMPLES)
