"""A text as it was written, cut where its tokens begin and end."""

from itertools import groupby
from typing import NamedTuple

import regex

from textnb.text.characters import UNSPACED, character_tables, normalise
from textnb.text.strings import Strings
from textnb.text.tokenizer import Tokenizer, simplified


class Span(NamedTuple):
    written: str
    tokens: list[str]  # none for spacing or a stop word; two where pairs of characters overlap


def spans(text: str, tokenizer: Tokenizer) -> list[Span]:
    """Spans that join to give the text. A token of your own function that is not in the text has none."""
    letters = regex.findall(r"\X", text)  # each with its marks, so that it folds alone as it does in the text
    fold_of = {letter: normalise(letter, tokenizer.rules) for letter in set(letters)}
    folds = [fold_of[letter] for letter in letters]
    letter_at = [letter for letter, fold in enumerate(folds) for _ in fold]
    folded = "".join(folds)
    if tokenizer.simplify and len(simple := simplified(folded)) == len(folded):
        folded = simple
    tokens = tokenizer.cut_with_stop_words(Strings.encode([text])).strings
    names, is_stop = tokens.decode(), tokenizer.are_stop_words(tokens)
    kinds = character_tables(ascii_only=text.isascii() and "".join(names).isascii()).kinds
    owners: list[list[int]] = [[] for _ in letters]
    reached, was_pair = 0, False
    for number, name in enumerate(names):
        is_pair = len(name) == 2 and all(kinds[ord(character)] == UNSPACED for character in name)
        is_folded = name.isascii() and name.islower() and name.isalnum()  # as most are, and folding is slow
        parts = [name] if is_folded else normalise(name, tokenizer.rules).split()  # a phrase may have any spacing
        start = end = folded.find(parts[0], reached - (is_pair and was_pair)) if parts else -1
        if start < 0:
            continue
        for part in parts:
            end = max(end, folded.find(part, end) + len(part))
        reached, was_pair = end, is_pair
        if not is_stop[number]:
            for letter in range(letter_at[start], letter_at[min(end, len(folded)) - 1] + 1):
                owners[letter].append(number)
    runs = groupby(zip(letters, owners, strict=True), key=lambda owned: owned[1])
    return [Span("".join(letter for letter, _ in run), [names[number] for number in owner]) for owner, run in runs]
