"""Compile every kernel ahead of the first training: python -m tokenizer_core.training.warm_up."""

from tokenizer_core.progress import silent
from tokenizer_core.training.kinds import KINDS
from tokenizer_core.training.options import TrainOptions
from tokenizer_core.training.trainer import compile_kernels

if __name__ == "__main__":
    compile_kernels(list(KINDS.values()), TrainOptions(), silent)
