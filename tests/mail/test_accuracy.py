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


def replayed(folder, labelled, block, wrong_share=0):
    """Judge each block of a shuffled stream, then learn it. Measures all but the first block."""
    random.Random(0).shuffle(labelled)
    spam_filter, verdicts, chance = SpamFilter(folder), [], random.Random(1)
    for start in range(0, len(labelled), block):
        some = labelled[start : start + block]
        if start:
            verdicts += spam_filter.check([mail for mail, _ in some])
        lessons = [(mail, is_spam != (chance.random() < wrong_share)) for mail, is_spam in some]
        for spam in True, False:
            spam_filter.learn([mail for mail, is_spam in lessons if is_spam == spam], spam=spam)
    is_spam = np.array([is_spam for _, is_spam in labelled[block:]])
    said = np.array([verdict.label for verdict in verdicts])
    probability = np.array([verdict.probability for verdict in verdicts])
    return {
        "ECE": np.abs(np.bincount((10 * probability).astype(int), probability - is_spam)).sum() / len(is_spam),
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
    assert measured["good mail passed"] >= 0.8 and measured["spam passed"] <= 0.1


def stream(shared_data, name):
    with tarfile.open(shared_data / f"mail/{name}.tar.xz") as archive:
        raw = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    return [(read_message(raw[name]), "/spam/" in name or name.endswith("spam.eml")) for name in sorted(raw)]


def test_the_spamassassin_corpus(shared_data, tmp_path):
    measured = replayed(tmp_path, stream(shared_data, "spamassassin"), 1000)
    assert measured["area"] >= 0.9997 and measured["good mail lost"] <= 0.0006
    assert measured["good mail passed"] >= 0.99 and measured["spam passed"] <= 0.004
    assert measured["spam caught"] >= 0.93 and measured["ECE"] <= 0.006


@pytest.mark.parametrize(("name", "caught"), [("enron2", 0.8), ("zh_ccert", 0.9)])
def test_mail_without_headers_and_with_wrong_lessons(shared_data, tmp_path, name, caught):
    measured = replayed(tmp_path, stream(shared_data, name), 1000, wrong_share=0.03)
    assert measured["area"] >= 0.997 and measured["good mail lost"] <= 0.0015
    assert measured["spam caught"] >= caught and measured["ECE"] <= 0.015


def test_good_mail_unlike_the_stores_is_seldom_called_spam(shared_data, tmp_path):
    spam_filter, known = SpamFilter(tmp_path), stream(shared_data, "enron5")[:2500]
    for spam in True, False:
        spam_filter.learn([mail for mail, is_spam in known if is_spam == spam], spam=spam)
    other = stream(shared_data, "spamassassin")[::10]
    called_spam = np.array([verdict.label == "spam" for verdict in spam_filter.check([mail for mail, _ in other])])
    is_spam = np.array([is_spam for _, is_spam in other])
    assert called_spam[~is_spam].mean() <= 0.06 and called_spam[is_spam].mean() >= 0.8
