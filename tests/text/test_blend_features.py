"""The features that only auto and hybrid count: long pieces, openings, and pairs of touching Han characters."""

import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textnb
from textnb.text.documents import chunks
from textnb.text.features import Extractor
from textnb.text.tokenizer import Tokenizer
from textnb.text.vocabulary import LONG_PIECE, OPENING, PAIR, PIECE

FORMAT_1 = Path(__file__).parent.parent / "fixtures" / "format1" / "auto.textnb"


def features(documents, kind, **options):
    """Those of one kind in each document, with their counts."""
    extractor = Extractor(Tokenizer(function=str.split), pairs=True, detailed=True, **options)
    rows, vocabulary, *_ = extractor.extract(next(chunks(documents)))
    names, kinds = vocabulary.names(), vocabulary.kinds()
    return [
        Counter({names[at]: count for at, count in zip(row.indices, row.data, strict=True) if kinds[at] == kind})
        for row in rows.matrix(len(vocabulary))
    ]


def long_pieces(word):
    if word[0] in "猫鱼":
        has_pairs = len(word) > 2 and len(word.encode()) >= 3 * len(word)
        return [*word, *(word[at : at + 2] for at in range(len(word) - 1) if has_pairs)]
    marked = f"<{word}>"
    return [marked[max(end - 5, 0) : end] for end in range(4, len(marked) + 1) if len(word) >= 4]


@given(st.lists(st.lists(st.text("abé猫鱼😀", min_size=1, max_size=12), max_size=90), min_size=1, max_size=4))
def test_each_text_has_its_own_pieces_pairs_and_openings(texts):
    joined = [" ".join(words) for words in texts]
    found = (features(joined, kind, pieces=True) for kind in (LONG_PIECE, PAIR, OPENING))
    for words, pieces, pairs, openings in zip(texts, *found, strict=True):
        assert pieces == Counter(f"~{piece}" for word in words for piece in long_pieces(word))
        assert pairs.total() == (len(words) + 1 if words else 0)
        assert openings.total() == min(len(words), 4) + min(len(words) // 4, 16)


def test_plain_pieces_can_be_counted_beside_long_ones():
    assert list(features(["cash"], PIECE, pieces=True)[0]) == ["~<cas", "~cash", "~ash>"]
    assert list(features(["cash"], LONG_PIECE, pieces=True)[0]) == ["~<cas", "~<cash", "~cash>"]


def test_a_pair_of_han_words_is_known_by_the_characters_that_touch():
    one, alike, turned = features(["a 小猫 吃鱼 b", "c 花猫 吃饭 d", "e 吃饭 花猫 f"], PAIR)
    assert len(one & alike) == 1 and not one & turned


@pytest.mark.parametrize("kind", [LONG_PIECE, PAIR, OPENING])
def test_fields_share_no_feature(kind):
    one, other = features([{"to": "小猫 吃鱼 cash", "from": ""}, {"to": "", "from": "小猫 吃鱼 cash"}], kind)
    assert one and not one & other


@pytest.mark.parametrize("model", ["auto", "hybrid"])
def test_a_word_near_the_start_can_outweigh_the_same_word_later(model):
    """Every text has both words, between random others, so nothing but their places tells its label."""
    chance, texts, labels = random.Random(0), [], []
    for _ in range(600):
        words = [f"w{chance.randrange(30)}" for _ in range(20)]
        words[2], words[15] = chance.sample(["red", "tan"], 2)
        texts.append(" ".join(words))
        labels.append(words[2])
    classifier = textnb.Classifier(model).fit(texts[:500], labels[:500])
    assert classifier.score(texts[500:], labels[500:]) > 0.95
    assert classifier.explain(texts[-1]).words[0].feature == labels[-1]


def test_a_blend_of_format_1_merges_only_with_its_like(tmp_path):
    textnb.load(FORMAT_1).partial_fit(["zork"], ["ham"]).save(tmp_path / "old")
    assert textnb.load(FORMAT_1).merge(textnb.load(tmp_path / "old")).explain("zork").unknown == ()
    old, new = textnb.load(tmp_path / "old"), textnb.Classifier().fit(["zork", "quux"], ["ham", "spam"])
    for one, other in (old, new), (new, old):
        with pytest.raises(textnb.TextnbError, match="learn the newer one's documents"):
            one.merge(other)
