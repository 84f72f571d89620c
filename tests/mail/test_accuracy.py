"""Floors a little below what the filter reaches at its default cut-offs, on mail that it has not learnt."""

import csv
import mailbox
import random
import tarfile

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from textnb.files.mail.fields import read_message
from textnb.files.mail.mailboxes import messages
from textnb.mail.spam_filter import SpamFilter


def replayed(folder, labelled, block):
    """Judge each block of a shuffled stream, then learn it. Measures all but the first block."""
    random.Random(0).shuffle(labelled)
    spam_filter, verdicts = SpamFilter(folder), []
    for start in range(0, len(labelled), block):
        some = labelled[start : start + block]
        if start:
            verdicts += spam_filter.check([mail for mail, _ in some])
        for spam in True, False:
            spam_filter.learn([mail for mail, is_spam in some if is_spam == spam], spam=spam)
    is_spam = np.array([is_spam for _, is_spam in labelled[block:]])
    said = np.array([verdict.label for verdict in verdicts])
    return {
        "area": roc_auc_score(is_spam, [verdict.score for verdict in verdicts]),
        "good mail lost": np.mean(said[~is_spam] == "spam"),
        "good mail passed": np.mean(said[~is_spam] == "ham"),
        "spam caught": np.mean(said[is_spam] == "spam"),
        "spam passed": np.mean(said[is_spam] == "ham"),
    }


@pytest.mark.parametrize(("name", "area"), [("spam_en.csv", 0.94), ("spam_zh.csv", 0.91)])
def test_mailboxes_of_the_sample_texts(corpora, tmp_path, name, area):
    rows = list(csv.DictReader((corpora / name).read_text("utf-8").splitlines()))
    labelled = []
    for label in sorted({row["label"] for row in rows}):
        box = mailbox.mbox(tmp_path / label)
        for row in rows:
            if row["label"] == label:  # every message has the same headers, so that only its text tells
                box.add(f"From: someone@example.test\n\n{row['text']}\n".encode())
        box.close()
        labelled += [(read_message(raw), label in ("spam", "垃圾")) for _, raw in messages([tmp_path / label])]
    measured = replayed(tmp_path / "store", labelled, 50)
    assert measured["area"] >= area and measured["good mail lost"] == 0
    assert measured["good mail passed"] >= 0.55 and measured["spam passed"] <= 0.1


def test_the_spamassassin_corpus(shared_data, tmp_path):
    with tarfile.open(shared_data / "mail/spamassassin.tar.xz") as archive:
        raw = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    measured = replayed(tmp_path, [(read_message(raw[name]), "/spam/" in name) for name in sorted(raw)], 1000)
    assert measured["area"] >= 0.9997 and measured["good mail lost"] <= 0.0006
    assert measured["good mail passed"] >= 0.985 and measured["spam passed"] <= 0.004
    assert measured["spam caught"] >= 0.87
