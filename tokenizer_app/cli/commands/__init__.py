"""Each command is a module with `OPTIONS` and `run(arguments)`, and an entry below.

The summaries are here so that `toklab --help` imports none of the modules.
"""

COMMANDS = {
    "app": "open the web app",
    "read": "print a corpus's documents, or with --json its reading report",
    "train": "train a tokenizer on all of a corpus",
    "compare": "train several kinds and measure them on held-out text",
    "sweep": "measure kinds over vocabulary sizes, and recommend one",
    "evaluate": "measure tokenizers on a test file",
    "audit": "check a tokenizer for wrong results, private text, boilerplate and wasted tokens",
    "diff": "tell how two tokenizers differ",
    "count": "count a corpus's tokens, and the lengths of its documents",
    "encode": "tokenize a text or a file",
    "decode": "turn ids back into text",
    "export": "write a tokenizer in a format, verified in that format's library",
    "shard": "encode a corpus into the token files that nanoGPT or Megatron reads",
    "extend": "add a corpus's tokens to a pretrained tokenizer, and audit them",
    "prune": "reduce a pretrained tokenizer to the tokens that a corpus needs",
    "resize": "fit a model's embeddings to an extended or pruned tokenizer",
    "adapt": "train a resized model's new embeddings on a corpus",
    "convert": "write a whole model as a GGUF file for llama.cpp, and check its ids",
    "languages": "measure what each language pays for the same text",
}
