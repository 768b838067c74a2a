"""Where reading stops, and where it cuts. docs/reading.md states these."""

MAX_RECORD_CHARS = 64 * 2**20
MAX_JSON_DEPTH = 100
"""Also of XML."""
MAX_HTML_DEPTH = 20_000
"""Old pages leave a tag open in every paragraph."""
MAX_CHARS_BEFORE_ARTICLE = 100_000
"""How much of a web page's text is held back in case a main or an article follows its menus."""
MAX_EMBEDDED_BYTES = 256 * 2**20
"""Of the Word documents inside one Word document, unpacked."""
MAX_ARCHIVE_MEMBERS = 200_000
MAX_PACKING_LAYERS = 6
MAX_FIELDS = 2_000
PATTERN_SECONDS = 2.0
FILE_SPLIT_BYTES = 32 * 2**20
