"""Counts to tokenizers: a module for each kind and each engine."""
