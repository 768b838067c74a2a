"""The child process in which llama.cpp's converter runs, with our vocabulary in place of its own.

It answers None on success. Otherwise it answers what is at fault ("clone", "model", "rows" or
"disk") and a detail, which `gguf_model` turns into a message.
"""

import importlib
import logging
import logging.handlers
import shutil
import sys
from pathlib import Path
from typing import Any

from tokenizer_core.base.processes import answer_parent

_KEY_PREFIX = "tokenizer.ggml."
_UNUSED = 5
"""The type of a token that only pads the vocabulary to the size of the embedding matrix."""
_UNUSED_SCORE = -10_000.0


class FaultError(BaseException):
    """This does not derive from Exception, so that the converter's own handlers let it pass."""


class Conversion:
    """Patches the converter so that it writes the given tokenizer fields."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self.size: int | None = None
        """The size of the weights in bytes. It is set when only writing is left to do."""

    def attach(self, converter: Any) -> None:
        """Each architecture has its own `set_vocab`, so it is replaced on the model itself."""
        write = converter.ModelBase.write

        def write_with_our_vocabulary(model: Any) -> None:
            if "rope_parameters" in model.hparams and not hasattr(model, "rope_parameters"):
                # It would leave rope_theta out, and llama.cpp would silently take 10,000.
                raise FaultError("clone", "it is older than transformers 5's rope_parameters")
            model.set_vocab = lambda: self._set_vocabulary(model, converter.gguf)
            write(model)

        converter.ModelBase.write = write_with_our_vocabulary

    def _set_vocabulary(self, model: Any, gguf: Any) -> None:
        writer = model.gguf_writer
        tensors = {name: info for part in writer.tensors for name, info in part.items()}
        if "token_embd.weight" not in tensors:
            raise FaultError("model", "it found no embeddings")
        self._pad_to(int(tensors["token_embd.weight"].shape[0]))
        for key, (value, types) in self._fields.items():
            writer.add_key_value(key, value, *map(gguf.GGUFValueType, types))
        self.size = sum(int(info.nbytes) for info in tensors.values())
        if self.size > shutil.disk_usage(model.fname_out.parent).free:
            raise FaultError("disk", self.size)

    def _pad_to(self, rows: int) -> None:
        """Add unused tokens, since llama.cpp needs one for each embedding, even a spare one."""
        size = len(self._fields[f"{_KEY_PREFIX}tokens"][0])
        if size > rows:
            raise FaultError("rows", rows)
        padding: dict[str, list[Any]] = {
            "tokens": [f"[PAD{id_}]" for id_ in range(size, rows)],
            "token_type": [_UNUSED] * (rows - size),
            "scores": [_UNUSED_SCORE] * (rows - size),
        }
        for name, values in padding.items():
            if field := self._fields.get(_KEY_PREFIX + name):
                field[0] += values


def _convert(request: Any) -> Any:
    script, arguments, fields = request
    clone = Path(script).parent
    sys.path[:0] = [str(clone), str(clone / "gguf-py")]
    sys.argv = [script, *arguments]
    # The converter logs why it gives up, and then exits.
    errors = logging.handlers.BufferingHandler(sys.maxsize)
    errors.setLevel(logging.ERROR)
    logging.getLogger().addHandler(errors)
    conversion = Conversion(fields)
    at_fault = "clone"
    try:
        converter = importlib.import_module(Path(script).stem)
        conversion.attach(converter)
        main = converter.main
        at_fault = "model"
        main()
    except FaultError as fault:
        return fault.args
    except SystemExit as stop:
        return at_fault, errors.buffer[-1].getMessage() if errors.buffer else f"status {stop.code}"
    except Exception as error:
        if isinstance(error, OSError) and conversion.size is not None:
            return "disk", conversion.size
        reason = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0][:300]
        return "clone" if isinstance(error, ImportError) else at_fault, reason
    if conversion.size is None:
        return "clone", "it did not ask for the vocabulary"
    return None


if __name__ == "__main__":
    answer_parent(_convert, with_torch=True)
