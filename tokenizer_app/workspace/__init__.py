"""The app's corpora, runs and background jobs on disk. docs/architecture.md has the layout."""
