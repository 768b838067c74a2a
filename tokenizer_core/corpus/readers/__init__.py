"""A module for each format that a corpus file can have. `registry` lists them."""
