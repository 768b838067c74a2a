"""Train every kind on the Chinese sample, and write each with its ids under the folder in argv[1].

.ci/arm runs this on two processors, and compares the files.
"""

import sys
from pathlib import Path

from tokenizer_core import Corpus, TrainOptions, native, train
from tokenizer_core.formats.folder import save
from tokenizer_core.native import loader
from tokenizer_core.training.recipe import KINDS

loader.load(native.MODULES)  # Each compiler process is slow to start, so one call compiles all.
documents = list(Corpus(Path(__file__).parents[2] / "sample_corpora" / "zh"))
for name in KINDS:
    tokenizer = train(documents, name, TrainOptions(vocab_size=4000))
    save(tokenizer, Path(sys.argv[1], name))
    Path(sys.argv[1], f"{name}.ids").write_bytes(tokenizer.flat_ids(documents).tobytes())
