"""Extending and pruning a pretrained vocabulary, and fitting its model to the result."""
