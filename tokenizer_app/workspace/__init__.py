"""Corpora, runs and background jobs on disk. docs/architecture.md has the layout."""
