"""Folders, archives and mail."""

import gzip
import shutil
import tarfile

import pandas as pd
import pytest

from textnb.errors import TextnbError
from textnb.files.corpus import Corpus, read
from textnb.files.hints import Hints

CHINESE = "今天下午我们在会议室开会，请大家准时参加，不要迟到。"


def message(subject):
    return f"From a@example.test Mon Jan  1 00:00:00 2024\nFrom: a@example.test\nSubject: {subject}\n\nHello\n\n"


@pytest.fixture
def folder(save, tmp_path):
    save("news/ham/1.txt", CHINESE.encode("gbk"))
    save("news/ham/2.txt", "开会".encode("gbk"))
    save("news/ham/old/3.txt.gz", gzip.compress(b"lunch"))
    save("news/spam/4.html", "<p>win<script>x()</script> c&#97;sh")
    save("news/spam/logo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(32)))
    save("news/spam/.DS_Store", b"\0")
    save("news/README", "About these files")
    return tmp_path / "news"


@pytest.mark.parametrize("packing", [None, "zip", "gztar", "xztar"])
def test_a_folder_per_label(folder, packing, caplog):
    path = shutil.make_archive(folder, packing, folder.parent, folder.name) if packing else folder
    texts, labels = read(path)
    assert [text.strip() for text in texts] == [CHINESE, "开会", "lunch", "win cash"]
    assert labels == ["ham", "ham", "ham", "spam"]
    assert f"not being text: 1 ({path}/spam/logo.png)" in caplog.text
    assert f"no label: 1 ({path}/README)" in caplog.text


def test_a_plain_folder_has_no_labels_but_its_name(folder):
    assert len(read(folder / "spam", labelled=False)[0]) == 1
    with pytest.raises(TextnbError, match="has no labels"):
        read(folder / "spam")
    assert read([folder / "spam", folder / "ham" / "old"])[1] == ["spam", "old"]
    assert read(folder / "spam", hints=Hints(labels=["Spam", "Ham"]))[1] == ["Spam"]


def test_train_and_test_are_not_taken_for_labels(save, tmp_path):
    for part in "train", "test":
        save(f"{part}/good/1.txt", "fine")
    with pytest.raises(TextnbError, match="give one"):
        read(tmp_path)


def test_a_folder_of_shards(save, tmp_path):
    save("part-0.csv", "text,label\nwin,spam\n")
    save("part-1.jsonl.gz", gzip.compress(b'{"label": "ham", "text": "lunch"}'))
    save("_SUCCESS", "")
    assert read(tmp_path) == (["win", "lunch"], ["spam", "ham"])


def test_a_partitioned_folder_gives_its_columns(save, tmp_path):
    pd.DataFrame({"text": ["lunch", "win"], "label": ["a/b", "c"]}).to_parquet(tmp_path, partition_cols=["label"])
    save("label=d/part-00000", '{"text": "cash"}')
    save("_temporary/part-00001.csv", "text,label\nhalf written,e\n")
    assert read(tmp_path) == (["lunch", "win", "cash"], ["a/b", "c", "d"])


def test_an_archive_of_one_file_is_that_file(save, tmp_path):
    save("in/messages", "spam\twin cash\nham\tteam lunch\n")
    assert read(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "in"))[1] == ["spam", "ham"]


def test_an_empty_folder_has_no_rows(tmp_path):
    with pytest.raises(TextnbError, match="no rows"):
        read(tmp_path)


def test_an_archive_cannot_write_outside_its_folder(save, tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(save("1.txt", "win"), "../1.txt")
    with pytest.raises(TextnbError, match="will not unpack"):
        read(tmp_path / "a.tar")


def test_a_mailbox_per_label(save):
    paths = [save("ham.mbox", message("lunch") * 2), save("spam.mbox.gz", gzip.compress(message("win").encode()))]
    documents, labels = read(paths)
    assert [document["subject"] for document in documents] == ["lunch", "lunch", "win"]
    assert labels == ["ham", "ham", "spam"]


def test_a_maildir_per_label(save, tmp_path):
    save("ham/cur/1", message("lunch"))
    save("spam/cur/2", message("win"))
    corpus = Corpus(tmp_path)
    assert corpus.whole()[1].to_pylist() == read([tmp_path / "ham", tmp_path / "spam"])[1] == ["ham", "spam"]
    assert corpus.has_mail


def test_mail_and_plain_text_meet_a_model_of_the_other(save):
    assert read(save("a.eml", message("win")), labelled=False, hints=Hints(["text"]))[0] == ["win\nHello"]
    assert read(save("a.txt", "win"), labelled=False, hints=Hints(["subject", "body"]))[0] == [{"body": "win"}]
