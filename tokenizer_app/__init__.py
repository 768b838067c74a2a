"""The command line, the web app and its workspace."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
SITE = _PACKAGE / "site" if (_PACKAGE / "site" / "app.py").is_file() else _PACKAGE.parent
"""The folder with app.py, the pages and the samples, in an installed wheel or in a checkout."""
