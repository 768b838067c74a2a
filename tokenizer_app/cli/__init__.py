"""The toklab command."""
