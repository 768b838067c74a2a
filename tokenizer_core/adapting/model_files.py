"""Opening a transformers model, and writing it with its tokenizer to a new folder."""

import json
import os
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tokenizer_core.adapting.carried_files import carried_files
from tokenizer_core.adapting.checkpoint import Checkpoint, shards_in, stored_dtype, token_tables
from tokenizer_core.adapting.model_config import ConfigChanges, is_config
from tokenizer_core.base import storage
from tokenizer_core.base.errors import InputError, Message, say
from tokenizer_core.formats.check_texts import AWKWARD
from tokenizer_core.formats.files import huggingface
from tokenizer_core.formats.files.tokenizer_config import MODEL_CONFIG_FILE, TEMPLATE_FILE
from tokenizer_core.formats.folder import check_folder
from tokenizer_core.formats.foreign import hub
from tokenizer_core.formats.replacing import OWN_PREFIX, replace_files
from tokenizer_core.tokenizer.tokenizer import Tokenizer

_PROCESSOR_TEMPLATE_FILE = "chat_template.json"


def check_ready(out: Path) -> None:
    """Refuse before any long work is done."""
    if find_spec("torch") is None:
        raise InputError("Changing a model needs PyTorch. Install it with: pip install torch")
    check_folder(out)
    _check_empty(out)


def _check_empty(out: Path) -> None:
    if any(not path.name.startswith(OWN_PREFIX) for path in out.glob("*")):
        raise InputError(
            "{path} exists, and no model is ever overwritten. Name a new folder.", path=str(out)
        )


def source_of(model: str | os.PathLike[str]) -> str:
    """What transformers takes for a folder, a name, or the address of a model's page."""
    given = os.path.expanduser(model)  # noqa: PTH111 (a Path would change an address)
    if hub.is_name(given) or not hub.is_name_or_address(given):
        return given
    location = hub.location_of(given)
    if location != hub.Location(location.repository):
        raise InputError(
            "{address} names a revision or a subfolder of a model. Download that with `hf "
            "download`, and name its folder.",
            address=repr(given),
        )
    return location.repository


def load_model(source: str) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        # It is opened with the class that saved it. Another would leave its output layer behind.
        cls = getattr(transformers, (config.architectures or ["AutoModel"])[0])
        model = cls.from_pretrained(source, dtype="auto")
        table = token_tables(model)[0]
        dtype = stored_dtype(shards_in(_folder_of(source), config), table.shape)
        if dtype not in (None, table.dtype):  # The config names another, which may round the rows.
            del model, table
            model = cls.from_pretrained(source, dtype=dtype)
    except Exception as error:
        raise InputError(
            "{name} cannot be opened as a model ({reason}). Name a folder or a Hugging Face model "
            "that transformers loads with no remote code.",
            name=source,
            reason=str(error).partition("\n")[0][:200],
        ) from error
    if getattr(model, "peft_config", None):
        raise InputError(
            "{name} holds a LoRA or other adapter. Merge that into the model first.", name=source
        )
    return model.eval()


def _folder_of(source: str) -> Path:
    """The source itself, or the snapshot in the cache of one on the Hub that has been loaded."""
    from transformers.utils import cached_file

    return Path(cached_file(source, MODEL_CONFIG_FILE, local_files_only=True)).parent


class ModelCopy:
    """A loaded model that is written as its source's own files, with only our changes."""

    def __init__(self, source: str) -> None:
        self.model = load_model(source)
        self.config = ConfigChanges(self.model.config)
        folder = _folder_of(source)
        self._checkpoint = Checkpoint(shards_in(folder, self.model.config), self.model)
        self._files, self._notes = carried_files(source, folder)

    def processor_template(self) -> str | None:
        """The chat template that a processor has apart from its tokenizer's."""
        path = self._files.get(_PROCESSOR_TEMPLATE_FILE)
        return _parsed(path).get("chat_template") if path else None

    def write(self, tokenizer: Tokenizer, out: Path) -> list[Message]:
        """Returns what the user should know about the files."""
        notes: list[Message] = []

        def fill(staging: Path) -> list[str]:
            _check_empty(out)
            self._write_other_files(tokenizer, staging)
            _check_shapes(self.model, staging)
            self._checkpoint.write(self.model, staging)
            for shard in staging.glob("*.safetensors"):  # The library lets only the owner read one.
                shutil.copymode(staging / MODEL_CONFIG_FILE, shard)
            notes[:] = _write_tokenizer(tokenizer, staging)
            return []

        replace_files(out, fill)
        return [*self.config.notes(), *self._checkpoint.notes, *self._notes, *notes]

    def _write_other_files(self, tokenizer: Tokenizer, folder: Path) -> None:
        template = tokenizer.definition.config.chat_template
        for name, path in self._files.items():
            target = folder / name
            target.parent.mkdir(exist_ok=True)
            if is_config(name):
                changed = self.config.applied_to(name, _parsed(path))
                if changed != _parsed(path):
                    storage.write_bytes(target, f"{json.dumps(changed, indent=2)}\n".encode())
                    continue
            if name == TEMPLATE_FILE and isinstance(template, str):
                # A processor reads only this file, and it overrules the tokenizer's config.
                storage.write_bytes(target, template.encode())
            else:
                shutil.copyfile(path, target)


def _parsed(path: Path) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(settings := json.loads(path.read_bytes()), dict):
            return settings
    raise InputError("{path} is not a JSON object. Repair or remove it.", path=str(path))


def _check_shapes(model: Any, folder: Path) -> None:
    """Some classes work out a table's size in their own way, and could not load what we write."""
    import torch

    with torch.device("meta"):
        described = type(model)(type(model.config).from_pretrained(folder)).state_dict()
    rows = len(token_tables(model)[0])
    for name, tensor in model.state_dict().items():
        if rows in tensor.shape and name in described and described[name].shape != tensor.shape:
            raise InputError(
                "A {kind} cannot be resized: the size of its {name} does not follow the "
                "vocab_size in its config. Use it with its own tokenizer.",
                kind=type(model).__name__,
                name=name,
            )


def _write_tokenizer(tokenizer: Tokenizer, folder: Path) -> list[Message]:
    """Beside a model's config, transformers may pick that model's class, so the ids are checked."""
    import transformers

    for name, data in huggingface.FORMAT.files(tokenizer.definition).items():
        storage.write_bytes(folder / name, data)
    loaded = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    plain = {"add_special_tokens": False, "split_special_tokens": True}
    if all(loaded.encode(text, **plain) == tokenizer.encode(text).ids for text in AWKWARD):
        return []
    return [
        say(
            "In this folder AutoTokenizer picks the model's own class, which gives other ids. "
            "Load the tokenizer with PreTrainedTokenizerFast.from_pretrained."
        )
    ]
