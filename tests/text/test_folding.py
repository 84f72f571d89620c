import random
import unicodedata

import pytest

from textnb.text.characters import FIRST_RULES, LATEST_RULES, normalise
from textnb.text.folding import fold
from textnb.text.strings import Strings


@pytest.mark.parametrize("rules", [FIRST_RULES, LATEST_RULES])
def test_the_kernel_folds_as_the_definition_does(rules):
    """Texts of characters that decompose, their parts in any order, marks, invisible characters and ASCII."""
    chance, characters = random.Random(0), [chr(point) for point in (*range(0xD800), *range(0xF900, 0x20000))]
    changing = [it for it in characters if unicodedata.decomposition(it) or it.casefold() != it] + ["각", "가"] * 50
    marks = [it for it in characters if unicodedata.combining(it)]

    def piece():
        parts = list(unicodedata.normalize("NFKD", whole := chance.choice(changing)))
        choices = (
            whole,
            parts,
            chance.sample(parts, len(parts)),
            parts[-1:],
            chance.choice(marks),
            "\u200b",
            chance.choice("ıİi\u0307\u0640"),
            "Plain TEXT e",
        )
        return "".join(chance.choice(choices))

    texts = ["".join(piece() for _ in range(chance.randrange(8))) for _ in range(30_000)]
    assert [
        text
        for text, folded in zip(texts, fold(Strings.encode(texts), rules).decode(), strict=True)
        if folded != normalise(text, rules)
    ] == []
