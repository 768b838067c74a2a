"""A jieba word tokenizer for transformers. Needs `pip install jieba`.

tokenizer.json has no way to hold jieba's segmentation, so this class travels with the vocabulary:
AutoTokenizer.from_pretrained(folder, trust_remote_code=True). It stands alone, and imports
nothing from Tokenizer Lab.
"""

import json
import re
from itertools import groupby
from pathlib import Path
from typing import Any

import jieba
from tokenizers import normalizers
from transformers import PreTrainedTokenizer

BYTES = {f"<0x{value:02X}>": value for value in range(256)}


class JiebaWordTokenizer(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "word_vocab.json"}  # noqa: RUF012

    def __init__(self, vocab_file: str, **kwargs: Any) -> None:
        self._model = model = json.loads(Path(vocab_file).read_text("utf-8"))
        symbols = model["rules"]["symbols"]
        self._bytes = BYTES if model["fallback"] else {}
        self._tokens = [*model["specials"], *symbols, *self._bytes, *model["words"]]
        self._ids = {token: id_ for id_, token in enumerate(self._tokens)}
        self._known = {*symbols, *model["words"]}
        longest_first = map(re.escape, sorted(symbols, key=len, reverse=True))
        self._symbols = re.compile(f"({'|'.join(longest_first) or '(?!)'})")
        latest = {entry["word"]: entry["frequency"] for entry in model["dictionary"]}
        self._removed = {word for word, frequency in latest.items() if frequency == 0}
        self._jieba: Any = None
        super().__init__(**kwargs)
        self.add_tokens(model["specials"], special_tokens=True)

    def __getstate__(self) -> dict[str, Any]:
        # jieba holds a lock, which data loaders could not send to their workers.
        return {**self.__dict__, "_jieba": None}

    @property
    def vocab_size(self) -> int:
        return len(self._tokens)

    def get_vocab(self) -> dict[str, int]:
        return {**self._ids, **self.added_tokens_encoder}

    def _cut(self, text: str) -> list[str]:
        if self._jieba is None:
            # A private instance: the module's own shares a dictionary and a cache file.
            cutter = jieba.Tokenizer()
            cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
            cutter.initialized = True
            for entry in self._model["dictionary"]:
                if entry["frequency"] == 0:
                    cutter.FREQ[entry["word"]] = 0
                else:
                    cutter.add_word(entry["word"], entry["frequency"])
            self._jieba = cutter
        words: list[str] = []
        for word in self._jieba.cut(text, HMM=self._model["hmm"]):
            words += word if word in self._removed and not word.isascii() else [word]
        return words

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        if self._model["rules"]["nfkc"]:
            text = normalizers.NFKC().normalize_str(text)
        if self._model["rules"]["lowercase"]:
            text = normalizers.Lowercase().normalize_str(text)
        tokens = []
        for place, part in enumerate(self._symbols.split(text)):
            for word in [part] if place % 2 else self._cut(part):
                tokens += self._spell(word)
        return tokens

    def _spell(self, word: str) -> list[str]:
        """A word that the vocabulary lacks goes in characters, and such a character in bytes."""
        if word in self._known:
            return [word]
        if not self._bytes:
            return [self._model["roles"]["unk"]]
        if len(word) > 1:
            return [token for character in word for token in self._spell(character)]
        return [f"<0x{value:02X}>" for value in word.encode()]

    def _convert_token_to_id(self, token: str) -> int:
        return self._ids.get(token, self._ids[self._model["roles"]["unk"]])

    def _convert_id_to_token(self, index: int) -> str:
        return self._tokens[index]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        return "".join(
            bytes(BYTES[token] for token in run).decode(errors="replace")
            if is_byte
            else "".join(run)
            for is_byte, run in groupby(tokens, self._bytes.__contains__)
        )

    def _decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> str:
        # transformers 4 would put spaces around special tokens.
        ids = [token_ids] if isinstance(token_ids, int) else token_ids
        return self.convert_tokens_to_string(self.convert_ids_to_tokens(ids, skip_special_tokens))

    def save_vocabulary(self, save_directory: str, filename_prefix: Any = None) -> tuple[str]:
        name = f"{filename_prefix}-word_vocab.json" if filename_prefix else "word_vocab.json"
        path = Path(save_directory, name)
        path.write_text(json.dumps(self._model, ensure_ascii=False), "utf-8")
        return (str(path),)
