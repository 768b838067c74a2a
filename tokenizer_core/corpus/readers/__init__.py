"""The readers of corpus files, a module for each family of formats. `contents` lists them."""
