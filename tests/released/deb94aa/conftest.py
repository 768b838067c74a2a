import shutil

import pytest

from .pins import HERE


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Tokenizer folders that the release wrote. An export is named NAME.FORMAT."""
    folder = tmp_path_factory.mktemp("folders")
    shutil.unpack_archive(HERE / "tokenizers_2.zip", folder)
    return folder
