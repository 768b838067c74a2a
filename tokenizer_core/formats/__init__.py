"""Loading, writing and verifying tokenizer files: a module for each format."""
