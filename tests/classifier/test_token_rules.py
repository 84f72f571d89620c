"""Models of format 1 have the first token rules, and newer ones the latest."""

from pathlib import Path

import numpy as np
import pytest

import textnb

FIXTURES = Path(__file__).parent.parent / "fixtures" / "format1"


def old_model():
    return textnb.load(FIXTURES / "multinomial.textnb")


def new_model():
    return textnb.Classifier("multinomial").fit(["İyi zork", "quux"], ["ham", "spam"])


def saved_again(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    return textnb.load(tmp_path / "model")


def test_an_old_model_keeps_its_rules_through_every_change(tmp_path):
    old = saved_again(old_model().partial_fit(["İyi"], ["ham"]).merge(old_model()), tmp_path)
    assert old.explain("İyi iyi").unknown == ("iyi",)
    assert old.forget(["İYi"], ["ham"]).explain("İyi").unknown == ("i\u0307yi",)


def test_old_and_new_merge_either_way_unless_a_word_is_touched(tmp_path):
    for merged in old_model().merge(new_model()), new_model().merge(old_model()):
        assert saved_again(merged, tmp_path).explain("İYİ iyi zork").unknown == ()
    touched = old_model().partial_fit(["جمـيل"], ["ham"])
    for one, other in (touched, new_model()), (new_model(), touched):
        with pytest.raises(textnb.TextnbError, match="جمـيل"):
            one.merge(other)


def test_a_table_counts_only_its_text_columns_as_words(tmp_path):
    rows = [{"city": "Iğdır", "note": "café"}, {"city": "北京", "note": "plain"}]
    table = textnb.TableClassifier(types={"city": "category", "note": "text"}).fit(rows, ["a", "b"])
    trained = saved_again(table, tmp_path).trained_
    assert trained.encoder.words_beyond_ascii(trained.memory.vocabulary) == ["note:café"]


@pytest.mark.parametrize("options", [{"model": "auto"}, {"model": "hybrid"}, {"model": "multinomial", "ngrams": 2}])
def test_a_file_shows_no_word_order_and_gives_the_same_answers(corpora, tmp_path, options):
    texts, labels = textnb.read(corpora / "spam_en.csv")
    secret = ["zelda", "owes", "quentin", "ninety", "florins"]
    classifier = textnb.Classifier(**options).fit([*texts, " ".join(secret)], [*labels, labels[0]])
    loaded = saved_again(classifier, tmp_path)
    names = loaded.trained_.memory.vocabulary.names()
    assert 1 not in np.diff([names.index(word) for word in secret])
    np.testing.assert_allclose(loaded.predict_proba(texts), classifier.predict_proba(texts), atol=1e-6)
