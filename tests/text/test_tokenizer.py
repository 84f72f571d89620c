import gzip
import json
import logging
import random
import unicodedata
from itertools import islice

import jieba
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from textnb import TextnbError, tokenize
from textnb.text.characters import FIRST_RULES
from textnb.text.strings import Strings
from textnb.text.tokenizer import Tokenizer

jieba.setLogLevel(logging.ERROR)

UNSPACED = r"[[\p{L}\p{M}]&&[\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
LETTER = r"[[\p{L}\p{M}\p{N}]--\p{Han}--" + UNSPACED + "]"
RULES = regex.compile(rf"(?V1)(?P<han>\p{{Han}}+)|(?P<unspaced>{UNSPACED}+)|{LETTER}+|[\p{{P}}\p{{S}}]")


@pytest.fixture(scope="module")
def by_the_rules(tmp_path_factory):
    """The token rules, stated plainly, with jieba itself."""
    usual = jieba.Tokenizer()
    usual.tmp_dir = str(tmp_path_factory.mktemp("jieba"))

    def cut(text, segmenter=usual):
        text = regex.sub(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]", "", text)
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = regex.sub("[\u0640\u07fa\u180a]", "", regex.sub("ı|i\u0307", "i", text))
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        tokens = []
        for found in RULES.finditer(text):
            run = found[0]
            if found["han"]:
                tokens += segmenter.cut(run)
            elif found["unspaced"]:
                tokens += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
            else:
                tokens.append(run)
        return tokens

    cut.segmenter = usual
    return cut


def tokenize_together(texts, **options):
    tokens = Tokenizer.from_options(**options).cut(Strings.encode(texts))
    words = tokens.strings.decode()
    return [words[start:end] for start, end in zip(tokens.bounds, tokens.bounds[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("猫吃鱼", "猫 吃 鱼"),
        ("猫 吃 鱼", "猫 吃 鱼"),
        ("caf\u00e9 cafe\u0301", "café café"),
        ("किताब पानी", "किताब पानी"),
        ("pri\u200bze ＣＡＳＨ", "prize cash"),
        ("Straße STRASSE", "strasse strasse"),
        ("I'd pay $5!! 😀❤️", "i ' d pay $ 5 ! ! 😀 ❤"),
        ("すごい a あ", "すご ごい a あ"),
        ("a\0b\ud800c", "a b c"),
        ("İyi iyi İYİ ILIK ılık", "iyi iyi iyi ilik ilik"),
        ("جميل جمـــيل ـــ", "جميل جميل"),
        ("", ""),
    ],
)
def test_known_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


TRICKY = "aZ9 _.\n\0ßİıi\u0307\u0640\ufe71ǅΣςﬁ½…℃㍿ｶﾞ\u0301\u0323\u0345\u0334\u200b\u00ad\ufe0f\ud800"
TRICKY += "가\u1100\u1161\u11a8कि\u093c\u094dกำุ่あー々〇㐀的猫北京𠀀😀"


@given(st.lists(st.text(st.sampled_from(TRICKY) | st.characters(), max_size=30), min_size=1, max_size=20))
def test_generated_unicode_follows_the_rules(by_the_rules, texts):
    assert tokenize_together(texts) == list(map(by_the_rules, texts))


def test_every_character_follows_the_rules(by_the_rules):
    points = [*range(0x4E10), *range(0x9FC0, 0xAC40), *range(0xD780, 0xD810), *range(0xF8F0, 0x20010)]
    points += [*range(0x2F800, 0x2FA20), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]
    texts = [f"e{chr(point)}\u0334 {chr(point)}" for point in points]
    wrong = [text for text, found in zip(texts, tokenize_together(texts), strict=True) if found != by_the_rules(text)]
    assert wrong == []


def test_random_han_is_cut_as_jieba_cuts_it(by_the_rules):
    chance = random.Random(0)
    common = "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年北京学生长江市"
    pick = lambda: chance.choice(common) if chance.random() < 0.7 else chr(chance.randint(0x4E00, 0x9FFF))  # noqa: E731
    texts = ["".join(pick() for _ in range(chance.randint(1, 25))) for _ in range(3000)]
    assert tokenize_together(texts) == list(map(by_the_rules, texts))


def test_public_corpora_follow_the_rules(by_the_rules, shared_data):
    for folder in sorted((shared_data / "text").iterdir()):
        with gzip.open(folder / "train.jsonl.gz") as lines:
            texts = [json.loads(line)["text"][:1500] for line in islice(lines, 0, 3000, 10)]
        assert tokenize_together(texts) == list(map(by_the_rules, texts)), folder.name


def test_user_words_are_added_as_jieba_adds_them(by_the_rules, monkeypatch):
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())
    chance, characters = random.Random(1), "蓝狐卡办理北京大学生的杭研了"
    words = ["".join(chance.choices(characters, k=chance.randint(1, 4))) for _ in range(60)]
    lines = [word + chance.choice(["", "", " 3", " 5000 n", " nz"]) for word in words] + ["北京 0", "杭研 0"]
    theirs = jieba.Tokenizer()
    theirs.tmp_dir = by_the_rules.segmenter.tmp_dir
    theirs.load_userdict(lines)
    texts = ["".join(chance.choices(characters, k=12)) for _ in range(1000)] + ["网易杭研大厦"]
    assert tokenize_together(texts, user_words=lines) == [by_the_rules(text, theirs) for text in texts]


def test_a_user_dictionary_as_windows_saves_it(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes("\ufeff蓝狐卡\r\n\r\nT恤\t10\tn\r\nBlue Fox卡\r\nC++\r\n".encode())
    assert tokenize("办理蓝狐卡", user_words=path) == ["办理", "蓝狐卡"]
    assert tokenize("买Ｔ恤和blue fox卡 c++ abc++", user_words=path) == [
        *("买", "t恤", "和", "blue fox卡", "c++", "abc", "+", "+")
    ]


def test_a_phrase_matches_across_any_spacing():
    assert tokenize("New \n York, new yorker", user_words=["New York"]) == ["new york", ",", "new", "yorker"]


@pytest.mark.parametrize("word", ["\u200b", "蓝\ue000卡", "T恤 0", "长" * 101, "蓝狐 99999999999"])
def test_a_word_that_cannot_be_used_is_refused_with_its_line(word):
    with pytest.raises(TextnbError, match="line 2"):
        tokenize("", user_words=["蓝狐卡", word])


def test_simplify():
    assert tokenize("免費領取優惠券", simplify=True) == ["免费", "领取", "优惠券"]
    assert tokenize("辦理藍狐卡這", simplify=True, user_words=["藍狐卡"], stop_words=["這"]) == ["办理", "蓝狐卡"]


def test_stop_words(tmp_path):
    assert tokenize("The cat is here", stop_words="english") == ["cat"]
    (tmp_path / "stop.txt").write_text("CAT\n吃\n", "utf-8")
    assert tokenize("the cat 猫吃鱼", stop_words=tmp_path / "stop.txt") == ["the", "猫", "鱼"]


def test_a_stop_word_that_the_rules_would_cut_apart():
    stops = ["isn't", "won’t", "e-mail", "of course", "について"]
    text = "It ISN’T, isn't won't e-mail of  course mail can't 猫について"
    assert tokenize(text, stop_words=stops) == ["it", ",", "mail", "can", "'", "t", "猫"]
    assert tokenize("isn’t it", stop_words=stops, token_pattern=r"\S+") == ["it"]


def test_the_first_rules_stay_as_they_were():
    tokens = Tokenizer(stop_words=("isn't",), rules=FIRST_RULES).cut(Strings.encode(["İyi ılık جمـيل isn't"]))
    assert tokens.strings.decode() == ["i\u0307yi", "ılık", "جمـيل", "isn", "'", "t"]


def test_a_token_pattern_meets_folded_text():
    assert tokenize("I'd WIN ＣＡＳＨ", token_pattern=r"[A-Z']{3,}") == ["i'd", "win", "cash"]
    assert tokenize("ab cd", token_pattern=r"(a|c)\w*|") == ["ab", "cd"]


def test_your_own_tokenizer_meets_the_text_itself():
    assert tokenize("Win|ＣＡＳＨ||a\0b", tokenizer=lambda text: text.split("|")) == ["Win", "ＣＡＳＨ", "a\0b"]


@pytest.mark.parametrize(
    "options",
    [{"token_pattern": "("}, {"tokenizer": str.lower}, {"tokenizer": lambda text: [1]},
     {"token_pattern": r"\w+", "user_words": ["蓝狐卡"]}],
)  # fmt: skip
def test_bad_options_are_refused(options):
    with pytest.raises(TextnbError):
        tokenize("text", **options)


def test_extreme_texts():
    assert tokenize("的" * 200_000) == ["的"] * 200_000
    assert tokenize("Ab" * 5_000_000) == ["ab" * 5_000_000]
    assert len(tokenize("a" + "\u0301\u0323" * 500_000)) == 1


def test_long_stretches_of_ascii_follow_the_rules_wherever_a_block_ends(by_the_rules):
    chance, every_character = random.Random(0), [chr(point) for point in range(128)]
    pieces = [*every_character, "é", "猫", "す", " ", " ", "word", "x" * 63, "y" * 64, "z" * 130]
    texts = ["".join(chance.choices(pieces, k=chance.randint(0, 90))) for _ in range(300)]
    assert tokenize_together(texts) == list(map(by_the_rules, texts))


def test_texts_in_which_every_character_is_a_token_or_a_cluster(by_the_rules):
    texts = ["a." * 100] * 5 + ["e\u0301" * 100] * 5
    assert tokenize_together(texts) == list(map(by_the_rules, texts))
