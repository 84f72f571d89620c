"""Learning from unlabelled documents too, in the way that cross-validation favours."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.trained import Trained
from textnb.errors import TextnbError
from textnb.examples import Examples, Origin, Provenance
from textnb.files.atomic import StrPath
from textnb.support.arrays import Flags, Floats
from textnb.support.frames import Column, Documents
from textnb.training.names import taught_from_names
from textnb.training.pool import Progress
from textnb.training.pretrained import Embedder
from textnb.training.study import Method, Study
from textnb.training.teacher import chosen_encoder

# In standard errors. Words alone often mislead, so they must prove their worth. A teacher seldom does, and a few
# labelled rows could not prove that, so it stays unless they speak against it.
_GAIN_TO_KEEP_WORDS, _LOSS_TO_DROP_TEACHER = 2.0, 1.5


class UnlabelledResult(NamedTuple):
    """The accuracies are cross-validated on the labelled documents, but not on any that were picked for review.

    From label names alone they are NaN.
    """

    used: bool
    unlabelled: int  # different documents that were tried
    accuracy_without: float
    accuracy_with: float
    teacher_used: bool | None = None  # None if no teacher was asked for

    def __str__(self) -> str:
        documents = f"{self.unlabelled:,} unlabelled documents"
        if np.isnan(self.accuracy_with):
            return (
                f"learnt from {documents} and the labels' names alone, so its accuracy is unknown; "
                "to measure it, label a sheet from `textnb sample`, and give that to `textnb label --checked`"
            )
        gain = f"{100 * (self.accuracy_with - self.accuracy_without):+.1f} points in cross-validation"
        outcome = f"turned down {documents}, as no gain is clear: {gain}"
        if self.used:
            helper = " with the teacher" if self.teacher_used else ""
            outcome = f"learnt from {documents}{helper}: {gain}, to {self.accuracy_with:.1%} right"
        return f"turned down the teacher, which did worse; {outcome}" if self.teacher_used is False else outcome


def fit_with_unlabelled(
    classifier: BaseClassifier,
    documents: Documents | None,
    labels: Column | None,
    unlabelled: Documents,
    *,
    teacher: bool = False,
    encoder: StrPath | Embedder | None = None,
    label_names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> UnlabelledResult:
    """Fit the classifier, on the unlabelled documents too if that helps, and say whether it did.

    Parameters
    ----------
    classifier : a `Classifier` of any model but `hybrid`
    documents, labels : at least ten labelled documents, as for `fit`; with `label_names`, None
    unlabelled : more documents, of which up to 50,000 or 50 MB are used
    teacher : whether a pretrained sentence encoder helps to label them
    encoder : the teacher: a name on huggingface.co, a folder, or a function from a list of texts to their vectors
    label_names : the labels, named by their meaning, for a teacher to start from when no document is labelled
    progress : a function that is told what is being done, and the share of that which is done

    Returns
    -------
    A result that says whether the unlabelled documents were `used`, whether the teacher was (`teacher_used`), how many
    were tried (`unlabelled`), and the cross-validated `accuracy_without` and `accuracy_with` them.
    """
    is_empty = isinstance(documents, Sized) and len(documents) == 0
    labelled = [] if documents is None or is_empty else [Examples(documents, labels)]
    plan = Plan.checked(bool(labelled), teacher, encoder, label_names)
    return plan.fit(classifier, labelled, [Examples(unlabelled, None)], progress)


class Plan(NamedTuple):
    """How to learn from unlabelled documents."""

    encoder: StrPath | Embedder | None  # None for no teacher
    label_names: Sequence[str] | None

    @classmethod
    def checked(
        cls, has_labelled: bool, teacher: bool, encoder: StrPath | Embedder | None, label_names: Sequence[str] | None
    ) -> "Plan":
        plan = cls(chosen_encoder(teacher, encoder), label_names)
        if label_names is None and not has_labelled:
            raise TextnbError("give labelled documents or, if there are none, --label-names and --teacher")
        if label_names is not None and has_labelled:
            raise TextnbError("labelled documents name their own labels; leave out either them or --label-names")
        if label_names is not None and not teacher:
            raise TextnbError("only a teacher knows what names mean, so --label-names takes --teacher too")
        return plan

    def fit(
        self,
        classifier: BaseClassifier,
        labelled: Iterable[Examples],
        others: Iterable[Examples],
        progress: Progress | None,
    ) -> UnlabelledResult:
        """`others` gives batches with no labels, of which only a sample is held."""
        source, progress = Provenance(), progress or (lambda doing, share: None)

        def documents_of(batch: Examples) -> Documents:
            nonlocal source
            source = source.joined(batch.provenance)
            return batch.documents

        unlabelled = map(documents_of, others)
        if self.label_names is not None and self.encoder is not None:
            trained, count = taught_from_names(classifier, self.label_names, unlabelled, self.encoder, progress)
            classifier.adopt(replace(trained, provenance=source._replace(label=None)))
            return UnlabelledResult(True, count, np.nan, np.nan, teacher_used=True)
        study = Study.of(classifier, labelled, unlabelled)
        if self.encoder is not None:
            study = study.with_teacher(self.encoder, progress)
        trained, result = _best(study, progress)
        # A model that has the words of the unlabelled files must be as private as they are.
        paths = study.provenance.paths + (source.paths if result.used else ())
        classifier.adopt(replace(trained, provenance=study.provenance._replace(paths=paths)))
        return result


def _best(study: Study, progress: Progress) -> tuple[Trained, UnlabelledResult]:
    targets, everyone = study.targets, np.ones(len(study.targets), np.bool_)
    logs = study.cross_validated(progress)
    right = {method: found.argmax(axis=1) == targets.codes for method, found in logs.items()}

    progress("training", 0)
    trained = study.blank.trained(study.examples(everyone, judging=True))
    first_guess = study.first_guess(trained, everyone)
    guesses = np.bincount(first_guess.argmax(axis=1), minlength=len(targets.labels))
    chosen = _chosen(right, (guesses / np.bincount(targets.codes))[targets.codes])

    one_each = np.unique(study.families, return_index=True)[1]
    is_fair = targets.origins[one_each] == Origin.GIVEN
    if chosen != "plain":  # the guesses echo the labelled rows, so only the folds can say how sure the model should be
        trained = study.taught(chosen, first_guess, everyone)
        model = trained.model.tempered(logs[chosen][one_each], targets[one_each], np.flatnonzero(is_fair))
        trained = replace(trained, model=model)
    judged = one_each[is_fair] if is_fair.any() else one_each
    return trained, UnlabelledResult(
        used=chosen != "plain",
        unlabelled=len(study.unlabelled),
        accuracy_without=float(right["plain"][judged].mean()),
        accuracy_with=float(right["words" if chosen == "plain" else chosen][judged].mean()),
        teacher_used=chosen == "teacher" if "teacher" in right else None,
    )


def _chosen(right: Mapping[Method, Flags], to_corpus: Floats) -> Method:
    """`to_corpus` weighs the labelled rows to the label shares of the unlabelled ones."""

    def is_ahead(method: Method, other: Method, standard_errors: float) -> bool:
        # A gain on evenly labelled rows can be a loss on a lopsided corpus, so it must show at the corpus's shares too.
        gains = right[method].astype(float) - right[other]
        return _is_clear(gains, standard_errors) and _is_clear(gains * to_corpus, standard_errors)

    untaught: Method = "words" if is_ahead("words", "plain", _GAIN_TO_KEEP_WORDS) else "plain"
    if "teacher" in right and not is_ahead(untaught, "teacher", _LOSS_TO_DROP_TEACHER):
        return "teacher"
    return untaught


def _is_clear(gains: Floats, standard_errors: float) -> bool:
    return bool(gains.sum() > 0 and gains.sum() >= standard_errors * np.sqrt(gains @ gains))
