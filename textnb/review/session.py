"""One person's review of a corpus. The page is a view of this, and holds nothing of its own."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.loading import load
from textnb.errors import TextnbError
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.review import measuring
from textnb.review.answers import Answer, AnswerFile, Chosen
from textnb.review.cards import Json, card
from textnb.review.finishing import Finisher, Outputs
from textnb.review.jobs import Job, problem_of
from textnb.review.label_list import LabelList
from textnb.review.learner import Learner
from textnb.review.names import checked_word
from textnb.review.questions import Questions, View
from textnb.review.rows import Rows
from textnb.review.words import Words

_MOST_FOUND = 200
_CHARACTERS_AT_ONCE = 50_000


class Session:
    """Any number of threads may use one. Every change is on disk when its method returns.

    Parameters
    ----------
    data : paths, or a `Corpus` made with `labelled=False`
    answers : a .csv, .tsv or .jsonl file, which is taken up where it was left if it exists
    model : the file of a model to start from, which is not changed
    label_names : labels to offer from the start
    multi_label : whether a document may have any number of labels
    options : the command's options for reading the data, to show in the commands
    seed : to draw the same rows each time
    background : whether a thread learns each answer; if not, call `catch_up`
    """

    def __init__(
        self,
        data: Corpus | Paths,
        answers: StrPath,
        *,
        model: StrPath | None = None,
        label_names: Sequence[str] = (),
        multi_label: bool = False,
        options: Sequence[str] = (),
        seed: int | None = None,
        background: bool = True,
    ) -> None:
        corpus, start = as_corpus(data, labelled=False), load(model) if model else None
        if start:
            corpus, multi_label = corpus.matching(start.hints), multi_label or start.multi_label
        self._name = ", ".join(path.name for path in corpus.paths[:3])
        self._rows = Rows(corpus)
        self._file = AnswerFile(answers, corpus, self._rows, multi_label=multi_label)
        self._learner = Learner(self._rows, start, self._file.notes.multi_label)
        self._finisher = Finisher(corpus, self._file, self._rows.text_columns, Path(model) if model else None, options)
        self._labels = LabelList(self._file, start.labels.names if start else ())
        try:
            self._learner.check_start()
            self._labels.take_up(label_names)
        except BaseException:
            self._file.close()
            raise
        self._lock, self._learning = threading.RLock(), threading.Lock()
        chance, self._pool_chance = np.random.default_rng(seed).spawn(2)
        self._questions, self._words = Questions(self._rows, self._file, chance), Words(self._rows, self._file)
        self._history: dict[View, list[tuple[int, Answer | None]]] = {"label": [], "check": [], "mend": []}
        for row, answer in self._file.answers.items():
            if row >= 0:
                self._history["check" if answer.chosen == Chosen.CHECK else "label"].append((row, None))
        self._doubted: list[int] = []
        self._suggestions: dict[int, str] = {}
        self._audit_note = ""
        self.classifier: BaseClassifier | None = start
        self._learnt: tuple[list[Answer], Sequence[str]] = [], ()
        self._problem: str | None = None
        self._jobs: dict[str, Job] = {}
        self._changed, self._is_closed = threading.Event(), False
        self._changed.set()
        self._thread = threading.Thread(target=self._keep_learning, daemon=True) if background else None
        if self._thread:
            self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._changed.set()
        if self._thread:
            self._thread.join()
        with self._lock:
            self._file.close()

    @property
    def labels(self) -> tuple[str, ...]:
        return self._file.notes.labels

    def state(self) -> Json:
        answers = list(self._file.answers.values())
        of_rows = [answer for answer in answers if answer.chosen != Chosen.WORD]
        query, found = self._questions.query, self._questions.found
        sizes = Counter(label for answer in of_rows for label in answer.labels or ())
        return {
            "name": self._name,
            "file": str(self._file.path),
            "rows": len(self._rows),
            "labels": [{"name": name, "count": sizes[name]} for name in self.labels],
            "multi_label": self._learner.multi_label,
            "labelled": sum(answer.teaches for answer in of_rows),
            "checked": sum(answer.measures for answer in of_rows),
            "has_model": self.classifier is not None,
            "problem": self._problem,
            "search": {"query": query, "left": len(found)} if query else None,
            "audit": {"note": self._audit_note, "left": len(self._doubted)},
            "jobs": {name: job.to_json() for name, job in list(self._jobs.items())},
        }

    def current(self, view: View) -> int | None:
        """The row that is asked about. It stays until it is answered, so a reload or a second tab shows the same."""
        with self._lock:
            if view == "mend":
                return self._doubted[0] if self._doubted else None
            return self._questions.current(view, len(self._history["label"]))

    def card(self, view: View) -> Json | None:
        """The current row. One that is being checked comes without the model's guess."""
        with self._lock:
            if (row := self.current(view)) is None:
                return None
            answer = self._file.answers[row] if view == "mend" else None
            chosen = answer.chosen if answer else self._questions.asked[view][-1][1]
        cells = answer.cells if answer else self._rows.cells(row)
        shown = card(self._rows, cells, self.classifier if view == "label" else None)
        doubt = {"given": answer.labels, "suggestion": self._suggestions.get(row)} if answer else {}
        return {"row": row, "chosen": chosen, **shown, **doubt}

    def more_text(self, row: int, field: str, start: int) -> str:
        if field not in self._rows.text_columns or not (row in self._file.answers or 0 <= row < len(self._rows)):
            raise TextnbError("there is no such document; reload the page")
        cells = self._file.answers[row].cells if row < 0 else self._rows.cells(row)
        return cells[field][start : start + _CHARACTERS_AT_ONCE]

    def answer(self, view: View, row: int, labels: Sequence[str] | None) -> None:
        """Label the current row, or with None skip it."""
        with self._lock:
            if row != self.current(view):
                raise TextnbError("that document was answered in another tab, so nothing changed; here is the next")
            labels = None if labels is None else self._labels.known(labels)
            before = self._file.answers.get(row)
            if view == "mend":
                assert before
                if labels is not None:
                    self._file.put(row, before._replace(labels=labels))
                    self._confirm(before, True)
                self._doubted.pop(0)
            else:
                self._file.put(row, Answer(self._rows.cells(row), labels, self._questions.asked[view][-1][1]))
                self._questions.asked[view].pop()
                if before:  # it was skipped under Label, and then drawn for checking
                    self._drop_history("label", row)
            self._history[view].append((row, before))
            self._changed.set()

    def undo(self, view: View) -> None:
        """Take back the view's last answer, and ask again."""
        with self._lock:
            history = self._history[view]
            if not history:
                raise TextnbError("there is nothing to undo here")
            row, before = history[-1]
            undone = self._file.answers[row]
            self._file.put(row, before)
            history.pop()
            if view == "mend":
                self._confirm(undone, False)
                self._doubted = [row, *(other for other in self._doubted if other != row)]
            else:
                self._questions.asked[view].append((row, undone.chosen))
                self._doubted = [other for other in self._doubted if other != row]
                self._drop_history("mend", row)
            self._changed.set()

    def search(self, query: str) -> None:
        """Ask next about the rows that hold these words. No words end the search."""
        query = query.strip()
        with self._lock:
            free = self._questions.free(besides_asked=False)
        found = self._rows.search(query, free, _MOST_FOUND) if query else []
        if query and not found:
            raise TextnbError(f"no unlabelled document holds “{query}”; try fewer words, or a part of one")
        with self._lock:
            self._questions.line_up(query, found)

    def add_label(self, name: str) -> str:
        """Gives its name, which is that of an old label if they differ only in spelling."""
        with self._lock:
            return self._labels.add(name)

    def rename_label(self, old: str, new: str) -> None:
        """A label that has no answer may be removed, by giving it no name."""
        with self._lock:
            renamed = self._labels.rename(old, new)
            for history in self._history.values():
                history[:] = [(row, before and renamed(before)) for row, before in history]
            self._suggestions.clear()
        self._up_to_date()  # or the next guess would have the old name

    def words(self) -> Json:
        """For each label its telling words and those that it was given; and the words that are struck out."""
        return self._words.listed(self._up_to_date())

    def set_word(self, word: str, *, label: str | None = None, struck: bool = False) -> Json:
        """Give a word to a label, or strike it out, or with neither set it free. Gives the effect on the corpus."""
        word, before = checked_word(word, alone=struck), self._up_to_date()
        if struck and self._learner.start:
            raise TextnbError("the model that you started from has counted this word; train it with --stop-words")
        with self._lock:
            self._words.set(word, None if label is None else self._labels.known([label]), struck=struck)
            free = self._questions.free()
        after, holding = self._up_to_date(), self._rows.search(word, free, _MOST_FOUND)
        self._changed.set()
        return self._words.effect(holding, label, before, after)

    def audit(self) -> None:
        """Find the answers to mend: those that `audit` doubts, then the checked rows that were skipped.

        Checked rows are not audited, as moving them towards the model would flatter it.
        """
        answers = self._file.answers
        rows = [row for row, answer in answers.items() if answer.teaches and answer.chosen != Chosen.WORD]
        suggestions, note = self._learner.doubts([answers[row] for row in rows])
        identities = self._rows.identities_of([answers[row].cells for row in rows]) if rows else []
        with self._lock:
            confirmed = set(self._file.notes.confirmed)
            self._suggestions = {rows[at]: name for at, name in suggestions.items() if identities[at] not in confirmed}
            skipped = [row for row, each in answers.items() if each.chosen == Chosen.CHECK and each.labels is None]
            self._doubted = [row for row in [*self._suggestions, *skipped] if row in self._file.answers]
            self._audit_note = note

    def measure(self) -> Job:
        """Start to work out the figures of the checked rows, and the curve."""
        answers, struck = list(self._file.answers.values()), self._file.notes.struck
        if not self.state()["checked"]:
            raise TextnbError("answer some random rows first; 100 give a rough figure, and 300 a good one")

        def work(job: Job) -> Json:
            job.stage = "Drawing the curve"
            classifier, curve = self._required_model(), measuring.curve(self._learner, answers, struck)
            if self._learner.multi_label:
                return {"curve": curve, "summary": measuring.figures_of_several(self._learner, classifier, answers)}
            return {"curve": curve, "summary": self._finisher.figures(classifier, answers, job)}

        return self._started("measure", work)

    def finish(self, model: StrPath, labelled: StrPath, *, precision: float | None = None, force: bool = False) -> Job:
        """Start to save the model and to write every row with its label."""
        outputs = Outputs(Path(model), Path(labelled), precision, force)
        self._finisher.check(outputs)
        self._required_model()
        answers, struck = list(self._file.answers.values()), self._file.notes.struck
        return self._started("finish", lambda job: self._finisher.finish(outputs, answers, struck, job))

    def catch_up(self) -> None:
        """Learn every answer, and pick the rows to ask about next."""
        classifier = self._up_to_date()
        with self._lock:
            free, answered = self._questions.free(), [row for row, _ in self._history["label"]]
        picks = self._learner.picks(classifier, free, answered, self._pool_chance)
        with self._lock:
            self._questions.picks = picks

    def _keep_learning(self) -> None:
        while self._changed.wait() and not self._is_closed:
            self._changed.clear()
            try:
                self.catch_up()
                self._problem = None
            except Exception as error:  # answers are still saved, and the page says why the model is behind
                self._problem = problem_of(error)
            if self._is_closed:
                return

    def _up_to_date(self) -> BaseClassifier | None:
        with self._learning:
            wanted = [answer for answer in self._file.answers.values() if answer.teaches], self._file.notes.struck
            if wanted != self._learnt:
                self.classifier, self._learnt = self._learner.trained(*wanted), wanted
            return self.classifier

    def _required_model(self) -> BaseClassifier:
        if (classifier := self._up_to_date()) is None:
            raise TextnbError("there is no model yet; under Label, give documents to at least two labels")
        return classifier

    def _started(self, name: str, work: Callable[[Job], Json]) -> Job:
        with self._lock:
            if any(job.is_running for job in self._jobs.values()):
                raise TextnbError("the corpus is being read for other work; try again when that is done")
            self._jobs[name] = Job(work)
            return self._jobs[name]

    def _drop_history(self, view: View, row: int) -> None:
        self._history[view] = [change for change in self._history[view] if change[0] != row]

    def _confirm(self, answer: Answer, is_confirmed: bool) -> None:
        (identity,) = self._rows.identities_of([answer.cells])
        others = tuple(other for other in self._file.notes.confirmed if other != identity)
        self._file.note(self._file.notes._replace(confirmed=(*others, identity) if is_confirmed else others))
