"""Text layers that hold a font's glyph numbers in place of characters."""

import re
import unicodedata
from collections import Counter

from tokenizer_core.reading.pdf.glyphs import Glyphs

_SAMPLE = 400
_PROBES = 12
_LINE = re.compile(r"[^\r\n]{4,}")
_NO_CHARACTER = re.compile("[\x01-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\udb80-\udbff]")
_LATIN_1 = re.compile("[\xa1-\xb6\xb8-\xff]")
_BESIDE_HAN = re.compile("[\u3400-\u9fff]([\u0530-\u1fff])")


def erase_noise(glyphs: Glyphs) -> bool:
    """Erases the lines that are noise, or the whole page if most of it is. Says if any was."""
    text = glyphs.text
    start = max(0, (len(text) - _SAMPLE) // 2)
    sample = "".join(text[start : start + _SAMPLE].split())
    if _is_garbled(sample):
        glyphs.text = ""
        return True
    probes = range(0, len(text), len(text) // _PROBES + 1)
    if sum(map(glyphs.is_unmapped, probes)) < 2 or _is_language(sample):
        return False
    noise: list[int] = []
    for line in _LINE.finditer(text):
        printed = [index for index in range(*line.span()) if text[index] != " "]
        if sum(map(glyphs.is_unmapped, printed)) > len(printed) / 3:
            noise += printed
    if len(noise) > len("".join(text.split())) / 2:
        glyphs.text = ""
    else:
        glyphs.erase(noise)
    return bool(noise)


def _is_garbled(sample: str) -> bool:
    """For fonts that do name their characters, but wrongly."""
    if len(sample) < 8:
        return False
    unreal = _NO_CHARACTER.findall(sample)
    # A form may repeat one private symbol, such as a check box, many times.
    if len(unreal) > 0.4 * len(sample) and (len(set(unreal)) > 4 or "\ufffd" in unreal):
        return True
    if sample.isascii():
        return False
    accented = _LATIN_1.findall(sample)
    if len(accented) > 0.7 * len(sample) and len(set(accented)) > 10:
        return True
    # No real text has letters of five alphabets scattered among its Han characters.
    strays = _BESIDE_HAN.findall(sample)
    return len(strays) > 0.06 * len(sample) and len({ord(c) >> 7 for c in strays}) >= 5


def _is_language(sample: str) -> bool:
    """A font that names no characters is harmless if its codes are the characters' own."""
    letters = "".join(filter(str.isalpha, sample))
    if not letters or len(_NO_CHARACTER.findall(sample)) > 0.03 * len(sample):
        return False
    if len(letters.encode("ascii", "ignore")) > 0.6 * len(letters):
        bare = unicodedata.normalize("NFD", letters.lower())
        return 0.27 < sum(map(bare.count, "aeiou")) / len(letters) < 0.6
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in letters)
    script, count = scripts.most_common(1)[0]
    if script in ("CJK", "HIRAGANA", "KATAKANA"):
        # Each of these encodings holds the common characters of one language, and few others.
        common = max(
            len(letters.encode(encoding, "ignore").decode(encoding))
            for encoding in ("gb2312", "big5", "shift_jis")
        )
        return common > 0.9 * len(letters)
    return script != "LATIN" and count > 0.8 * len(letters)
