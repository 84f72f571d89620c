"""Documents alone, in folders and in archives."""

import gzip
import io
import shutil
import sys

import pytest

import textnb
from textnb.files.corpus import Corpus
from textnb.files.documents import limits, workers
from textnb.files.documents.extract import DAMAGED, ENCRYPTED

TEXTS = {"bills": "pay this invoice by Friday", "体育": "今晚的足球比赛很精彩"}


@pytest.fixture
def folder(save, write, tmp_path):
    for label, text in TEXTS.items():
        save(f"all/{label}/plain.txt", text)
        save(f"all/{label}/packed.pdf.gz", gzip.compress(write["pdf"](text)))
        for kind, writer in write.items():
            save(f"all/{label}/a.{kind.upper()}", writer(text))
    return tmp_path / "all"


def rows(path):
    return [row for batch in Corpus(path, labelled=False) for row in batch.rows.to_pylist()]


def test_a_folder_or_its_archive_trains_a_model(folder, tmp_path):
    expected = [text for text in TEXTS.values() for _ in range(7)], [label for label in TEXTS for _ in range(7)]
    assert textnb.read(folder) == expected
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    classifier = textnb.Classifier("multinomial").fit(Corpus(archive))
    assert classifier.predict(["an invoice", "足球比赛"]).tolist() == list(TEXTS)


@pytest.mark.parametrize("kind", ["pdf", "docx", "pptx", "odt", "msg"])
def test_a_document_alone_needs_no_name(save, write, monkeypatch, kind):
    content = write[kind]("invoice")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    paths = [save(f"a.{kind}", content), save("download", content), "-"]
    assert textnb.read(paths, labelled=False)[0] == ["invoice"] * 3


def test_a_bad_file_gets_its_row_and_a_reason(save, write, tmp_path, caplog):
    save("in/a.pdf", write["pdf"]("wages", encrypt="secret"))
    save("in/b.docx", "<html>404</html>")
    save("in/c.pptx", b"")
    save("in/d.pdf.gz", gzip.compress(write["pdf"]("wages"))[:-30])
    save("in/e.odt", write["odt"]("wages"))
    save("in/~$b.docx", b"\5Ann" + bytes(150))
    found = [(row["text"], row["problem_with_file"]) for row in rows(tmp_path / "in")]
    assert found == [("", ENCRYPTED), ("", DAMAGED), ("", "an empty file"), ("", DAMAGED), ("wages", "")]
    assert f"documents not read ({DAMAGED}): 2 ({tmp_path / 'in/b.docx'}, " in caplog.text
    assert "skipped for not being text: 1" in caplog.text


def test_a_reason_is_never_taken_for_a_label(save, write, tmp_path):
    for label in "bills", "wages":
        save(f"{label}/a.pdf", write["pdf"](label))
        save(f"{label}/b.pdf", b"")
    assert textnb.read([tmp_path / "bills", tmp_path / "wages"])[1] == ["bills", "bills", "wages", "wages"]


def test_a_parser_that_crashes_or_loops_costs_one_file(save, write, tmp_path, monkeypatch):
    save(
        "code/faulty_parser.py",
        """import os, re
from textnb.files.documents import parsing

def parse(path):
    if path.stem == "crash":
        os.abort()
    if path.stem == "loop":
        re.match("(a+)+b", "a" * 99)
    os.write(1, b"noise")
    return parsing.parse(path)
""",
    )
    monkeypatch.syspath_prepend(tmp_path / "code")
    monkeypatch.setattr(workers, "parse", __import__("faulty_parser").parse)
    monkeypatch.setattr(limits, "SECONDS", 3)
    for name in "before", "crash", "later", "loop", "rest":
        save(f"in/{name}.pdf", write["pdf"](name))
    found = [row["text"] or row["problem_with_file"] for row in rows(tmp_path / "in")]
    assert found == ["before", "crashed its parser", "later", "over the limit of 3 seconds", "rest"]


def test_a_dask_worker_reads_documents(folder):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        assert client.submit(textnb.read, folder).result() == textnb.read(folder)
