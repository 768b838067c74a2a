"""A class for transformers that changes nothing: it runs tokenizer.json as that is written.

Beside the config.json of some models, such as Qwen2, transformers 5 puts that model's own steps
around any vocabulary, which changes the ids and can drop text. It does not if tokenizer_config.json
names a class of its own, so that names this one. It is only run with `trust_remote_code=True`.
"""

import transformers


class PreTrainedTokenizerFast(transformers.PreTrainedTokenizerFast):
    """It has the name of its base, so that what `save_pretrained` writes loads without it too."""

    can_save_slow_tokenizer = False  # Otherwise the name would be saved without its "Fast".
