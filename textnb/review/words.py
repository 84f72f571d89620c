"""The words that a person gives to a label or strikes out, and what that does to the documents."""

from collections.abc import Sequence

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.review.answers import Answer, AnswerFile, Chosen
from textnb.review.cards import Json, predicted_names
from textnb.review.learner import CHARACTERS_JUDGED
from textnb.review.rows import Rows

_TELLING_WORDS = 14


class Words:
    """A word that is given to a label is kept as an answer about a document of one word."""

    def __init__(self, rows: Rows, file: AnswerFile) -> None:
        self._rows, self._file = rows, file

    def listed(self, classifier: BaseClassifier | None) -> Json:
        telling = classifier.telling_words(_TELLING_WORDS) if classifier else {}
        given, labels = self._given(), []
        for name in self._file.notes.labels:
            own = [word for word, row in given.items() if self._file.answers[row].labels == (name,)]
            found = telling.get(name, [])
            if len(self._rows.text_columns) > 1:
                found = [word.partition(":")[2] or word for word in found]
            labels.append({"name": name, "given": own, "telling": [w for w in dict.fromkeys(found) if w not in own]})
        return {"labels": labels, "struck": self._file.notes.struck}

    def set(self, word: str, labels: tuple[str, ...] | None, *, struck: bool) -> None:
        answers = self._file.without(self._given().get(word))
        if labels is not None:
            answers[min([0, *answers]) - 1] = Answer(dict.fromkeys(self._rows.text_columns, word), labels, Chosen.WORD)
        self._file.rewrite(answers)
        others = tuple(other for other in self._file.notes.struck if other != word)
        self._file.note(self._file.notes._replace(struck=(*others, word) if struck else others))

    def effect(
        self, holding: Sequence[int], label: str | None, before: BaseClassifier | None, after: BaseClassifier | None
    ) -> Json:
        """On the rows that hold the word."""
        documents = self._rows.documents(np.sort(np.array(holding, np.int64)), CHARACTERS_JUDGED)
        was, now = (
            predicted_names(each, documents) if each and holding else [frozenset[str]()] * len(holding)
            for each in (before, after)
        )
        return {
            "documents": len(holding),
            "changed": sum(old != new for old, new in zip(was, now, strict=True)),
            "before": sum(label in each for each in was),
            "after": sum(label in each for each in now),
        }

    def _given(self) -> dict[str, int]:
        column, answers = self._rows.text_columns[0], self._file.answers
        return {answer.cells[column]: row for row, answer in answers.items() if answer.chosen == Chosen.WORD}
