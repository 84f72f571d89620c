import gzip
import json
import random
import string

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from textnb.support.families import families
from textnb.text.documents import chunks
from textnb.text.features import Extractor
from textnb.text.likeness import KEYS
from textnb.text.vocabulary import Vocabulary


def extracted(documents):
    parts = list(Extractor().learn(chunks(documents), Vocabulary(), likeness=True))
    return np.concatenate([part.fingerprints for part in parts]), np.concatenate([part.likeness for part in parts])


def share_linked(originals, copies):
    ours, theirs = extracted(originals)[1], extracted(copies)[1]
    return ((ours == theirs) & (ours != 0)).any(axis=1).mean()


def family_sizes(documents):
    return np.unique(families(*extracted(documents)), return_counts=True)[1]


def texts_of(length, count=200):
    chance = random.Random(length)
    words = ["".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(2000)]
    return [" ".join(chance.choices(words, k=length)) for _ in range(count)]


@pytest.mark.parametrize("length", [8, 11, 16, 30, 100, 300])
@pytest.mark.parametrize(
    "change", ["Re: {}", "Fwd: RE: {} -- Ana Ruiz, sales desk", "Yes, I quite agree. {}", "{} (ticket 4,471)"]
)
def test_an_extended_text_shares_a_key_with_the_original(length, change):
    texts = texts_of(length)
    assert share_linked(texts, [change.format(text) for text in texts]) == 1


@pytest.mark.parametrize("length", [20, 50, 300])
def test_a_template_with_another_name_shares_a_key(length):
    chance = random.Random(0)
    templates = [text.replace(chance.choice(text.split()), "{0}", 1) for text in texts_of(length)]
    assert share_linked([it.format("Ana") for it in templates], [it.format("Bo") for it in templates]) > 0.85


def test_chinese_and_named_fields():
    notice = "您的包裹已经送到小区门口的快递柜，请凭取件码{}尽快领取"
    assert share_linked([notice.format(12)] * 2, [notice.format(907), f"回复：{notice.format(3)}。谢谢"]) == 1
    mails = [{"subject": "the plan", "body": text} for text in texts_of(20)]
    replies = [{"subject": "Re: new plan", "body": mail["body"] + " Many thanks, Bo"} for mail in mails]
    assert share_linked(mails, replies) == 1
    assert family_sizes(mails).max() == 1


def test_keys_are_given_on_request_and_never_change():
    chunk = next(chunks(["one two three four five six seven eight nine ten eleven twelve", "", "12 ?"]))
    assert Extractor().extract(chunk).likeness.shape == (3, 0)
    keys = Extractor(ngrams=2, pieces=True).extract(chunk, likeness=True).likeness
    assert keys.dtype == np.uint32
    assert keys.tolist() == [
        [347751511, 2439203912, 476307549, 2439203914, 534007091, 2585207760],
        [0] * KEYS,
        [0] * KEYS,
    ]


def test_a_common_footer_joins_no_corpus_but_a_template_stays_whole():
    assert family_sizes([text + " this note is private and meant for you alone" for text in texts_of(7)]).max() < 25
    assert family_sizes([f"Your parcel {number} is at the depot" for number in range(500)]).tolist() == [500]


@pytest.mark.parametrize("name", ["mr", "trec_questions", "banking77", "sms_spam", "20news", "zh_news_titles"])
def test_real_corpora_have_only_small_families(shared_data, name):
    with gzip.open(shared_data / "text" / name / "train.jsonl.gz") as lines:
        sizes = family_sizes([json.loads(line)["text"] for line in lines])
    assert sizes.max() < 50
    assert len(sizes) > 0.85 * sizes.sum()


@pytest.mark.parametrize("columns", [0, 1, 3])
def test_families_are_the_connected_groups_in_any_order(columns):
    chance = np.random.default_rng(columns)
    fingerprints = chance.integers(0, 2**64, 400, np.uint64)[chance.integers(0, 400, 300)]
    keys = (chance.integers(1, 900, (300, columns)) * (chance.random((300, columns)) < 0.7)).astype(np.uint32)
    shared = (keys[:, None, :, None] == keys[None, :, None, :]) & (keys != 0)[:, None, :, None]
    groups = connected_components(shared.any(axis=(2, 3)) | (fingerprints[:, None] == fingerprints))[1]
    expected = np.array([fingerprints[groups == group].min() for group in groups])
    order = chance.permutation(300)
    assert (families(fingerprints[order], keys[order]) == expected[order]).all()
    assert len(families(fingerprints[:0], keys[:0])) == 0
