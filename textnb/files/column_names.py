"""What a column's name says of it."""

import re
from collections.abc import Collection, Sequence

from textnb.labels import plain_name

# The names of the columns that labelling adds, after any prefix.
PREDICTED, CONFIDENCE, UNSURE = "predicted", "confidence", "unsure"
WORDS, PROBABILITY = "deciding_words", "probability_"
LABELLED_BY = "labelled_by"
PICKED, AT_RANDOM = "picked_for_review", "random"  # a sheet's column for how each row was chosen, and one of its values
SHEET = "sheet_name"  # the column that is added where several sheets are read


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT_NAMES = _names(
    "text texts content body message msg sms review comment sentence document tweet description question "
    "article utterance 文本 内容 內容 正文 评论 評論 短信 句子"
)
LABEL_NAMES = _names("label labels cats 标签 標籤")
LIKE_LABEL = _names(
    "class category categories target topic topics sentiment intent tag tags is_spam 类别 類別 分类 分類 情感"
)
MAYBE_LABEL = _names("spam y type cat polarity")  # also met as values, or with other meanings
ID_NAMES = _names("id uuid index no 编号 序号")
NEITHER = ID_NAMES | _names("url link path file filename date time timestamp author user name")
HEADER_NAMES = TEXT_NAMES | LABEL_NAMES | LIKE_LABEL | _names("id title subject 标题 標題 编号 序号")


def listed(columns: Sequence[str]) -> str:
    return ", ".join(repr(column[:40]) for column in columns[:40]) + (", ..." if len(columns) > 40 else "")


def is_id_of(column: str, names: Collection[str]) -> bool:
    return ends_in(column, ID_NAMES) and ends_in(re.sub(r"(?i)id\W*$", "", column), names)


def ends_in(column: str, names: Collection[str]) -> bool:
    words = re.findall(r"[^\W_]+", plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", column)))
    return bool(words) and words[-1] in names


def added_by_labelling(names: Sequence[str]) -> set[str]:
    folded = {plain_name(name) for name in names}
    prefixes = {name.removesuffix(PREDICTED) for name in folded if name.endswith(PREDICTED)}
    prefixes = {prefix for prefix in prefixes if prefix + CONFIDENCE in folded}
    plain = {prefix + name for prefix in {"", *prefixes} for name in (PREDICTED, CONFIDENCE, UNSURE, WORDS, PICKED)}
    plain |= {prefix + LABELLED_BY for prefix in prefixes}
    starts = tuple(prefix + start for prefix in prefixes for start in (PROBABILITY, f"{PREDICTED}_", f"{CONFIDENCE}_"))
    return {name for name in names if plain_name(name) in plain or plain_name(name).startswith(starts)}
