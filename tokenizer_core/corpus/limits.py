"""The limits of reading a corpus. docs/reading.md states them for users."""

MAX_RECORD_CHARS = 64 * 2**20
MAX_DEPTH = 100
"""How deep JSON, XML and DOCX may be nested."""
MAX_HTML_DEPTH = 20_000
"""HTML may be nested far deeper, because old pages leave a tag open in every paragraph."""
MAX_CHARS_BEFORE_ARTICLE = 100_000
"""How much of a web page's text is buffered in case a <main> or an <article> follows its menus."""
MAX_EMBEDDED_BYTES = 256 * 2**20
"""The unpacked size of all the Word documents that are embedded in one Word document."""
MAX_ARCHIVE_MEMBERS = 200_000
MAX_PACKING_LAYERS = 6
MAX_FIELDS = 2_000
PATTERN_SECONDS = 2.0
"""How long a cleaning rule's regular expression may take on one line."""
FILE_SPLIT_BYTES = 32 * 2**20
