"""The files of a model that still hold once its vocabulary has changed."""

import re
from collections.abc import Collection
from pathlib import Path

from tokenizer_core.base.errors import Message, say
from tokenizer_core.formats.files import huggingface
from tokenizer_core.formats.files.tokenizer_config import ADDED_FILE, ROLES_FILE
from tokenizer_core.formats.folder import read_manifest
from tokenizer_core.formats.foreign.recognising import USUAL_FILES
from tokenizer_core.reading.files import MANIFEST_FILE

_OLD_TOKENIZER = {*huggingface.FILES, ROLES_FILE, ADDED_FILE, MANIFEST_FILE}.union(
    USUAL_FILES, *USUAL_FILES.values()
)
_STALE = re.compile(
    r"""
    # Weights in any format, and their indexes.
    .+\.(safetensors|bin|pt|pth|ckpt|h5|msgpack|ot|npz|keras|nemo|pb|pdparams)(\.index\.json)?
    | .+\.ckpt\..+ | params\.json
    # Exports.
    | .+\.(onnx\w*|onnx\.data|ort|gguf|ggml|llamafile|tflite|mlmodel|task|litertlm|pte|engine)
    | openvino_.+ | .+\.(zip|tar|gz)
    # The state and the logs of a training run.
    | (trainer_state|\w+_results)\.json | events\.out\..+
    # Vocabularies under other names, and their code.
    | tokeniz(er|ation)[._].+ | tekken.*\.json | encoder\.json
    | .+\.(model(\.v\w+)?|spm|tiktoken|vocab|codes|bpe)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_READ_WITH_THE_MODEL = re.compile(r"(additional_chat_templates|[1-9]\d*_[A-Z]\w+)/[^./][^/]*")
"""The subfolders of chat templates, and of sentence-transformers' later modules, as `1_Pooling`."""


def _is_carried(name: str, exported: Collection[str] = ()) -> bool:
    if "/" in name:
        return bool(_READ_WITH_THE_MODEL.fullmatch(name))
    is_old = name in _OLD_TOKENIZER or name in exported or _STALE.fullmatch(name)
    return not (is_old or name.startswith("."))


def carried_files(source: str, folder: Path) -> tuple[dict[str, Path], list[Message]]:
    """By their names, with any notes. For a Hub `source`, `folder` is its snapshot in the cache."""
    notes = [] if Path(source).is_dir() else _download(source, revision=folder.name)
    manifest = read_manifest(folder)
    paths = filter(Path.is_file, [*folder.glob("*"), *folder.glob("*/*")])
    files = {path.relative_to(folder).as_posix(): path for path in sorted(paths)}
    exported = manifest.files if manifest else ()
    return {name: path for name, path in files.items() if _is_carried(name, exported)}, notes


def _download(name: str, revision: str) -> list[Message]:
    import huggingface_hub

    try:
        for file in filter(_is_carried, huggingface_hub.list_repo_files(name, revision=revision)):
            huggingface_hub.hf_hub_download(name, file, revision=revision)
    except Exception as error:  # Its HTTP library, and so these errors, vary by version.
        return [
            say(
                "Hugging Face cannot be reached ({reason}), so of the model's other files, such as "
                "its processor's, only those in the cache were copied.",
                reason=type(error).__name__,
            )
        ]
    return []
