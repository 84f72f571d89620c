import math
import random
import stat
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import textnb
from tests.mail.samples import HAM, MULTIPART, NEW_HAM, NEW_SPAM, SPAM, message, read, trained, varied
from textnb.files.mail import limits
from textnb.mail.corrected import CorrectedBayes, SectionedDocuments, Weights
from textnb.mail.features import keys_of
from textnb.mail.packing import packed
from textnb.mail.spam_filter import SpamFilter
from textnb.mail.store import user_folder
from textnb.mail.verdict import LEAST_MESSAGES

PROBES = read([NEW_SPAM, NEW_HAM, MULTIPART])


def totals(spam_filter):
    return spam_filter.store.totals()


def test_tells_new_spam_from_new_ham(store):
    assert [verdict.label for verdict in SpamFilter(store).check(PROBES[:2])] == ["spam", "ham"]


def test_learnt_twice_then_moved_then_forgotten_twice(tmp_path):
    spam_filter, mails = SpamFilter(tmp_path), read([NEW_SPAM])
    assert (spam_filter.learn(mails * 2, spam=True), totals(spam_filter)) == (["learnt", "known"], (1, 0))
    assert (spam_filter.learn(mails, spam=False), totals(spam_filter)) == (["moved"], (0, 1))
    assert (spam_filter.forget(mails), totals(spam_filter)) == (["forgotten"], (0, 0))
    assert (spam_filter.forget(mails), totals(spam_filter)) == (["unknown"], (0, 0))


@pytest.mark.parametrize("count", [40, 400])  # without a cached model, and with one
def test_the_model_depends_only_on_the_messages_that_remain(tmp_path, count):
    chance, spam_filter = random.Random(count), trained(tmp_path / "a", varied(SPAM, count), varied(HAM, count))
    remaining = dict.fromkeys(varied(SPAM, count), True) | dict.fromkeys(varied(HAM, count), False)
    for step in range(30):
        raw = chance.choice(list(remaining)) if step % 5 == 0 else message(f"word{step} prize")
        label = not remaining.pop(raw, step % 2)
        if step % 10 == 0:
            spam_filter.forget(read([raw]))
        else:
            spam_filter.learn(read([raw]), spam=label)
            remaining[raw] = label
        assert spam_filter.check(PROBES) == SpamFilter(tmp_path / "a").check(PROBES)
    spam, ham = ([raw for raw, is_spam in remaining.items() if is_spam == label] for label in (True, False))
    fresh = trained(tmp_path / "b", spam[::-1], chance.sample(ham, len(ham)))
    assert fresh.check(PROBES) == spam_filter.check(PROBES)


def test_a_forgotten_message_leaves_no_trace_on_disk(tmp_path):
    secret = read([message("xylophone")])
    (word,) = np.setdiff1d(keys_of(secret).keys, keys_of(read([message("")])).keys)
    traces = [secret[0].identity(), word.tobytes(), packed(keys_of(secret).keys)[:60]]
    SpamFilter(tmp_path).learn(secret, spam=False)
    spam_filter = trained(tmp_path, varied(SPAM, 300), varied(HAM, 300))
    spam_filter.check(PROBES)
    assert all(any(trace in path.read_bytes() for path in tmp_path.iterdir()) for trace in traces)
    spam_filter.forget(secret)
    assert not any(trace in path.read_bytes() for path in tmp_path.iterdir() for trace in traces)


def test_learning_never_opens_the_model(store, monkeypatch):
    monkeypatch.setattr(CorrectedBayes, "count", None)
    monkeypatch.setattr(CorrectedBayes, "restore", None)
    assert SpamFilter(store).learn(PROBES[:1], spam=True) == ["learnt"]


def test_a_small_junk_folder_learnt_last_does_not_turn_good_mail_into_spam(tmp_path):
    spam_filter = SpamFilter(tmp_path)
    spam_filter.learn(read(varied(HAM[:80], 2048)), spam=False)
    spam_filter.learn(read(SPAM[:60]), spam=True)
    said = Counter(verdict.label for verdict in spam_filter.check(read(HAM[80:])))
    assert said["spam"] == 0 and said["ham"] >= 36


def test_unsure_until_both_labels_have_enough(tmp_path):
    assert SpamFilter(tmp_path / "none").check(PROBES[:1]) == [("unsure", 0, "too little training")]
    assert not (tmp_path / "none").exists()
    spam_filter = trained(tmp_path, ham=HAM[: LEAST_MESSAGES - 1])
    assert {verdict.label for verdict in spam_filter.check(PROBES)} == {"unsure"}
    spam_filter.learn(read(HAM[-1:]), spam=False)
    assert spam_filter.check(PROBES[:1])[0].label == "spam"


def test_a_message_past_a_limit_is_never_ham(store):
    padded = read(raw + b"zq " * limits.FIELD_CHARACTERS for raw in (NEW_SPAM, NEW_HAM))
    assert [verdict.label for verdict in SpamFilter(store).check(padded)] == ["spam", "unsure"]


def test_random_words_do_not_make_spam_ham(store):
    salad = " ".join(f"q{number}" for number in range(20_000)).encode()
    assert SpamFilter(store).check(read([NEW_SPAM + salad]))[0].probability > 0.9


def test_the_evidence_adds_up_to_the_score(store):
    spam_filter, (mail,) = SpamFilter(store), read([message("claim your free prize", subject="You won")])
    evidence = dict(spam_filter.evidence(mail, most=10))
    assert sum(evidence.values()) == pytest.approx(spam_filter.check([mail])[0].score)
    assert dict(spam_filter.evidence(mail, most=99))["body:prize"] > 0


def test_a_batch_is_scored_as_its_messages_are_alone(store):
    spam_filter, mails = SpamFilter(store), read([b"", *HAM])
    assert spam_filter.check(mails) == [spam_filter.check([mail])[0] for mail in mails]


def test_a_key_for_each_distinct_word_and_pair_of_each_field():
    mails = read([MULTIPART, b"", message("a b a b a 猫吃鱼", subject="a b")])
    fields = [[textnb.tokenize(text) for text in mail.fields.values()] for mail in mails]
    expected = [sum(len({*words, *pairwise(words)}) for words in mail) for mail in fields]
    assert np.diff(keys_of(mails).bounds).tolist() == expected


def test_the_bayes_term_is_robinsons_estimate():
    model = CorrectedBayes([1.0])
    model.count(SectionedDocuments(np.int32([0, 0, 1]), np.zeros(3, np.uint8), np.arange(4)), np.array([1, 1, 0]))
    document = SectionedDocuments(np.int32([0, 1, -1]), np.zeros(3, np.uint8), np.array([0, 3]))
    ratios = np.array([math.log(2.1 / 0.1), math.log(0.1 / 1.1)])
    weights = 1 + abs(ratios)
    terms = model.score(document, Weights(bayes=1.0, correction=0.0, bias=0.0)).terms
    assert terms == pytest.approx([*(3 * weights * ratios / (weights.sum() + 5)), 0])


def test_a_store_is_private(tmp_path):
    trained(user_folder(tmp_path / "store", "ann"), varied(SPAM, 300), varied(HAM, 300)).check(PROBES)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")]
    assert sorted(modes) == [0o600] * 2 + [0o700] * 3


def test_a_message_that_is_now_read_otherwise_is_found_under_its_former_identity(tmp_path):
    (mail,) = read([b"Subject: hi\nCall me\n\nnow"])
    (as_it_was_read,) = read([b"Subject: hi\n\nnow"])
    spam_filter = SpamFilter(tmp_path)
    spam_filter.learn([as_it_was_read], spam=True)
    assert spam_filter.learn([mail], spam=True) == ["known"]
    assert spam_filter.learn([mail], spam=False) == ["moved"]
    assert spam_filter.forget([mail, mail]) == ["forgotten", "unknown"]
    assert spam_filter.learn(read([b"Subject: hi\none", b"Subject: hi\ntwo"]), spam=True) == ["learnt", "learnt"]


def test_hidden_text_in_html_too_long_to_parse_cannot_make_a_message_ham(store):
    hidden = b"<p style='display:none'>%b</p>" % b" ".join(HAM)
    raw = b"Content-Type: text/html\n" + NEW_HAM + hidden + b"<i></i>" * 40_000
    (verdict,) = SpamFilter(store).check(read([raw]))
    assert verdict.score < 0 and (verdict.label, verdict.doubt) == ("unsure", "past a limit")
