"""The two models that choose a folder: the spam filter first, and then a classifier of the other folders."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from textnb.classifier.base import BaseClassifier
from textnb.classifier.loading import load
from textnb.classifier.text import Classifier
from textnb.errors import TextnbError
from textnb.examples import Examples
from textnb.files.mail.fields import Mail
from textnb.mail.sorting.held_out import LEAST_MOVES, Guess, folds
from textnb.mail.sorting.state import Mark, State
from textnb.mail.sorting.survey import Survey
from textnb.mail.spam_filter import SpamFilter

log = logging.getLogger(__name__)

JUNK = "junk"  # the label of every junk folder; the others are numbers

Choice = tuple[str, float] | None  # a label and its probability

_FIELDS = ("subject", "from", "to", "header", "body", "link", "attachment")
_FIELD_CHARACTERS = 5000
_AT_ONCE = 500


class Judge:
    """The state names the model file that has learnt its lessons, so a run that is killed in between is noticed."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "folders.textnb"
        self._spam_filter = SpamFilter(folder / "spam")
        self._loaded: tuple[str, BaseClassifier] | None = None  # with its file's digest

    def keep_up(
        self, survey: Survey, state: State, lessons: Mapping[bytes, str | None], labels: Collection[str]
    ) -> int:
        """Learn and forget until the models hold these lessons, and count the messages that this took."""
        learnt = state.lessons()
        changed = survey.fetch(identity for identity, label in lessons.items() if label != learnt.get(identity))
        new = {identity: label for identity in changed if (label := lessons[identity])}
        old = {identity: learnt[identity] for identity in changed if identity in learnt}
        self._teach_spam_filter(survey, new)
        for some in _batches(old.keys() - new.keys()):
            self._spam_filter.forget(list(map(survey.mail, some)))
        current = {identity: label for identity, label in lessons.items() if label}
        suits = self._still_suits(state, Counter(current.values()), set(learnt.values()) - {*labels, JUNK})
        if suits and self._update(survey, state, _without_junk(new), _without_junk(old)):
            state.set_lessons({identity: lessons[identity] for identity in changed})
        else:
            self._train(survey, state, current)
        state.commit()
        return len(changed)

    def choices(self, survey: Survey, identities: Sequence[bytes]) -> Iterator[Choice]:
        return self._choices(self._classifier() if identities and self._path.exists() else None, survey, identities)

    def _choices(
        self, classifier: BaseClassifier | None, survey: Survey, identities: Sequence[bytes]
    ) -> Iterator[Choice]:
        """Mail that the spam filter is unsure of has no choice, as the classifier has never seen spam."""
        for some in _batches(identities):
            mails = list(map(survey.mail, some))
            for verdict, choice in zip(self._spam_filter.check(mails), _classified(classifier, mails), strict=True):
                if verdict.label == "spam":
                    yield JUNK, verdict.probability
                elif verdict.label == "ham" or verdict.doubt:
                    yield choice
                else:
                    yield None

    def _still_suits(self, state: State, sizes: Counter[str], removed: set[str]) -> bool:
        """A removed folder's mail is not there to be forgotten, and one that has doubled needs measuring again."""
        then = state.fact("sizes")
        if then is None or removed or state.fact("model") != self._digest():
            return False
        if not self._path.exists() and len(sizes.keys() - {JUNK}) > 1:
            return False
        return all(size < then.get(label, 0) + max(then.get(label, 0), LEAST_MOVES) for label, size in sizes.items())

    def _update(self, survey: Survey, state: State, new: Mapping[bytes, str], old: Mapping[bytes, str]) -> bool:
        """Whether it could."""
        if not (new or old) or not self._path.exists():
            return True
        try:
            classifier, self._loaded = self._classifier(), None
            if new:
                classifier.learn_batches(_examples(survey, new))
            if old:
                classifier.forget_batches(_examples(survey, old))
        except TextnbError:  # a message no longer reads as it did when it was learnt
            return False
        self._save(classifier, state)
        return True

    def _train(self, survey: Survey, state: State, lessons: Mapping[bytes, str]) -> None:
        log.info("training on %s messages", f"{len(lessons):,}")
        state.set_fact("sizes", None)  # until the spam filter has all its held-out messages back
        state.commit()
        sizes = Counter(lessons.values())
        lessons = {identity: lessons[identity] for identity in survey.fetch(lessons)}
        self._teach_spam_filter(survey, lessons)
        guesses: dict[str, list[Guess]] = {}
        for held_out in folds(lessons):
            for label, guess in self._guesses(survey, lessons, held_out):
                guesses.setdefault(label, []).append(guess)
        self._save(_trained(survey, lessons), state)
        state.set_lessons(dict.fromkeys(state.lessons()) | lessons)
        state.set_fact("sizes", sizes)
        state.set_fact("guesses", guesses)
        state.clear(Mark.LEFT)

    def _guesses(
        self, survey: Survey, lessons: Mapping[bytes, str], held_out: list[bytes]
    ) -> Iterator[tuple[str, Guess]]:
        """What would be chosen for these messages, had they not been learnt."""
        others = dict(lessons)
        taken = {identity: others.pop(identity) for identity in held_out}
        classifier = _trained(survey, others)
        for some in _batches(taken):
            self._spam_filter.forget(list(map(survey.mail, some)))
        choices = self._choices(classifier, survey, held_out)
        for choice, truth in zip(choices, taken.values(), strict=True):
            if choice:
                yield choice[0], (choice[1], choice[0] == truth)
        self._teach_spam_filter(survey, taken)

    def _teach_spam_filter(self, survey: Survey, lessons: Mapping[bytes, str]) -> None:
        for spam in True, False:
            for some in _batches(identity for identity, label in lessons.items() if (label == JUNK) == spam):
                self._spam_filter.learn(list(map(survey.mail, some)), spam=spam)

    def _classifier(self) -> BaseClassifier:
        if not self._loaded or self._loaded[0] != self._digest():
            self._loaded = self._digest(), load(self._path)
        return self._loaded[1]

    def _save(self, classifier: BaseClassifier | None, state: State) -> None:
        if classifier is None:
            self._path.unlink(missing_ok=True)
        else:
            self._path.touch(mode=0o600)  # a file that is replaced keeps its permissions
            classifier.save(self._path)
            self._loaded = self._digest(), classifier
        state.set_fact("model", self._digest())

    def _digest(self) -> str:
        if not self._path.exists():
            return ""
        with self._path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _trained(survey: Survey, lessons: Mapping[bytes, str]) -> BaseClassifier | None:
    lessons = _without_junk(lessons)
    return Classifier().fit_batches(_examples(survey, lessons)) if len(set(lessons.values())) > 1 else None


def _classified(classifier: BaseClassifier | None, mails: Sequence[Mail]) -> list[Choice]:
    if classifier is None or len(classifier.labels) < 2:
        return [None] * len(mails)
    rows = classifier.classify(list(map(_document, mails)))
    return [None if row["unsure"] else (row["predicted"], row["confidence"]) for row in rows]


def _without_junk(lessons: Mapping[bytes, str]) -> dict[bytes, str]:
    return {identity: label for identity, label in lessons.items() if label != JUNK}


def _examples(survey: Survey, lessons: Mapping[bytes, str]) -> Iterator[Examples]:
    for some in _batches(lessons):
        yield Examples([_document(survey.mail(identity)) for identity in some], [lessons[each] for each in some])


def _document(mail: Mail) -> dict[str, str]:
    return {name: mail.fields[name][:_FIELD_CHARACTERS] for name in _FIELDS}


def _batches(identities: Iterable[bytes]) -> list[list[bytes]]:
    listed = list(identities)
    return [listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE)]
