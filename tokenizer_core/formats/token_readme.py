"""The README that goes with token files: what they hold, and the lines that load them."""

from tokenizer_core.formats.token_files import Shards

_NANOGPT = """\
## nanoGPT

Put these files into `data/mine/`.
nanoGPT assumes 50,304 tokens unless it finds a `meta.pkl`, so write one:

```python
import pickle

with open("meta.pkl", "wb") as file:
    pickle.dump({{"vocab_size": {vocab_size}}}, file)
```

Then run `python train.py --dataset=mine`.
"""
_WIDE_IDS = """
Its `get_batch` reads `np.uint16`. These ids need `np.{dtype}`, so change both lines there.
"""
_NO_VALIDATION = """
It also needs a `val.bin`, so encode the corpus again with some text for validation.
"""
_MEGATRON = """\
## Megatron

```python
from megatron.core.datasets.indexed_dataset import IndexedDataset

documents = IndexedDataset("train")
```

For training, give the path without its ending, as in `--train-data-path train`.
"""
_GENERAL = """\
# Token files

{tokens:,} tokens in {documents:,} documents. {val_tokens:,} of the tokens are for validation.
The vocabulary has {vocab_size:,} tokens, and an id is a little-endian `{dtype}`.
`meta.json` has the id of the end token that follows each document.

```python
import numpy as np

ids = np.memmap("train.bin", dtype=np.{dtype}, mode="r")
```

"""


def readme_of(written: Shards, format: str, vocab_size: int) -> str:
    parts = [_GENERAL, _MEGATRON]
    if format != "megatron":
        parts[1:] = [_NANOGPT, _WIDE_IDS * (written.dtype != "uint16")]
        parts.append(_NO_VALIDATION * (not written.val_tokens))
    return "".join(parts).format(**vars(written), vocab_size=vocab_size)
