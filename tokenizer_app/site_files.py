"""Where app.py, the pages and the samples are: beside the packages, or inside a wheel's."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
SITE = _PACKAGE / "site" if (_PACKAGE / "site" / "app.py").is_file() else _PACKAGE.parent
