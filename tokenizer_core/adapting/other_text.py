"""Text of other sorts than a corpus, to see what a change of vocabulary does to it."""

import inspect
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.resources import files

from tokenizer_core.corpus.excerpt import Excerpt
from tokenizer_core.corpus.reader import placed

_LINES = 2000
_OWN_CHARACTERS = 1_000_000
# Model-written.
_OTHER_LANGUAGES = """\
Le café ferme à six heures, même en été.
Die Fähre fuhr wegen des Nebels später ab.
¿A qué hora sale el próximo tren a la montaña?
Sáng nay trời nhiều sương mù nên phà chạy muộn.
Yarın sabah köprünün yanında buluşalım.
Утром над рекой стоял густой туман.
Το πλοίο έφυγε με μισή ώρα καθυστέρηση.
تأخرت العبارة نصف ساعة بسبب الضباب.
הספרייה סגורה היום אחר הצהריים.
आज सुबह नदी पर घना कोहरा था।
আজ সকালে নদীর ওপর ঘন কুয়াশা ছিল।
เช้านี้มีหมอกลงจัด เรือจึงออกช้ากว่าปกติ
ร้านนี้เปิดทุกวันตั้งแต่แปดโมง
아침 강가에 안개가 짙게 끼었습니다.
도서관은 월요일마다 문을 닫는다고 합니다.
내일 몇 시에 어디에서 만날까요?
きょうはとてもあたたかいですね。
コーヒーとサンドイッチをください。
ዛሬ ጠዋት ብዙ ጭጋግ ነበር።
“Wait…” she said — and smiled 😀 (it cost €3 → ½ off), ok.
"""


@cache
def other_lines() -> dict[str, list[str]]:
    """The English is model-written prose of many sorts, and the code is the running Python's."""
    texts = {
        "english": files(__package__).joinpath("english_prose.txt").read_text("utf-8"),
        "code": inspect.getsource(import_module("argparse")),
        "other": _OTHER_LANGUAGES,
    }
    return {name: _lines_of(text)[:_LINES] for name, text in texts.items()}


def own_lines(documents: Iterable[str]) -> list[str]:
    """Lines from all over a user's text."""
    return _lines_of("\n".join(Excerpt(_OWN_CHARACTERS).filled_from(placed(documents)).documents()))


def _lines_of(text: str) -> list[str]:
    return list(dict.fromkeys(filter(str.strip, text.split("\n"))))
