"""Small random models, for the tests of `resize` and `adapt`."""

import transformers


def llama(torch, folder, rows=1000, dtype="float32", **settings):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.LlamaConfig(
        vocab_size=rows,
        **{"tie_word_embeddings": False, "initializer_range": 0.5} | sizes | settings,
    )
    model = transformers.LlamaForCausalLM(config).to(getattr(torch, dtype)).eval()
    model.save_pretrained(folder)
    return model


def reloaded(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="auto").eval()


def matrices(model):
    return model.get_input_embeddings().weight, model.get_output_embeddings().weight


SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.5,
}


def gemma3(torch, rows=1000, **settings):
    torch.manual_seed(0)
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    vision |= {"num_attention_heads": 2, "image_size": 16, "patch_size": 8}
    config = transformers.Gemma3Config(
        text_config=SIZES | {"vocab_size": rows, "max_position_embeddings": 100},
        vision_config=vision,
        mm_tokens_per_image=4,
        **settings,
    )
    return transformers.Gemma3ForConditionalGeneration(config).eval()


def qwen3_5(torch, rows=1000, **settings):
    torch.manual_seed(0)
    text = SIZES | {"vocab_size": rows, "layer_types": ["linear_attention", "full_attention"]}
    text |= {"head_dim": 32, "linear_key_head_dim": 8, "linear_value_head_dim": 8}
    text |= {"linear_num_key_heads": 2, "linear_num_value_heads": 2, "eos_token_id": 2}
    text["rope_parameters"] = {"rope_type": "default", "mrope_section": [2, 1, 1]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    vision |= {"out_hidden_size": 16, "num_position_embeddings": 16}
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision, **settings)
    return transformers.Qwen3_5ForConditionalGeneration(config).eval()


def of_family(torch, family, rows):
    """Each does something of its own to what it looks up, or to its logits."""
    if family in ("gemma3", "qwen3_5"):
        return {"gemma3": gemma3, "qwen3_5": qwen3_5}[family](torch, rows)
    own = {
        "tied": {"tie_word_embeddings": True},
        "untied": {"tie_word_embeddings": False},
        "gemma2": {"final_logit_softcapping": 2.0},
        "cohere": {"logit_scale": 0.25},
        "granite": {"logits_scaling": 3.0, "embedding_multiplier": 5.0},
        "phi": {},
    }[family]
    torch.manual_seed(0)
    kind = "llama" if family in ("tied", "untied") else family
    config = transformers.AutoConfig.for_model(kind, vocab_size=rows, **SIZES, **own)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    if family == "phi":
        torch.nn.init.normal_(model.lm_head.bias)
    return model


def logits_of(torch, folder):
    """From the class that saved the model, which must find every weight."""
    config = transformers.AutoConfig.from_pretrained(folder)
    cls = getattr(transformers, config.architectures[0])
    model, problems = cls.from_pretrained(folder, output_loading_info=True)
    assert not any(problems.values()), problems
    ids = torch.arange(10, 60)[None]
    with torch.no_grad():
        return model(
            ids, **({"decoder_input_ids": ids} if config.is_encoder_decoder else {})
        ).logits
