"""What a vocabulary costs a model."""

from __future__ import annotations

from dataclasses import dataclass

from tokenizer_core.errors import check_range

BYTES_PER_PARAMETER = {"fp32": 4.0, "bf16": 2.0, "int8": 1.0, "4-bit": 0.5}
MAX_HIDDEN_SIZE = 1_000_000


@dataclass(frozen=True)
class Model:
    hidden_size: int = 768
    tied: bool = True
    """Whether the output layer shares the input embeddings."""

    def __post_init__(self) -> None:
        check_range("hidden-size", self.hidden_size, 1, MAX_HIDDEN_SIZE)

    def embedding_params(self, vocab_size: int) -> int:
        return vocab_size * self.hidden_size * (1 if self.tied else 2)

    def embedding_bytes(self, vocab_size: int, precision: str) -> float:
        return self.embedding_params(vocab_size) * BYTES_PER_PARAMETER[precision]
