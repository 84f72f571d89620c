"""The names that users give to table models and to the types of columns, and what makes a column one of text."""

import re

TABLE_MODELS = ("mixed", "categorical", "gaussian", "aode", "tan")

CATEGORY, NUMBER, TEXT, IGNORE = TYPES = ("category", "number", "text", "ignore")

_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]\S*")


def count_words(text: str) -> float:
    """Roughly, and only in the start of the text."""
    spaced, unspaced = _UNSPACED.subn(" ", text[:300])
    return len(_WORD.findall(spaced)) + unspaced / 2


def holds_text(mean_words: float, distinct: int, filled: int) -> bool:
    """Whether cells have several words and mostly differ, or are long and of many kinds. Files and frames go by it."""
    return (mean_words > 1.5 and distinct > 0.5 * filled) or (mean_words >= 6 and distinct > 20)
