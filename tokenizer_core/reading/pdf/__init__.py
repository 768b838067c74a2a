"""From the text layer of a PDF to the paragraphs that a reader sees."""
