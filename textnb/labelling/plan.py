"""From what was asked for to a labeller, and from its counts to a summary: alike on one machine and on a cluster."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from textnb.classifier.base import BaseClassifier
from textnb.classifier.predictions import Predictions
from textnb.errors import TextnbError
from textnb.files.corpus import Corpus
from textnb.labelling import precision as promises
from textnb.labelling.answers import Checked, Known, Sheets, open_sheets, read_answers
from textnb.labelling.drift import how_to_check, require_no_drift, seems_rarer
from textnb.labelling.labeller import Labeller, Written
from textnb.labelling.rule import Rule, Sought
from textnb.labelling.several import refuse_for_several_labels
from textnb.labelling.shares import MOST_LABELS, can_estimate
from textnb.labelling.summary import Summary
from textnb.labelling.survey import Findings
from textnb.labels import label_name
from textnb.support.threads import cached

log = logging.getLogger(__name__)


class Plan:
    """The options are those of `label`. All that can be refused without reading the corpus is refused here."""

    def __init__(
        self,
        classifier: BaseClassifier,
        corpus: Corpus,
        *,
        probabilities: bool = False,
        words: int = 0,
        min_confidence: float = 0.0,
        precision: float | None = None,
        recall: Mapping[object, float] | None = None,
        checked: Sheets | None = None,
        known: Sheets | None = None,
        priors: str | None = None,
        top: int = 1,
        prefix: str = "",
    ) -> None:
        self._classifier, self._paths = classifier, corpus.paths
        if classifier.multi_label:
            refuse_for_several_labels(checked=checked, recall=recall, priors=priors, top=top != 1)
        self._precision = None if precision is None else promises.checked_share("precision", precision)
        self._recall = _one_recall(classifier, recall) if recall else None
        if priors not in (None, "corpus"):
            raise TextnbError(f"priors is {priors!r}; give 'corpus', or set other priors in training")
        if priors and not can_estimate(classifier):
            raise TextnbError(
                f"the corpus's priors take a calibrated auto or hybrid model of up to {MOST_LABELS:,} "
                "labels; train one, or run `textnb calibrate` on a random sample of labelled rows"
            )
        if not isinstance(top, int | np.integer) or top < 1:
            raise TextnbError(f"top is {top!r}; give a number of labels, from 1")
        self._uses_corpus_priors = priors is not None

        checked_sheets, known_sheets = (open_sheets(each, corpus, classifier.hints) for each in (checked, known))
        self.sheets = checked_sheets + known_sheets
        self.known: Known | None = None
        self._checked: Checked | None = None
        if self.sheets:
            self.known, self._checked = read_answers(classifier, corpus, checked_sheets, known_sheets)
        promises_unchecked = self._checked is None and (self._precision is not None or self._recall is not None)
        if promises_unchecked:
            promises.held_out_of(classifier, self._paths)
        self.surveys_first = promises_unchecked or self._uses_corpus_priors
        self.estimates_shares = can_estimate(classifier) and self._checked is None  # from a survey, that is

        top = min(top, len(classifier.labels))
        self._labeller = Labeller(classifier, Rule(min_confidence), self.known, probabilities, words, top, prefix)
        self._threshold: promises.Threshold | None = None

    def labeller(self, findings: Findings | None) -> Labeller:
        """`findings` are those of a survey, if it comes first."""
        rule = self._labeller.rule
        if self._uses_corpus_priors and findings and findings.mix:
            rule = rule._replace(factors=tuple(findings.mix.factors.tolist()))
        if self._recall:
            rule = rule._replace(sought=self._sought(*self._recall, findings))
        if self._precision is not None:
            self._threshold = self._threshold_for(self._precision, rule, findings)
            log.info(self._threshold)
            rule = rule._replace(min_confidence=max(rule.min_confidence, self._threshold.confidence))
            if self._classifier.multi_label:
                rule = rule._replace(least_probability=self._threshold.confidence)
        self._labeller = replace(self._labeller, rule=rule)
        return self._labeller

    def summary(self, written: Written, findings: Findings | None) -> Summary:
        summary, rule = Summary.of(written, self._labeller.names, self._threshold), self._labeller.rule
        if self._checked:
            return summary.measured(written, self._checked.truth, rule.applied(self._on_checked))
        if self.estimates_shares and findings and (held_out := self._classifier.calibration) is not None:
            return summary.expected(written, findings, rule, held_out)
        return summary

    @cached
    def _on_checked(self) -> Predictions:
        assert self._checked
        needed = self._uses_corpus_priors or self._recall is not None
        return self._classifier.classify(self._checked.documents, probabilities=needed)

    def _sought(self, name: str, recall: float, findings: Findings | None) -> Sought:
        place = int(self._classifier.labels.places([name])[0])
        if self._checked:
            assert self._on_checked.probabilities is not None
            probabilities, evidence = self._on_checked.probabilities[self._checked.truth == name, place], "checked rows"
        else:
            held_out = promises.held_out_of(self._classifier, self._paths)
            probabilities, evidence = promises.held_out_probabilities(held_out, name), "held-out documents"
            if findings:
                require_no_drift(self._classifier, held_out, findings, self._paths, of_shares=False)
        wary = not self._checked and findings is not None and seems_rarer(findings, place)
        sought = promises.sought_for(place, name, recall, probabilities, evidence, wary=wary)
        if wary:
            log.warning(
                f"{name!r} is rarer here than in training, or harder to recognise, so its cut-off is lowered; "
                f"to measure its recall, {how_to_check(self._paths)}"
            )
        log.info(
            f"for recall {recall:g}, {name!r} goes to every row in which its probability reaches {sought.cut_off:.4g}, "
            f"going by {len(probabilities):,} {evidence} that have it"
        )
        return sought

    def _threshold_for(self, precision: float, rule: Rule, findings: Findings | None) -> promises.Threshold:
        if not self._checked:
            return promises.held_out_threshold(self._classifier, precision, findings, rule, self._paths)
        found = rule.applied(self._on_checked)
        right = np.array(found.labels.names, object)[found.best] == self._checked.truth
        return promises.checked_threshold(found, right, precision)


def _one_recall(classifier: BaseClassifier, recall: Mapping[object, float]) -> tuple[str, float]:
    if not isinstance(recall, Mapping) or len(recall) > 1:
        raise TextnbError(
            "a row gets one label, so a recall can be promised for only one; give one label and its share"
        )
    ((label, share),) = recall.items()
    classifier.labels.places([label])  # refuses one that the model lacks
    return label_name(label), promises.checked_share("recall", share)
