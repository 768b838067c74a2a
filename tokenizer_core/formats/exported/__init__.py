"""Python files that an export carries for transformers. Nothing here imports them."""
