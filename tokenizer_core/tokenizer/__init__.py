"""The Tokenizer interface, and a back end for each library that does the encoding."""
