"""Reading tokenizers from files (`loader`), and writing and verifying exports (`exporter`)."""
