"""Saving the model and labelling the corpus, by the same calls as the commands that are shown."""

import contextlib
import io
import os
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from textnb.classifier.base import BaseClassifier
from textnb.classifier.loading import load
from textnb.errors import TextnbError
from textnb.files.atomic import require_folder_of
from textnb.files.column_names import added_by_labelling
from textnb.files.corpus import Corpus
from textnb.files.model_file import check_replaceable
from textnb.files.writers.output import check_output, is_stream, writer_for
from textnb.labelling.batch import label
from textnb.labelling.precision import checked_share
from textnb.labelling.statistics import rows_needed
from textnb.review.answers import Answer, AnswerFile, drawn_so_far
from textnb.review.cards import Json
from textnb.review.jobs import Job
from textnb.training.train import train

_LEAST_TO_CALIBRATE = 100


class Outputs(NamedTuple):
    model: Path
    labelled: Path
    precision: float | None = None
    force: bool = False

    @property
    def training(self) -> Path:
        """The answers without the checked rows."""
        return self.model.with_name(f"{self.model.stem}.training.jsonl")

    @property
    def struck(self) -> Path:
        return self.model.with_name(f"{self.model.stem}.struck.txt")

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.model, self.labelled, self.training, self.struck


class Finisher:
    """`start` is the model that the review began with, and `options` are the command's for reading the corpus."""

    def __init__(
        self, corpus: Corpus, file: AnswerFile, text: Sequence[str], start: Path | None, options: Sequence[str]
    ) -> None:
        self._corpus, self._file, self._text, self._start, self._options = corpus, file, text, start, options
        self._own: set[Path] = set()  # what it wrote itself, and so may replace
        self._prefix = "new_" if added_by_labelling(corpus.columns.names) else ""  # the corpus was labelled before

    def check(self, outputs: Outputs) -> None:
        """Refuse all that can be refused before the work."""
        if not (outputs.model.name and outputs.labelled.name):
            raise TextnbError("give a name for the model and one for the labelled corpus")
        if len({path.resolve() for path in outputs.paths}) < len(outputs.paths):
            raise TextnbError("give the model and the labelled corpus different names")
        inputs = [self._file.path, *filter(None, [self._start]), *self._corpus.paths]
        for path in outputs.paths:
            require_folder_of(path)
            if is_stream(path) or any(path.resolve().is_relative_to(each.resolve()) for each in inputs):
                raise TextnbError(f"{path} is an input or a folder, and is never replaced; give another name")
            if path.exists() and not outputs.force and path.resolve() not in self._own:
                raise TextnbError(f"{path} exists; give another name, or choose to replace files")
        check_replaceable(outputs.model, force=True)
        check_output(outputs.labelled, self._corpus, force=True)
        writer_for(outputs.labelled, None)
        if outputs.precision is not None:
            checked_share("precision", outputs.precision)
            needed = max(rows_needed(outputs.precision), _LEAST_TO_CALIBRATE if self._file.notes.multi_label else 0)
            if sum(answer.measures for answer in self._file.answers.values()) < needed:
                raise TextnbError(f"that precision takes {needed:,} rows or more under Check; ask for less, or none")
            drawn = drawn_so_far(self._file.answers.values())
            if self._file.notes.multi_label and any(answer.labels is None for answer in drawn):
                raise TextnbError("leaving out the skipped checks would flatter the model; answer them under Mend")

    def finish(self, outputs: Outputs, answers: Sequence[Answer], struck: Sequence[str], job: Job) -> Json:
        job.stage = "Training the model"
        self._own |= {path.resolve() for path in outputs.paths if not path.exists()}
        classifier, commands = self._trained(outputs, [answer for answer in answers if answer.teaches], struck)
        if outputs.precision and classifier.multi_label:  # `label` takes no checked rows for such a model
            with self._sheet(answers) as sheet:
                classifier.calibrate(Corpus(sheet["known"], text=self._text, multi_label=True))
            commands.append(["textnb", "calibrate", outputs.model, self._file.path, *self._reading])
        classifier.save(outputs.model)
        job.stage, job.share_done = "Labelling the corpus", lambda: self._corpus.share_read
        try:
            with self._sheet(answers) as sheet:
                options = {"precision": outputs.precision, "prefix": self._prefix, "force": True, **sheet}
                summary = label(classifier, self._corpus, outputs.labelled, **options)
        except TextnbError as error:
            raise TextnbError(f"the model is saved, but the corpus is not labelled: {error.for_command}") from None
        command = ["textnb", "label", outputs.model, *self._corpus.paths, *self._options, "-o", outputs.labelled]
        command += [word for option in sheet for word in (f"--{option}", self._file.path)]
        command += ["--precision", outputs.precision] if outputs.precision else []
        command += ["--prefix", self._prefix] if self._prefix else []
        return {
            "model": str(outputs.model),
            "labelled": str(outputs.labelled),
            "summary": summary.to_json(),
            "commands": [shlex.join(map(_typed, each)) for each in [*commands, [*command, "--force"]]],
        }

    def figures(self, classifier: BaseClassifier, answers: Sequence[Answer], job: Job) -> Json:
        """Those of `label --checked`, which is run with its output thrown away."""
        job.stage, job.share_done = "Reading the corpus", lambda: self._corpus.share_read
        with self._sheet(answers) as sheet:
            nowhere = cast(BinaryIO, _Nowhere())
            return label(classifier, self._corpus, nowhere, to="jsonl", prefix=self._prefix, **sheet).to_json()

    @property
    def _reading(self) -> list[str]:
        """The options for reading answers."""
        kind = "--multi-label" if self._file.notes.multi_label else "--no-multi-label"
        return [*(f"--text={name}" for name in self._text), kind]

    def _trained(
        self, outputs: Outputs, taught: Sequence[Answer], struck: Sequence[str]
    ) -> tuple[BaseClassifier, list[list[object]]]:
        multi_label = self._file.notes.multi_label
        reading: list[object] = [outputs.training, *self._reading]
        if taught:
            self._file.write(outputs.training, self._file.encoded(taught, "jsonl"))
        if self._start:
            classifier, copying = load(self._start), ["cp", self._start, outputs.model]
            if not taught:
                return classifier, [copying]
            classifier.partial_fit(Corpus(outputs.training, text=self._text, multi_label=multi_label))
            return classifier, [copying, ["textnb", "learn", outputs.model, *reading]]
        corpus = Corpus(outputs.training, text=self._text, multi_label=multi_label)
        command = ["textnb", "train", *reading, "-o", outputs.model, "--force"]
        if not struck:
            return train(corpus), [command]
        self._file.write(outputs.struck, "".join(f"{word}\n" for word in struck).encode())
        return train(corpus, stop_words=outputs.struck), [[*command, "--stop-words", outputs.struck]]

    @contextlib.contextmanager
    def _sheet(self, answers: Sequence[Answer]) -> Iterator[dict[str, Any]]:
        """The option that gives `label` the answers. It reads a copy, as the person may go on answering."""
        with tempfile.TemporaryDirectory(prefix="textnb-") as folder:
            copy = Path(folder, self._file.path.name)
            copy.write_bytes(self._file.encoded(answers))
            if any(answer.measures for answer in answers) and not self._file.notes.multi_label:
                yield {"checked": copy}
            else:
                yield {"known": copy} if any(answer.labels is not None for answer in answers) else {}


def _typed(word: object) -> str:
    """A path must not be taken for an option."""
    return f".{os.sep}{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word)


class _Nowhere(io.RawIOBase):
    def write(self, data: Any) -> int:
        return len(data)
