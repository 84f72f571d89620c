"""All that a user can do with a classifier, whether of texts or of a table."""

import json
import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import vstack
from xxhash import xxh3_128

from textnb.classifier import explanation
from textnb.classifier.predictions import Predictions
from textnb.classifier.trained import Trained
from textnb.encoded import Encoded, Encoder
from textnb.errors import TextnbError
from textnb.examples import Examples, Provenance, as_examples
from textnb.files.atomic import StrPath, locked, mode_allowed_by
from textnb.files.hints import Hints
from textnb.files.model_file import check_replaceable, write_model
from textnb.label_sets import Indicator, as_lists
from textnb.labels import Labels
from textnb.models.memory import Memory
from textnb.models.outcomes import Outcomes
from textnb.models.predictor import Predictor
from textnb.models.protocol import Model
from textnb.support.arrays import Array, Floats
from textnb.support.frames import Column, Documents
from textnb.text.tokenizer import Cut, Tokenizer
from textnb.text.user_words import UserWord

if TYPE_CHECKING:
    from textnb.files.corpus import Corpus
    from textnb.models.blend.fit import Calibration
    from textnb.models.derivation import Derivation

Batches: TypeAlias = "Corpus | Iterable[Examples | Sequence[Any]]"
Labelled: TypeAlias = "Documents | Examples | Corpus"

# Updates take turns, or one would be lost. A forked child has no other threads, so it starts afresh.
_turns: "weakref.WeakKeyDictionary[BaseClassifier, threading.Lock]" = weakref.WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_turns.clear)


class BaseClassifier(Predictor):
    """What `Classifier` and `TableClassifier` share, and what `load` gives. Any number of threads may use one."""

    kind: ClassVar[str]  # "text" or "table", as the model file has it
    units: ClassVar[tuple[str, str]]  # what it calls a document and a feature
    model: str
    trained_: Trained

    def fit(self, X: Labelled, y: Column | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from these documents, in place of anything learnt before, and return the classifier.

        Parameters
        ----------
        X : documents, or a `Corpus` or `Examples`, which bring their own labels
        y : a label for each document. For several labels a document, give a list for each or an indicator matrix;
            `predict` then returns the same form.
        sample_weight : a weight of 0 or more for each document; by default each counts once
        """
        return self.fit_batches(_as_batches(X, y, sample_weight))

    def fit_batches(self, batches: Batches) -> Self:
        """Train as `fit` does, from more documents than fit in memory.

        Parameters
        ----------
        batches : a `Corpus`, or any iterable of `Examples`, of (documents, labels) or of (documents, labels, weights)
        """
        self.trained_ = self._train(self._examples(batches, Hints(table=self.kind == "table")))
        return self

    def partial_fit(
        self, X: Labelled, y: Column | None = None, classes: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn more documents, which may bring new words and new labels.

        Parameters
        ----------
        X, y, sample_weight : as for `fit`
        classes : accepted for scikit-learn's sake, and never needed
        """
        return self.learn_batches(_as_batches(X, y, sample_weight))

    def learn_batches(self, batches: Batches) -> Self:
        """Learn more documents, from `batches` such as `fit_batches` takes."""
        with _turns.setdefault(self, threading.Lock()):
            if not self.__sklearn_is_fitted__():
                return self.fit_batches(batches)
            self.trained_ = self.trained_.learnt(self._examples(batches, self.hints))
        return self

    def forget(self, X: Labelled, y: Column | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take documents back out. If any was not learnt with that label and weight, it raises and nothing changes.

        Parameters
        ----------
        X, y, sample_weight : as for `fit`
        """
        return self.forget_batches(_as_batches(X, y, sample_weight))

    def forget_batches(self, batches: Batches) -> Self:
        """Take documents back out as `forget` does, from `batches` such as `fit_batches` takes."""
        return self._update(lambda trained: trained.forgotten(self._examples(batches, self.hints)))

    def calibrate(self, X: Labelled, y: Column | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the blend of `auto` or `hybrid` to labelled documents, without learning them.

        Give any that it has learnt already the labels and weights that they were learnt with. The documents must be
        new for `hybrid`, and for a model that has learnt a machine's labels.

        Parameters
        ----------
        X, y, sample_weight : as for `fit`
        """
        return self.calibrate_batches(_as_batches(X, y, sample_weight))

    def calibrate_batches(self, batches: Batches) -> Self:
        """Fit the blend as `calibrate` does, from `batches` such as `fit_batches` takes."""
        return self._update(lambda trained: trained.calibrated(self._examples(batches, self.hints)))

    def merge(self, other: "BaseClassifier") -> Self:
        """Add what `other`, a classifier with the same settings, has learnt."""
        if not isinstance(other, BaseClassifier) or other.kind != self.kind:
            raise TextnbError(f"a {type(other).__name__} cannot be merged into a {self.kind} model")
        return self._update(lambda trained: trained.merged(other._trained()))

    def predict(self, X: Documents) -> Any:
        """The likeliest label of each document in `X`. A tie goes to the first in `classes_`.

        With several labels a document, each gets a list of the labels that pass their cut-off, the likeliest first.
        A classifier that was trained on an indicator matrix returns such a matrix instead.
        """
        model = (trained := self._trained()).model
        if model.multi_label:
            parts = trained.each(X, lambda part: model.chosen(model.scores(part)))
            if trained.indicator:
                return trained.indicator.flags(model.labels, vstack(list(parts), "csr"))
            return [labels for chosen in parts for labels in as_lists(model.labels.values, chosen)]
        best = trained.each(X, lambda part: model.decisive(model.scores(part)).argmax(axis=1))
        predicted: Array = model.labels.array.take(np.concatenate(list(best)))
        return predicted

    def predict_log_proba(self, X: Documents) -> Floats:
        """The natural logarithm of `predict_proba(X)`."""
        return self._by_class(self._trained().log_probabilities(X), -np.inf)

    def classify(self, X: Documents, *, probabilities: bool = False, words: int = 0) -> Predictions:
        """Each document's best label, with its confidence and whether it is unsure, as `Predictions`.

        Parameters
        ----------
        X : documents
        probabilities : whether to give the probability of every label too
        words : how many of each document's deciding words, or a row's cells, to list
        """
        model = (trained := self._trained()).model

        def decide(part: Encoded) -> Predictions:
            scores = model.scores(part)
            logs = model.posterior(scores)
            found = Predictions.of(model.labels, logs, model.unsure(part, scores), probabilities=probabilities)
            if words:
                deciding = explanation.deciding_words(model, part, found.best, model.rivals(logs, found.best), words)
                found = replace(found, words=deciding)
            return found.with_chosen(model.chosen(scores)) if model.multi_label else found

        return Predictions.joined(list(trained.each(X, decide, worded=words > 0)))

    def explain(self, document: object, *, label: object = None, against: object = None) -> explanation.Explanation:
        """Why one document gets its label, as an `Explanation` whose terms add up to the log odds.

        Parameters
        ----------
        document : a text, a dict of fields, or a table's row
        label : the label to explain; by default the best
        against : the label to weigh it against; by default the next best. With several labels a document, a label is
            always weighed against the documents that lack it.
        """
        trained = self._trained()
        return explanation.explain(trained.model, self._encoded(trained, document), label, against)

    def steps(self, document: object, *, most: int = 20) -> "Derivation":
        """Work through Bayes' rule for one document. `auto` and `hybrid` have no single rule, so they refuse.

        Parameters
        ----------
        document : a text, a dict of fields, or a table's row
        most : how many of the most telling words get a step each; the others share one

        Returns
        -------
        The steps, whose `posteriors` give each label's probability, in the order of its `labels`.
        """
        encoded = self._encoded(trained := self._trained(), document)
        assert encoded.wording
        return trained.model.derivation(encoded, encoded.wording, most)

    def outcomes(self, examples: Examples) -> Outcomes:
        model, targets = (trained := self._trained()).model, examples.targets()
        parts, count = [], 0
        for scores in trained.each(examples.documents, model.scores):
            start, count = count, count + len(scores)
            if count <= len(targets):
                parts.append(model.outcomes(scores, targets[start:count]))
        targets.check_count(count)
        return Outcomes.joined(parts)

    def telling_words(self, most: int = 10) -> dict[str, list[str]]:
        """For each label's name, the `most` words, or a table's values, that most set it apart."""
        return self._trained().model.telling_features(most)

    @property
    def labels(self) -> Labels:
        return self._trained().model.labels

    @property
    def multi_label(self) -> bool:
        """Whether it gives a document any number of labels."""
        return self._trained().model.multi_label

    @property
    def cut_offs_(self) -> Floats | None:
        """With several labels a document, the probability above which each of `classes_` is given."""
        cut_offs = self._trained().model.cut_offs
        return None if cut_offs is None else self._by_class(cut_offs, 0.5)

    @property
    def classes_(self) -> Array:
        """The labels. After training on an indicator matrix, they are those of its columns, in order."""
        return self.labels.array if (indicator := self._trained().indicator) is None else np.array(indicator.columns)

    @property
    def class_count_(self) -> Floats:
        """The weight of each label's documents, in the order of `classes_`."""
        return self._by_class(self._trained().memory.counts.sizes, 0.0)

    @property
    def class_log_prior_(self) -> Floats:
        """The natural logarithm of each label's prior, in the order of `classes_`."""
        return self._by_class(self._trained().model.log_priors.copy(), -np.inf)

    @property
    def calibration(self) -> "Calibration | None":
        """How it did on held-out documents. Only `auto` and `hybrid` keep that."""
        return self._trained().model.calibration

    @property
    def hints(self) -> Hints:
        """The columns that it was trained on and the spellings of its labels, for reading other files alike."""
        trained = self._trained()
        if self.kind == "table":
            return Hints((), trained.provenance.label, self.labels.names, table=True)
        text = trained.provenance.text or tuple(name or "text" for name in sorted(trained.memory.known.fields))
        return Hints(text, trained.provenance.label, self.labels.names, multi_label=self.multi_label)

    def summary(self) -> dict[str, Any]:
        """A dict of the labels' sizes, the settings and how it was fitted, as `textnb info --json` prints it."""
        memory = (trained := self._trained()).memory
        sizes = [int(size) if size % 1 == 0 else round(size, 2) for size in memory.counts.sizes.tolist()]
        return {
            "labels": dict(zip(self.labels.names, sizes, strict=True)),
            "documents": len(memory.fingerprints),
            "features": len(memory.vocabulary),
            **trained.settings(),
            "fields": sorted(memory.known.fields - {""}),
            "updated": trained.updated,
            "machine_taught": memory.machine_taught,
            **trained.model.facts(),
        }

    def describe(self) -> str:
        """One line about the model, such as `auto, 200 documents, 2 labels, 7,311 features`."""
        facts, (document, feature) = self.summary(), self.units
        amounts = (facts["documents"], document), (len(facts["labels"]), "label"), (facts["features"], feature)
        return ", ".join([facts["model"], *(f"{count:,} {noun}{'' if count == 1 else 's'}" for count, noun in amounts)])

    def digest(self) -> str:
        """Equal for classifiers that would be saved as the same file."""
        header, arrays = self._trained().to_saved()
        digest = xxh3_128(json.dumps(header).encode())
        for array in arrays.values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def save(self, path: StrPath, *, force: bool = True) -> None:
        """Save the model as one file, whole or not at all. A new file is no more readable than those it learnt.

        Parameters
        ----------
        path : the file, which `textnb.load` opens
        force : if false, refuse to replace anything but a model that training again would restore
        """
        header, arrays = (trained := self._trained()).to_saved()
        defaults = [name for name, usual in self._defaults().items() if repr(getattr(self, name)) == repr(usual)]
        own = {"kind": self.kind, "class": type(self).__name__, "defaults": defaults}
        with locked(path):  # another process may be learning into it
            check_replaceable(path, force=force)
            write_model(path, own | header, arrays, mode=mode_allowed_by(trained.provenance.paths, path))

    @classmethod
    def from_saved(
        cls, header: Mapping[str, Any], arrays: Mapping[str, Array], path: Path, tokenizer: Cut | None
    ) -> Self:
        """Raises ValueError unless these describe a classifier of this class."""
        encoder, model, options = cls._restored(header, tokenizer)
        model = model.for_several_labels() if header["settings"].get("multi_label") else model
        if model.multi_label != ("overall" in header["counts"]):
            raise ValueError("its counts do not suit its kind of labels")
        model = model.from_saved(Memory.from_saved(header, arrays, encoder.declared), header, arrays)
        options = {**header["settings"], **options, "tokenizer": tokenizer}
        options["user_words"] = [UserWord(*entry).line() for entry in options["user_words"]] or None
        options["stop_words"] = list(options["stop_words"]) or None
        classifier = cls().set_params(**{name: options[name] for name in cls._defaults().keys() - header["defaults"]})
        provenance = Provenance(tuple(header["columns"].get("text", ())), header["columns"].get("label"), (path,))
        trained = Trained(encoder, model, provenance, bool(header["updated"]))
        if "indicator" in header:
            trained = replace(trained, indicator=Indicator.from_json(header["indicator"]).including(model.labels))
        return classifier.adopt(trained.checked_against(dict(header["versions"])))

    def reading(self, document: object) -> tuple[Tokenizer, dict[str, str]]:
        """Its tokenizer, and the text of each of a document's fields under the name that it knows the field by."""
        raise TextnbError("only models of text can be shown word by word; for a row, use `textnb explain`")

    def adopt(self, trained: Trained) -> Self:
        """Take on the result of training that was done elsewhere, from `blank`."""
        self.trained_ = trained
        return self

    @abstractmethod
    def blank(self) -> Trained:
        """The settings, checked, with nothing learnt."""

    @abstractmethod
    def parse(self, arguments: Sequence[str]) -> list[object]:
        """The documents that a command's arguments stand for."""

    @abstractmethod
    def parse_lines(self, lines: Sequence[str]) -> list[object]:
        """A document for each line of a command's input."""

    @classmethod
    @abstractmethod
    def _restored(cls, header: Mapping[str, Any], tokenizer: Cut | None) -> tuple[Encoder, Model, dict[str, Any]]:
        """A saved encoder and blank model, and any options that are not among the saved settings."""

    def _train(self, examples: Iterable[Examples]) -> Trained:
        return self.blank().trained(examples)

    def _by_class(self, by_label: Floats, absent: float) -> Floats:
        indicator = self._trained().indicator
        return indicator.laid_out(self.labels, by_label, absent) if indicator else by_label

    def _alone(self, document: object) -> Documents:
        return [document]

    def _encoded(self, trained: Trained, document: object) -> Encoded:
        return next(trained.each(self._alone(document), lambda encoded: encoded, worded=True))

    def _trained(self) -> Trained:
        if "trained_" not in vars(self):
            self._require_fitted()
        return self.trained_

    def _update(self, change: Callable[[Trained], Trained]) -> Self:
        with _turns.setdefault(self, threading.Lock()):
            self.trained_ = change(self._trained())
        return self

    @staticmethod
    def _examples(batches: Batches, hints: Hints) -> Iterable[Examples]:
        if _is_corpus(batches):
            return cast("Corpus", batches).matching(hints).learning_batches()
        return as_examples(cast("Iterable[Examples | Sequence[Any]]", batches))


def _as_batches(X: Labelled, y: Column | None, weights: ArrayLike | None) -> Batches:
    if not (isinstance(X, Examples) or _is_corpus(X)):
        return [Examples(X, y, weights)]
    if y is not None or weights is not None:
        raise TextnbError(f"a {type(X).__name__} has its own labels and weights; give it alone")
    return [X] if isinstance(X, Examples) else X


def _is_corpus(data: object) -> bool:
    """Without importing `Corpus`, which would load Arrow."""
    return hasattr(type(data), "learning_batches")
