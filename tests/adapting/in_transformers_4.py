"""A script for the oldest Python: `write FOLDER` saves tiny models, `run FOLDER...` their logits.

That Python has no torch, so it borrows it: PATH_FOR_TORCH comes after its own packages.
"""

# ruff: noqa: E402
import os
import sys
from pathlib import Path

sys.path.append(os.environ["PATH_FOR_TORCH"])
# These go with the newer transformers. None in this table means "not installed".
sys.modules.update(dict.fromkeys(["accelerate", "kernels", "peft"]))

import torch
import transformers
from tiny_models import SIZES, gemma3

assert transformers.__version__.startswith("4.57.")


def models():
    torch.manual_seed(0)
    text = SIZES | {"vocab_size": 1000, "rope_theta": 100_000.0}
    scaled = {"rope_scaling": {"rope_type": "linear", "factor": 4.0}, "tie_word_embeddings": True}
    yield "llama", transformers.LlamaForCausalLM(transformers.LlamaConfig(**text, **scaled))
    yield "gemma3", gemma3(torch)
    t5 = {"d_model": 16, "d_ff": 16, "d_kv": 4, "num_layers": 1, "tie_word_embeddings": False}
    yield "flan", transformers.T5ForConditionalGeneration(transformers.T5Config(1000, **t5))
    vision = {"depth": 1, "embed_dim": 16, "hidden_size": 16, "num_heads": 2}
    rope = {"rope_scaling": {"type": "mrope", "mrope_section": [2, 1, 1]}}
    config = transformers.Qwen2VLConfig(vision_config=vision, **text, **rope)
    yield "qwen2_vl", transformers.Qwen2VLForConditionalGeneration(config)


if sys.argv[1] == "write":
    for name, model in models():
        model.save_pretrained(Path(sys.argv[2], name))
else:
    from tiny_models import logits_of

    for folder in map(Path, sys.argv[2:]):
        torch.save(logits_of(torch, folder), folder.with_name(f"{folder.name}.logits"))
