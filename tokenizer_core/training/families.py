"""Model families: what a new byte-level vocabulary must share with one to fit its code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from tokenizer_core.base.errors import InputError
from tokenizer_core.tokenizer import chat, components
from tokenizer_core.tokenizer.components import BYTE_LEVEL, Component, TextRules
from tokenizer_core.tokenizer.definition import AddedToken, Definition
from tokenizer_core.tokenizer.models import BPE
from tokenizer_core.tokenizer.pre_tokenizer import FamilySplit
from tokenizer_core.tokenizer.tokenizer import Tokenizer
from tokenizer_core.training.special_tokens import Reserved


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    normalizer: Component | None = field(default=None, hash=False)
    pre_tokenizer: Component = field(hash=False)
    post_processor: Component | None = field(default=None, hash=False)
    """The ids in it are replaced by the new ones."""
    specials: tuple[str, ...]
    roles: Mapping[str, str] = field(hash=False)
    chat_template: str | None = None
    stripping: tuple[AddedToken, ...] = ()
    """The special tokens that take the spaces beside them, as RoBERTa's <mask> does."""

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        definition = tokenizer.definition
        if not (definition.is_byte_level and definition.pre_tokenizer):
            raise InputError(
                "{arg[like]} needs a byte-level BPE, and {name} is none. Choose one that is, or: "
                "{families}.",
                name=tokenizer.name,
                families=", ".join(FAMILIES),
            )
        return cls(
            name=tokenizer.name,
            normalizer=definition.normalizer,
            pre_tokenizer=definition.pre_tokenizer,
            post_processor=definition.post_processor,
            specials=tuple(definition.specials),
            roles=dict(definition.config.roles),
            chat_template=chat.default_of(definition.config.chat_template),
            stripping=tuple(t for t in definition.added_tokens if t.lstrip or t.rstrip),
        )

    def split(self, rules: TextRules) -> FamilySplit:
        return FamilySplit(rules=rules, normalizer=self.normalizer, component=self.pre_tokenizer)

    def definition(self, model: BPE, reserved: Reserved) -> Definition:
        # BYTE_LEVEL adds no token. With no component at all, our own template would apply.
        post_processor = components.with_new_ids(
            self.post_processor or BYTE_LEVEL, model.vocab.__getitem__
        )
        definition = Definition.of(
            model,
            reserved.specials,
            reserved.roles,
            reserved.rules,
            post_processor=post_processor,
            decoder=BYTE_LEVEL,
            **self.split(reserved.rules).components(),
        )
        stripping = {token.content: token for token in self.stripping}
        added = (replace(stripping.get(t.content, t), id=t.id) for t in definition.added_tokens)
        return replace(definition, added_tokens=tuple(added))


_END_OF_TEXT = "<|endoftext|>"
_LLAMA3_START = "<|begin_of_text|>"
_LLAMA3_ROLES = {
    "bos": _LLAMA3_START,
    "eos": "<|end_of_text|>",
    "pad": "<|finetune_right_pad_id|>",
}
_LLAMA3_CHAT = ("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag")

FAMILIES = {
    family.name: family
    for family in (
        Family(
            name="gpt2",
            pre_tokenizer={**BYTE_LEVEL, "use_regex": True},
            specials=(_END_OF_TEXT,),
            roles=dict.fromkeys(("bos", "eos", "unk"), _END_OF_TEXT),
        ),
        Family(
            name="llama3",
            pre_tokenizer=components.pre_tokenizers(
                components.split_by(components.LLAMA3_PATTERN), BYTE_LEVEL
            ),
            post_processor=components.template_processing([_LLAMA3_START], [], {_LLAMA3_START: 0}),
            specials=(*_LLAMA3_ROLES.values(), *(f"<|{name}|>" for name in _LLAMA3_CHAT)),
            roles=_LLAMA3_ROLES,
        ),
        Family(
            name="qwen2",
            normalizer=components.NFC,
            pre_tokenizer=components.pre_tokenizers(
                components.split_by(components.QWEN2_PATTERN), BYTE_LEVEL
            ),
            specials=(_END_OF_TEXT, "<|im_start|>", "<|im_end|>"),
            roles=dict.fromkeys(("eos", "pad"), _END_OF_TEXT),
        ),
    )
}
