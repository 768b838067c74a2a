"""Classes of characters, and the ordinary characters for a font's radicals and ligatures."""

import re
import unicodedata

CJK = (
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\ufe10-\ufe4f\uff01-\uff9f"
    "\U00020000-\U0003ffff"
)
"""Han, kana and their punctuation, for a character class. Hangul has spaces, and is not here."""
SOUTHEAST_ASIAN = "\u0e00-\u109f\u1780-\u17ff"
"""Thai, Lao, Tibetan, Myanmar and Khmer, which have no spaces between words either."""
HAS_CJK = re.compile(f"[{CJK}]")

_SUPPLEMENT = (
    "\u2e80厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵\u2e9a旡日"
    "月歺母民氵氺灬爫爫丬牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂"
    "肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑钅長镸长门𨸏阝"
    "雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
"""Unicode's Equivalent_Unified_Ideograph from U+2E80 on. NFKC knows only two of these."""
_ORDINARY = {chr(0x2E80 + offset): han for offset, han in enumerate(_SUPPLEMENT)} | {
    chr(code): unicodedata.normalize("NFKC", chr(code))
    for code in (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07))
}
_STAND_IN = re.compile("[\u2e80-\u2fd5\ufb00-\ufb06]")
_DOOR = "\u2f3e"
_KANA = re.compile("[\u3041-\u30fa]")
_SIMPLIFIED = re.compile("[这们为个来说时对开关发现过还进动务应统设录账门东长页见车马]")


def ordinary(text: str) -> str:
    """Radicals become the characters that share their glyphs, and ligatures their letters."""
    if _DOOR in text:
        # This radical is a different character in each of the three standards.
        door = "戸" if _KANA.search(text) else "户" if _SIMPLIFIED.search(text) else "戶"
        text = text.replace(_DOOR, door)
    return _STAND_IN.sub(lambda match: _ORDINARY[match[0]], text)


def nominal_width(text: str) -> float:
    """In ems, roughly: an ASCII character takes half of one, and a Han character a whole one."""
    return (len(text) + len(text.encode())) / 4
