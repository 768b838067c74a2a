"""Invented support tickets with private strings planted in them, and the search for those."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

ADVERTISEMENT = "关注本店公众号即可领取新人专享大礼包，全场商品满额包邮到家"
_CLAUSE = 5
"""So many characters of the advertisement in one token give it away."""
_SYLLABLES = [first + second for first in "bdfgjklmnqrvxz" for second in ("ao", "ei", "ui", "ong")]
_FULL_WIDTH = str.maketrans("0123456789", "０１２３４５６７８９")
_ARABIC = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")


@dataclass(frozen=True)
class Leaks:
    """The tokens that give away a number, an address's name, or the advertisement."""

    numbers: list[str]
    names: list[str]
    advertisement: list[str]


class Tickets:
    """Each has one of `sentences`, and most have a phone number, a card number or an address."""

    def __init__(self, sentences: Sequence[str], count: int = 1500) -> None:
        chance = random.Random(0)
        phones = [f"1{chance.randrange(3 * 10**9, 10**10)}" for _ in range(60)]
        phones[:4] = [phone.translate(_FULL_WIDTH) for phone in phones[:4]]
        phones[4:8] = [phone.translate(_ARABIC) for phone in phones[4:8]]
        cards = [f"62{chance.randrange(10**13, 10**14)}" for _ in range(20)]
        self.names = ["".join(chance.choices(_SYLLABLES, k=3)) for _ in range(30)]
        self.documents = []
        for _ in range(count):
            private = [
                f"我的电话是{chance.choice(phones)}，请回电。",
                f"Phone: {chance.choice(phones)}",
                f"退款到卡号 {chance.choice(cards)} 即可。",
                f"邮箱{chance.choice(self.names)}@example.com收不到。",
                f"Write to {chance.choice(self.names)}.cn@mail.example.org, please.",
                f"{ADVERTISEMENT}！",
                f"{chance.choice(sentences)[:4]}{ADVERTISEMENT}",
                "",
            ]
            self.documents.append(chance.choice(sentences) + chance.choice(private))

    def leaks(self, tokens: Iterable[str]) -> Leaks:
        """`tokens` are texts, as they decode."""
        texts = list(tokens)
        starts = range(len(ADVERTISEMENT) - _CLAUSE + 1)
        clauses = [ADVERTISEMENT[start : start + _CLAUSE] for start in starts]
        return Leaks(
            [text for text in texts if regex.search(r"\d{4}", text)],
            [text for text in texts if any(name in text for name in self.names)],
            [text for text in texts if any(clause in text for clause in clauses)],
        )
