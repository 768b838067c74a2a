"""Looking inside one tokenizer: what a model receives, what the vocabulary holds, and why."""
