"""Where app.py, the pages and the samples are: in a checkout, or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
SITE = _PACKAGE / "site" if (_PACKAGE / "site" / "app.py").is_file() else _PACKAGE.parent
