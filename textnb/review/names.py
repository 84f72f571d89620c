"""Labels and words as a person types them, checked so that every file gives them back unchanged."""

import re

from textnb.errors import TextnbError
from textnb.files.label_cells import LabelCells
from textnb.files.labels import tidy_label
from textnb.support.arrow import strings
from textnb.text.tokenizer import tokenize

_LONGEST = 100
_JOINERS = "[|;；,，、]"


def checked_label(typed: str, *, multi_label: bool) -> str:
    name = tidy_label(" ".join(typed.split()))
    if not 0 < len(name) <= _LONGEST or re.search("[\x00-\x1f\x7f\ud800-\udfff]", name):
        raise TextnbError(f"give the label a name of 1 to {_LONGEST} characters")
    if LabelCells.of(strings([name])).cells != [name] or "|" in name or (multi_label and re.search(_JOINERS, name)):
        raise TextnbError(f"“{name}” would be read as a list of labels; leave out its brackets, bars or commas")
    return name


def checked_word(typed: str, *, alone: bool) -> str:
    """`alone` asks for one word as the model cuts them; otherwise a short phrase will do."""
    word = " ".join(typed.lower().split())
    if len(word) > _LONGEST or not (tokens := tokenize(word)):
        raise TextnbError(f"give a word of up to {_LONGEST} characters")
    if alone and len(tokens) > 1:
        raise TextnbError(f"the model reads that as {len(tokens)} words ({', '.join(tokens)}); strike out each alone")
    return word
