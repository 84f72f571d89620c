"""The labels that a review offers, which are kept with its answers."""

from collections.abc import Callable, Sequence

from textnb.errors import TextnbError
from textnb.labels import spelling_key
from textnb.review.answers import Answer, AnswerFile
from textnb.review.names import checked_label


class LabelList:
    """Its session's lock guards it. `fixed` are the labels of the model that the review started from."""

    def __init__(self, file: AnswerFile, fixed: Sequence[str]) -> None:
        self._file, self._fixed = file, fixed

    @property
    def names(self) -> tuple[str, ...]:
        return self._file.notes.labels

    def add(self, name: str) -> str:
        name = checked_label(name, multi_label=self._file.notes.multi_label)
        if (old := self._spelt_like(name)) is None:
            self._file.note(self._file.notes._replace(labels=(*self.names, name)))
        return old or name

    def rename(self, old: str, new: str) -> Callable[[Answer], Answer]:
        """Gives the function that renames it in an answer that is kept elsewhere."""
        self.known([old])
        if old in self._fixed:
            raise TextnbError(f"“{old}” is a label of the model that you started from, so it keeps its name")
        is_used = any(old in (answer.labels or ()) for answer in self._file.answers.values())
        names = (checked_label(new, multi_label=self._file.notes.multi_label),) if new.strip() or is_used else ()
        if names and self._spelt_like(names[0]) not in (None, old):
            raise TextnbError(f"there is a label “{names[0]}” already; give another name")

        def changed(labels: Sequence[str]) -> tuple[str, ...]:
            return tuple(name for label in labels for name in (names if label == old else [label]))

        def renamed(answer: Answer) -> Answer:
            return answer._replace(labels=changed(answer.labels) or None) if answer.labels else answer

        self._file.rewrite({row: renamed(answer) for row, answer in self._file.answers.items()})
        self._file.note(self._file.notes._replace(labels=changed(self.names)))
        return renamed

    def take_up(self, label_names: Sequence[str]) -> None:
        """Gather the labels from all their sources. A spreadsheet may have left one in several spellings."""
        notes, answers, own = self._file.notes, self._file.answers, self._fixed
        named = [checked_label(name, multi_label=notes.multi_label) for name in label_names]
        answered = [label for answer in answers.values() for label in answer.labels or ()]
        every = [*notes.labels, *named, *own, *answered]
        spellings = {spelling_key(name): name for name in [*reversed(every), *own]}

        def spelt(labels: Sequence[str]) -> tuple[str, ...]:
            return tuple(dict.fromkeys(name if name in own else spellings[spelling_key(name)] for name in labels))

        self._file.answers = {
            row: answer._replace(labels=answer.labels and spelt(answer.labels)) for row, answer in answers.items()
        }
        self._file.note(notes._replace(labels=spelt(every)))

    def known(self, labels: Sequence[str]) -> tuple[str, ...]:
        if unknown := [label for label in labels if label not in self.names]:
            raise TextnbError(f"there is no label “{unknown[0]}”; it may have been renamed in another tab")
        if len(labels) != 1 and not self._file.notes.multi_label:
            raise TextnbError("a document has one label here; for any number, start the review with --multi-label")
        return tuple(dict.fromkeys(labels))

    def _spelt_like(self, name: str) -> str | None:
        return next((label for label in self.names if spelling_key(label) == spelling_key(name)), None)
