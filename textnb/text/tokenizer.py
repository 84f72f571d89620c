"""Texts to tokens, under the user's settings."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import regex

from textnb.errors import TextnbError, import_extra
from textnb.support.arrays import Array, Flags, bounds_of
from textnb.support.threads import cached
from textnb.text.characters import FIRST_RULES, LATEST_RULES, RESPELT, normalise
from textnb.text.folding import fold
from textnb.text.lexicon import load_lexicon
from textnb.text.phrases import phrase_trie, split_at_phrases
from textnb.text.scanner import Tokens, scan
from textnb.text.segmenter import Lexicon
from textnb.text.stop_words import STOP_WORDS
from textnb.text.strings import Strings
from textnb.text.table import UNKNOWN, StringTable
from textnb.text.user_words import UserWord, parse_user_words

Cut: TypeAlias = Callable[[str], Iterable[str]]
WordList: TypeAlias = str | os.PathLike[str] | Iterable[str] | None

_PHRASE = regex.compile(r"(?!\p{Han}+$)[\p{L}\p{M}\p{N}\p{P}\p{S} ]{2,100}")


@dataclass(frozen=True)
class Tokenizer:
    """Every setting that tokenizing needs, with word lists read and folded. Equal ones give equal tokens."""

    simplify: bool = False
    user_words: tuple[UserWord, ...] = ()
    stop_words: tuple[str, ...] = ()
    token_pattern: str | None = None
    function: Cut | None = None
    rules: int = LATEST_RULES

    def __post_init__(self) -> None:
        if self.rules not in (FIRST_RULES, LATEST_RULES):
            raise TextnbError(f"the token rules {self.rules!r} are unknown to this version; upgrade textnb")
        if not all(isinstance(word, str) for word in self.stop_words):
            raise TextnbError("the stop words must be strings")
        if self.token_pattern is not None:
            try:
                regex.compile(self.token_pattern)
            except (regex.error, TypeError) as error:
                raise TextnbError(f"the token pattern is not a regular expression: {error}") from None

    @classmethod
    def from_options(
        cls,
        *,
        simplify: bool = False,
        user_words: WordList = None,
        stop_words: WordList = None,
        token_pattern: str | None = None,
        tokenizer: Cut | None = None,
    ) -> "Tokenizer":
        """Check the options as a user gives them. A word list is a file or an iterable of lines."""
        if sum(option is not None for option in (user_words, token_pattern, tokenizer)) > 1:
            raise TextnbError("user words, a token pattern and a tokenizer each decide the cuts; give only one")
        bare = cls(bool(simplify), token_pattern=token_pattern, function=tokenizer)
        stop_words = STOP_WORDS.get(stop_words, stop_words) if isinstance(stop_words, str) else stop_words
        stops = {bare._prepare(word.strip()) for word in _lines(stop_words)} - {""}
        source = str(user_words) if isinstance(user_words, str | os.PathLike) else "user_words"
        own = parse_user_words(_lines(user_words), source, bare._prepare)
        return replace(bare, user_words=own, stop_words=tuple(sorted(stops)))

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[object, ...]]:
        return Tokenizer, tuple(getattr(self, field.name) for field in fields(self))  # without what is cached

    def cut(self, texts: Strings) -> Tokens:
        tokens = self.cut_with_stop_words(texts)
        if not self.stop_words:
            return tokens
        kept = np.flatnonzero(~self.are_stop_words(tokens.strings))
        return Tokens(tokens.strings.take(kept), np.searchsorted(kept, tokens.bounds))

    def cut_with_stop_words(self, texts: Strings) -> Tokens:
        if self.function is None:
            texts = fold(texts, self.rules)
        if self.simplify:
            texts = Strings.encode(list(map(simplified, texts.decode())))
        if self.function or self.token_pattern is not None:
            return _cut_each(texts, self.function or self._matches)
        if self._phrases is None:
            return scan(texts, np.zeros(texts.size, np.bool_), lambda: self._lexicon)
        stretches = split_at_phrases(texts, self._phrases)
        tokens = scan(stretches.strings, stretches.is_phrase, lambda: self._lexicon)
        return Tokens(tokens.strings, tokens.bounds[stretches.first])

    def are_stop_words(self, tokens: Strings) -> Flags:
        found: Flags = self._stops.find(tokens) != UNKNOWN
        return found

    def modernised(self, words: Iterable[str]) -> "Tokenizer":
        """This with the latest rules, to merge an older model with a newer. Refused if they would change its words."""
        if self.rules == LATEST_RULES:
            return self
        latest = replace(self, rules=LATEST_RULES)
        respelt = () if self.function else filter(RESPELT.search, words)
        if touched := next(chain(respelt, latest._stop_phrases()), None):
            raise TextnbError(
                f"one model is from textnb 0.1, which read {touched!r} otherwise than the newer one does; "
                "train it again, or have it learn the newer one's documents"
            )
        return latest

    def _stop_spellings(self) -> list[str]:
        if self.rules == FIRST_RULES:
            return list(self.stop_words)
        return [regex.sub("['\u2019]", mark, word) for word in self.stop_words for mark in "'\u2019"]

    def _stop_phrases(self) -> list[str]:
        """The stop words that the rules would cut apart, such as `isn't`. All-Chinese ones are left to jieba."""
        if not self.stop_words or self.rules == FIRST_RULES or self.function or self.token_pattern is not None:
            return []
        words = [word for word in self._stop_spellings() if _PHRASE.fullmatch(word)]
        sizes = np.diff(Tokenizer(rules=FIRST_RULES).cut(Strings.encode(words)).bounds)
        return list(compress(words, sizes > 1))

    def _prepare(self, word: str) -> str:
        """A listed word as it would stand in a text that is about to be cut."""
        word = word if self.function else normalise(word, self.rules)
        return simplified(word) if self.simplify else word

    def _matches(self, text: str) -> list[str]:
        return [found[0] for found in self._pattern.finditer(text)]

    @cached
    def _pattern(self) -> "regex.Pattern[str]":
        return regex.compile(self.token_pattern, regex.IGNORECASE)  # texts are case-folded before they meet it

    @cached
    def _lexicon(self) -> Lexicon:
        return load_lexicon([entry for entry in self.user_words if entry.is_chinese])

    @cached
    def _phrases(self) -> Array | None:
        phrases = [entry.word for entry in self.user_words if not entry.is_chinese] + self._stop_phrases()
        return phrase_trie(phrases) if phrases else None

    @cached
    def _stops(self) -> StringTable:
        return StringTable.of(Strings.encode(self._stop_spellings()))


def tokenize(text: str, **options: Any) -> list[str]:
    """Cut one text into its tokens.

    Parameters
    ----------
    text : a string
    **options : `simplify`, `user_words`, `stop_words`, `token_pattern` and `tokenizer`, as for `Classifier`

    Examples
    --------
    >>> tokenize("Win ＣＡＳＨ! 猫吃鱼")
    ['win', 'cash', '!', '猫', '吃', '鱼']
    """
    if not isinstance(text, str):
        raise TextnbError(f"tokenize takes one string, not {type(text).__name__}")
    return Tokenizer.from_options(**options).cut(Strings.encode([text])).strings.decode()


def _lines(words: WordList) -> Iterable[str]:
    if not isinstance(words, str | os.PathLike):
        return () if words is None else words
    try:
        return Path(words).read_text("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise TextnbError(f"{words}: a word list must be UTF-8; save it in that encoding") from None


def _cut_each(texts: Strings, cut_text: Cut) -> Tokens:
    rows = []
    for text in texts.decode():
        tokens = cut_text(text)
        row = None if isinstance(tokens, str) else [token for token in tokens if token != ""]
        if row is None or not set(map(type, row)) <= {str, np.str_}:
            raise TextnbError("a tokenizer must return a list of strings")
        rows.append(row)
    return Tokens(Strings.encode(list(chain.from_iterable(rows))), bounds_of(list(map(len, rows))))


@functools.cache
def _converter() -> Callable[[str], str]:
    convert: Callable[[str], str] = import_extra("opencc", "simplify").OpenCC("t2s").convert
    return convert


def simplified(text: str) -> str:
    if text.isascii():
        return text
    return _converter()(regex.sub(r"[\ud800-\udfff]", " ", text))  # OpenCC takes only valid UTF-8
