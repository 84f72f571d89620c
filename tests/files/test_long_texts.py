import json

import pytest

from textnb.errors import TextnbError
from textnb.files import reading
from textnb.files.corpus import read

LONG = "many words " * 200


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 2000)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", f"short\n{LONG}\n"),
        ("in.csv", f"text\n{LONG}\nshort\n"),
        ("in.jsonl", f'{{"text": "short"}}\n{{"text": "{LONG}"}}\n'),
    ],
    ids=["lines", "csv", "jsonl"],
)
def test_a_text_past_the_limit_is_refused_by_its_place(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(TextnbError, match="line 2: a text is longer than the limit"):
        read(tmp_path / name, labelled=False)


def test_the_limit_is_not_on_other_columns_or_on_a_whole_table(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps({"text": ["some words"] * 300, "picture": [LONG] * 300}))
    assert len(read(tmp_path / "in.json", text="text", labelled=False)[0]) == 300
