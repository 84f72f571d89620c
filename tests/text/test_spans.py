import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import textnb
from textnb.report.samples import sample
from textnb.text.spans import spans
from textnb.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("すごい猫", {}, [("す", "すご"), ("ご", "すご|ごい"), ("い", "ごい"), ("猫", "猫")]),
        ("あああ ｶﾞｽ", {}, [("あ", "ああ"), ("あ", "ああ|ああ"), ("あ", "ああ"), (" ", ""), ("ｶﾞｽ", "ガス")]),
        ("Stra\u200bße!İyi", {}, [("Stra\u200bße", "strasse"), ("!", "!"), ("İyi", "iyi")]),
        ("جمـــيل", {}, [("جمـــيل", "جميل")]),
        ("The he", {"stop_words": ["the"]}, [("The ", ""), ("he", "he")]),
        ("New \n York's", {"user_words": ["new york"]}, [("New \n York", "new york"), ("'", "'"), ("s", "s")]),
        ("免費領取", {"simplify": True}, [("免費", "免费"), ("領取", "领取")]),
        ("a WIN b", {"token_pattern": r"\w{3}"}, [("a ", ""), ("WIN", "win"), (" b", "")]),
        (
            "Cats ran",
            {"tokenizer": lambda text: ["Cat", "猫", " ", "ran"]},
            [("Cat", "Cat"), ("s ", ""), ("ran", "ran")],
        ),
    ],
)
def test_known_spans(text, options, expected):
    found = spans(text, Tokenizer.from_options(**options))
    assert [(written, "|".join(tokens)) for written, tokens in found] == expected


@given(st.text(st.sampled_from("aB \nßİ½㍿éあいーกำุ่北京猫😀.\u200b\u0640"), max_size=20), st.text(max_size=20))
def test_spans_cover_the_text_and_hold_every_token(text, any_text):
    assert {token for span in spans(text, Tokenizer()) for token in span.tokens} == set(textnb.tokenize(text))
    assert "".join(span.written for span in spans(any_text, Tokenizer())) == any_text


def test_the_report_shows_japanese_as_written():
    classifier = textnb.Classifier("multinomial").fit(["とてもすごいです", "ひどいですね"], ["good", "bad"])
    page = sample("すごいですね <B>", ["good"], {"multinomial": classifier})
    assert "すごいですね &lt;B&gt;" in regex.sub("<.*?>", "", page)
    assert regex.search(r'rgba\(0,114,178,0\.[1-5]\d\)" title="すご \+0\.\d+">す<', page)
