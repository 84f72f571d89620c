"""Encodings, compression and pipes."""

import bz2
import gzip
import io
import lzma
import sys

import pandas as pd
import pyarrow as pa
import pytest

from textnb.errors import TextnbError
from textnb.files import source
from textnb.files.corpus import Corpus, read
from textnb.files.decoding import decode

SIMPLIFIED = "恭喜您获得免费大奖，请马上联系我们的客服领取。"
TRADITIONAL = "恭喜您獲得免費大獎，請馬上聯繫我們的客服領取。"
WESTERN = "You’ve won £500 to spend at the café, so call us now"
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            (name, SIMPLIFIED)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030")
        ),
        ("big5", TRADITIONAL),
        ("cp1252", WESTERN),
        ("cp1251", "Поздравляем, вы выиграли главный приз, позвоните нам сегодня"),
        ("shift_jis", "おめでとうございます。今すぐこちらからご連絡ください。"),
    ],
)
def test_encodings_are_found(save, encoding, text):
    assert read(save("a.csv", f'text,label\n"{text}",spam\n'.encode(encoding))) == ([text], ["spam"])
    assert read(save("a", f'{{"text": "{text}", "label": 1}}'.encode(encoding))) == ([text], ["1"])


def test_the_guess_waits_for_text_that_is_not_ascii(save, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    path = save("a.txt", ("lunch\n" * 510 + SIMPLIFIED).encode("gbk"))
    assert read(path, labelled=False)[0][-1] == SIMPLIFIED


@pytest.mark.parametrize(("encoding", "text"), [("gbk", SIMPLIFIED), ("big5", TRADITIONAL), ("cp1252", WESTERN)])
def test_one_line_amid_much_english_is_not_garbled(save, corpora, encoding, text):
    english = (corpora / "unlabelled_en.txt").read_bytes().decode("ascii", "ignore")
    path = save("a.txt", f"{english}{text}\n{english}".encode(encoding))
    assert text in read(path, labelled=False)[0]


@pytest.mark.parametrize(
    ("encoding", "texts", "word"),
    [
        ("cp932", ["明日は雨が降るそうです", "駅の近くで昼ご飯を食べました"], "明日は雨が降るそうです"),
        ("cp1252", ["Das Gemüse war köstlich", "Die Bedienung wäre für Sie zu müde"], "Gemüse"),
    ],
)
def test_a_guess_is_printed_beside_the_first_word_that_it_affects(save, caplog, encoding, texts, word):
    caplog.set_level("INFO")
    assert read(save("a.txt", "\n".join(["ok", *texts]).encode(encoding)), labelled=False)[0] == ["ok", *texts]
    assert f"read as {encoding}, as in {word!r}" in caplog.text
    path = save("folder/a.txt", " ".join(texts).encode(encoding))
    assert read(path.parent, labelled=False)[0] == [" ".join(texts)]
    assert f"files read as {encoding}: 1 ({word!r} in " in caplog.text


def test_the_first_accent_may_be_cut_by_a_block(save, small_blocks):
    assert read(save("a.txt", "a" * 63 + "é\n"), labelled=False)[0] == ["a" * 63 + "é"]


@pytest.mark.parametrize(("encoding", "text"), [("utf-8", SIMPLIFIED), ("utf-8", WESTERN), ("gbk", SIMPLIFIED)])
def test_damage_is_refused_until_the_encoding_is_named(save, caplog, encoding, text):
    path = save("a.txt", f"{text}\n".encode(encoding) * 200 + b"bad \xff\n")
    with pytest.raises(TextnbError, match=r"a\.txt.*encoding="):
        read(path, labelled=False)
    assert read(path, labelled=False, encoding=encoding)[0] == [text] * 200 + ["bad \ufffd"]
    assert "replaced: 1 (line 201)" in caplog.text


@pytest.mark.parametrize("text", ["今天的比赛非常精彩", "crème brûlée"])
def test_one_damaged_byte_does_not_garble_a_short_file(save, text):
    row = f"a,{text}\n".encode()
    with pytest.raises(TextnbError, match="line 4: these bytes are not in the encoding of the rest"):
        read(save("a.csv", b"label,text\n" + row * 2 + b"a,\xff\n" + row))
    assert decode(row + b"\xff") == f"a,{text}\n\ufffd"


def test_an_unknown_encoding_or_a_binary_file_is_refused(save):
    with pytest.raises(TextnbError, match="no encoding 'base64'"):
        read(save("a.csv", "a"), encoding="base64")
    with pytest.raises(TextnbError, match="not text"):
        read(save("a.bin", bytes(range(256)) * 9))


def test_decode_never_fails():
    assert decode(SIMPLIFIED.encode("gbk")) == decode(SIMPLIFIED.encode()) == SIMPLIFIED
    assert decode(bytes(range(256)))


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compression_is_found_from_the_bytes(save, compress):
    packed = compress(b"text,label\nwin,spam\n") + compress(b"lunch,ham\n")
    assert read(save("a", packed)) == (["win", "lunch"], ["spam", "ham"])
    with pytest.raises(TextnbError, match="cut short"):
        read(save("a", packed[:-5]))


def test_a_bomb_is_refused(save, monkeypatch):
    monkeypatch.setattr(source, "FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(TextnbError, match="bomb"):
        read(save("a.txt.gz", gzip.compress(b"a\n" * 2_000_000)))


@pytest.mark.parametrize("write", [pd.DataFrame.to_excel, pd.DataFrame.to_parquet])
def test_binary_formats_on_standard_input(monkeypatch, write):
    write(pd.DataFrame({"text": ["win"], "label": ["spam"]}), file := io.BytesIO())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(file.getvalue())))
    assert read("-") == (["win"], ["spam"])


def test_standard_input_is_read_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"spam\twin cash\nham\tteam lunch"))))
    corpus = Corpus("-")
    assert not corpus.is_table
    assert corpus.whole()[1].to_pylist() == ["spam", "ham"]
    with pytest.raises(TextnbError, match="twice"):
        corpus.whole()
