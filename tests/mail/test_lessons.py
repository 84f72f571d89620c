"""What a lesson does: a wrong one, the first of its kind, a user's own, and one that a server has not fitted yet."""

import math
import random
import threading

import numpy as np
import pytest

from tests.mail.samples import HAM, NEW_HAM, NEW_SPAM, SPAM, message, read, trained, varied
from textnb.mail import upkeep
from textnb.mail.calibration import calibrated
from textnb.mail.spam_filter import SpamFilter

PROBES = read([NEW_SPAM, NEW_HAM])


def parcel(number):
    text = "Your parcel is held at the depot. Settle the customs duty through our portal to release the consignment."
    return message(text, subject="Parcel held", sender="depot@courier.test", number=number)


def rota(number):
    text = "The allotment watering rota is pinned in the shed. Please swap turns among yourselves."
    return message(text, subject="Watering rota", sender="sec@allotment.test", number=number)


def verdict_on(spam_filter, raw):
    return spam_filter.check(read([raw]))[0]


@pytest.mark.parametrize(("kind", "is_spam"), [(parcel, True), (rota, False)])
def test_a_few_wrong_lessons_do_not_outvote_many_right_ones(tmp_path, kind, is_spam):
    spam_filter = trained(tmp_path, [*SPAM, *map(parcel, range(200))], [*HAM, *map(rota, range(200))])
    before = verdict_on(spam_filter, kind(999))
    assert before.label == ("spam" if is_spam else "ham")
    for number in range(500, 503):
        spam_filter.learn(read([kind(number)]), spam=not is_spam)
        assert verdict_on(spam_filter, kind(999)).probability == pytest.approx(before.probability, abs=0.001)


@pytest.mark.parametrize("kind", [parcel, rota])
@pytest.mark.parametrize("is_spam", [True, False])
def test_one_lesson_on_a_new_kind_of_message_counts(store, kind, is_spam):
    spam_filter = SpamFilter(store)
    spam_filter.learn(read([kind(1)]), spam=is_spam)
    assert verdict_on(spam_filter, kind(2)).label == ("spam" if is_spam else "ham")


@pytest.mark.parametrize("wrong_share", [0, 0.03])
def test_calibration_finds_the_true_odds_despite_wrong_labels(wrong_share):
    chance = np.random.default_rng(0)
    scores = chance.normal(0, 2, (20_000, 2))
    is_spam = chance.logistic(size=len(scores)) < scores @ [3, 0.5] - 1
    is_spam ^= chance.random(len(scores)) < wrong_share
    assert calibrated(np.c_[scores, np.ones(len(scores))], is_spam.astype(np.int64))[:3] == pytest.approx(
        [3, 0.5, -1], rel=0.1
    )


def test_much_spam_and_little_good_mail_loses_none(tmp_path):
    spam_filter = trained(tmp_path, varied(SPAM, 2000), HAM[:25])
    assert "spam" not in {verdict.label for verdict in spam_filter.check(read([b"", *HAM[25:]]))}


def test_a_chance_match_does_not_condemn_mail_in_a_new_language(tmp_path):
    spam, ham = ([b"\n" + raw.partition(b"\n\n")[2] for raw in raws] for raws in (SPAM, HAM))
    letter = " ".join(f"слово{number}" for number in range(60)) + " free prize !"
    assert verdict_on(trained(tmp_path, spam, ham), f"\n{letter}".encode()).label != "spam"


def test_a_language_that_only_spam_has_shown_does_not_condemn_a_letter(tmp_path):
    def message(*words):
        return ("\n" + " ".join([f"слово{number}" for number in range(60)] + list(words))).encode()

    spam, ham = ([b"\n" + raw.partition(b"\n\n")[2] for raw in raws] for raws in (SPAM, HAM))
    spam += [message("приз", str(number)) for number in range(10)]
    assert verdict_on(trained(tmp_path, spam, ham), message("встреча")).label == "unsure"


def test_mail_unlike_the_spam_learnt_is_unsure_however_its_words_lean(large):
    """A shop's note has the words of spam, but also those of good mail, and many that are new."""
    spam_filter = SpamFilter(large)
    text = "Click now to claim your free prize! Limited offer, cash bonus. See you at the meeting tomorrow, thanks. "
    text += "Tombola stalls flank the village green beside marquees selling chutney, bunting and seedlings."
    (mail,) = read([message(text, subject="Tombola bunting rota", sender="Offers <win1@prizes.test>")])
    evidence = dict(spam_filter.evidence(mail))
    (verdict,) = spam_filter.check([mail])
    assert verdict.label == "unsure" and math.fsum(evidence.values()) == pytest.approx(verdict.score)
    untempered = verdict.score - evidence["(likeness to the spam learnt)"]
    assert spam_filter.cutoffs.judge(untempered, trained=True, complete=True).label == "spam"
    spam_filter.learn([mail], spam=True)
    assert spam_filter.check([mail])[0].label == "spam"


def test_a_scarce_label_makes_the_filter_cautious():
    def boldness(ham, spam):
        is_spam = np.random.default_rng(0).permutation(np.repeat([0, 1], [ham, spam]))
        return calibrated(np.c_[2.0 * is_spam - 1, is_spam, is_spam], is_spam).boldness

    assert boldness(3000, 30) < boldness(3000, 100) < 1 < boldness(3000, 600) == boldness(20_000, 600)
    assert boldness(100, 3000) < 1 < boldness(100, 100)


def test_a_user_moves_from_the_shared_store_to_their_own(store, tmp_path):
    shared, folder = SpamFilter(store), tmp_path / "ann"
    user = SpamFilter(folder, shared=shared)
    assert user.check(PROBES) == shared.check(PROBES) and not folder.exists()
    user.learn(read([rota(1)]), spam=True)
    assert verdict_on(user, rota(2)).label == "spam" != verdict_on(shared, rota(2)).label
    scores = []
    for count in 20, 80, 140, 200:  # this user wants what the others do not
        trained(folder, spam=varied(HAM, count), ham=varied(SPAM, count))
        scores.append(user.check(PROBES)[0].score)
        assert math.fsum(term for _, term in user.evidence(PROBES[0])) == pytest.approx(scores[-1])
    assert scores == sorted(scores, reverse=True) and scores[0] > 0 > scores[-1]
    assert user.check(PROBES) == SpamFilter(folder).check(PROBES)
    assert shared.store.totals() == (len(SPAM), len(HAM))


def test_an_untrained_shared_store_has_no_say(store, tmp_path):
    assert SpamFilter(store, shared=SpamFilter(tmp_path / "none")).check(PROBES) == SpamFilter(store).check(PROBES)


@pytest.fixture
def large(tmp_path):
    return trained(tmp_path, [parcel(1), *varied(SPAM, 300)], varied(HAM, 300)).store.folder


@pytest.mark.parametrize("change", ["move", "forget"])
def test_a_server_answers_while_its_model_is_fitted_again(large, monkeypatch, change):
    server, may_fit, fit = SpamFilter(large, background=True), threading.Event(), upkeep.fitted_arrays
    assert verdict_on(server, parcel(2)).label == "spam"
    monkeypatch.setattr(upkeep, "fitted_arrays", lambda rows: may_fit.wait(20) and fit(rows))
    others = set(threading.enumerate())
    if change == "move":
        SpamFilter(large).learn(read([parcel(1)]), spam=False)
        assert verdict_on(server, parcel(2)).label == "ham"
    else:
        SpamFilter(large).forget(read([parcel(1)]))
    assert [verdict.label for verdict in server.check(PROBES)] == ["spam", "ham"]
    (fitting,) = set(threading.enumerate()) - others
    may_fit.set()
    fitting.join()
    (large / "model.cache").unlink()
    assert server.check(PROBES) == SpamFilter(large).check(PROBES)


def test_a_very_large_store_is_patched_until_it_has_changed_enough(large, monkeypatch):
    monkeypatch.setattr(upkeep, "_ALWAYS_FITTED", 600)
    spam_filter, cache = SpamFilter(large), large / "model.cache"
    spam_filter.check(PROBES)
    fitted = cache.read_bytes()
    for raw in parcel(1), rota(1), *random.Random(0).sample(HAM, 5):
        spam_filter.learn(read([raw]), spam=raw == rota(1))
    assert [verdict_on(spam_filter, kind(2)).label for kind in (parcel, rota)] == ["ham", "spam"]
    assert SpamFilter(large).check(PROBES) == spam_filter.check(PROBES) and cache.read_bytes() == fitted
    spam_filter.learn(read(map(rota, range(100))), spam=True)
    spam_filter.check(PROBES)
    assert cache.read_bytes() != fitted
