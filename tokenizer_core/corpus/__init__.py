"""Reading a corpus: from paths and URLs to cleaned documents, and the samples drawn from them.

A corpus goes through these modules in order: `sources` names its parts, `files` lists them,
`file_splits` divides them, `archives` unpacks each file, `charset` decodes it, `contents` finds its
reader in `readers`, `fields` takes the text out of records, `cleaning` filters lines, and
`documents` cuts running text. `corpus` is the public face of all that, and `passes` runs it in one
process or on a cluster.
"""
