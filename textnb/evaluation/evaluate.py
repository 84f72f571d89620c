"""How does a trained classifier do on labelled documents?"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.errors import TextnbError
from textnb.evaluation.metrics import Measures
from textnb.evaluation.tables import listed
from textnb.examples import Examples, Origin
from textnb.files.atomic import StrPath
from textnb.files.corpus import Corpus, as_corpus, names_files
from textnb.models.outcomes import Outcomes
from textnb.models.predictor import Predictor
from textnb.support.frames import Column, Documents

_LEARNT = max(Origin) + 1
_SAMPLES = {Origin.GIVEN: "new", Origin.PICKED: "picked", Origin.MACHINE: "machine", _LEARNT: "learnt"}
_CAVEATS = {
    "picked": "were picked for review because they are hard, so the model does worse on them than on others",
    "machine": "were labelled by a model, so they show agreement with it and not accuracy",
    "learnt": "were learnt by the model, so it does better on them than it will on new ones",
}


@dataclass(frozen=True, eq=False)
class Evaluation(Measures):
    """What `evaluate` found: the attributes of `Measures`, such as `accuracy`, `macro_f1` and `labels`, and two more.

    Attributes
    ----------
    sample : the documents that these measures are of: "new" ones if there are any, or else those "picked" for
        review, labelled by a "machine", or "learnt" already
    apart : the measures of each other kind of document, under those names
    """

    sample: str
    apart: dict[str, Measures] = field(repr=False)
    _classifier: Predictor = field(repr=False)
    _first: Examples = field(repr=False)  # for the report to quote
    _has_mail: bool = field(repr=False)

    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        notes = [] if self.sample == "new" else [f"These documents {_CAVEATS[self.sample]}."]
        for sample, found in self.apart.items():
            notes.append(
                f"Left out: {found.documents:,} documents, {found.accuracy:.1%} right. They {_CAVEATS[sample]}."
            )
        known = self._classifier.labels
        if unknown := [name for name in self.outcomes.labels.names if name not in known]:
            notes.append(f"The model never learnt these labels, so they count as mistakes: {listed(unknown)}.")
        return notes

    def to_json(self) -> dict[str, Any]:
        """The same facts in plain dicts and lists, as in the output of `--json`."""
        apart = {sample: measures.figures() for sample, measures in self.apart.items()}
        return super().to_json() | {"sample": self.sample, "apart": apart}

    def report(self, path: StrPath, *, samples: bool | None = None) -> None:
        """Write the result as one self-contained HTML page. This needs the `report` extra.

        Parameters
        ----------
        path : the file to write
        samples : whether to quote documents; by default they are quoted unless they are mail
        """
        from textnb.report import markup, pages

        if not isinstance(self._classifier, BaseClassifier):
            raise TextnbError("a model of a matrix has no report; use a Classifier or a TableClassifier")
        quoted = self._first if (not self._has_mail if samples is None else samples) else None
        markup.write_page(path, pages.evaluation_page(self._classifier, self, quoted))


def evaluate(
    classifier: Predictor, documents: Documents | Examples | Corpus | StrPath, labels: Column | None = None
) -> Evaluation:
    """Measure a trained classifier. Documents that it has learnt, or that were picked for review, are set apart.

    Parameters
    ----------
    classifier : any of textnb's
    documents : texts or rows; or `Examples`, a `Corpus` or a path, which bring their labels and where those came from
    labels : one for each text or row. One that the classifier never learnt counts as a mistake.
    """
    corpus = None
    if isinstance(documents, Examples):
        batches: Iterable[Examples] = [documents]
    elif labels is None and names_files(documents):
        corpus = as_corpus(documents).matching(cast(BaseClassifier, classifier).hints)
        batches = corpus.learning_batches()
    else:
        batches = [Examples.held(documents, labels)]
    parts, kinds, first = [], [], None
    for examples in batches:
        first = first or examples
        parts.append(classifier.outcomes(examples))
        kinds.append(np.where(classifier.has_learnt(examples), _LEARNT, examples.origin))
    if not sum(map(len, kinds)):
        raise TextnbError("there are no labelled documents to measure on")
    outcomes, kind = Outcomes.joined(parts), np.concatenate(kinds)
    (sample, own), *others = [(_SAMPLES[each], outcomes.take(np.flatnonzero(kind == each))) for each in np.unique(kind)]
    return Evaluation.of(
        own,
        len(own.truth) if sample == "new" else None,
        sample=sample,
        apart={name: Measures.of(found, None) for name, found in others},
        _classifier=classifier,
        _first=first,
        _has_mail=bool(corpus and corpus.has_mail),
    )
