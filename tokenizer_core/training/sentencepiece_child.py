"""The process in which sentencepiece trains: rows and arguments in, pieces and scores out.

The rows come through the pipe and not in a file, so that no text of the corpus is left on a disk.
"""

import io
import re
from typing import Any

import sentencepiece

from tokenizer_core.base.processes import answer_parent


def _train(request: Any) -> list[tuple[str, float]]:
    table, arguments = request
    rows = (row[0] for row in re.finditer("[^\n]+", table))
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=rows, model_writer=model, **arguments
    )
    trained = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    ids = (id_ for id_ in range(len(trained)) if not trained.IsUnknown(id_))
    return [(trained.IdToPiece(id_), trained.GetScore(id_)) for id_ in ids]


if __name__ == "__main__":
    answer_parent(_train)
