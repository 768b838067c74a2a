import json

from tokenizer_core import Corpus


def test_a_batch_tells_its_source_and_language_and_where_files_end(write, tmp_path):
    records = [("en", "One sentence."), ("en", "Another one."), ("zh", "一句话。"), ("en", "Last.")]
    write("all/chat.jsonl", "".join(json.dumps({"lang": a, "text": b}) + "\n" for a, b in records))
    write("all/th/1.txt", "สวัสดี\nครับ\n")
    write("all/th/2.txt", "ขอบคุณ\n")
    batches = list(Corpus(tmp_path / "all", text_fields="text").batches(by_language=True))
    assert [(batch.source, batch.language, "".join(batch.texts)) for batch in batches] == [
        ("chat", "en", "One sentence.Another one."),
        ("chat", "zh", "一句话。"),
        ("chat", "en", "Last."),
        ("th", "th", "สวัสดี\nครับ\n"),
        ("th", "th", "ขอบคุณ\n"),
    ]
    *of_records, first, second = (batch.file_id for batch in batches)
    assert of_records == [None] * 3
    assert None not in (first, second) and first != second
    ids = [id_ for batch in batches for id_ in batch.ids]
    assert ids == sorted(set(ids))


def test_languages_are_told_apart_only_when_asked(write):
    assert {batch.language for batch in Corpus(write("th.txt", "สวัสดี\n")).batches()} == {""}
