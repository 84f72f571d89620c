"""Labelling a corpus of any size on one machine."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from textnb.classifier.base import BaseClassifier
from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, require_folder_of
from textnb.files.corpus import Corpus, Paths, as_corpus
from textnb.files.writers.output import Output, check_output, is_stream, writer_for
from textnb.labelling.answers import Sheets
from textnb.labelling.plan import Plan
from textnb.labelling.review import Review
from textnb.labelling.summary import Summary
from textnb.labelling.survey import Replay, Survey


def label(
    classifier: BaseClassifier,
    data: Corpus | Paths,
    output: Output,
    *,
    to: str | None = None,
    probabilities: bool = False,
    words: int = 0,
    min_confidence: float = 0.0,
    precision: float | None = None,
    recall: Mapping[object, float] | None = None,
    checked: Sheets | None = None,
    known: Sheets | None = None,
    priors: str | None = None,
    top: int = 1,
    review: StrPath | None = None,
    review_rows: int = 300,
    prefix: str = "",
    verbatim: bool = False,
    force: bool = False,
) -> Summary:
    """Copy every row of `data` to `output`, adding the label that the classifier predicts.

    Parameters
    ----------
    classifier : any trained classifier
    data : paths, or a `Corpus` made with `labelled=False`
    output : a path or an open binary stream. Each row gains the columns `predicted`, `confidence` and `unsure`.
    to : "csv", "tsv", "jsonl", "parquet" or "xlsx", where the output's name does not tell
    probabilities : add the probability of every label
    words : add so many of the words that decided
    min_confidence : rows below it are unsure
    precision : choose that confidence so that this share of the other rows is right
    recall : such as {"fraud": 0.9}; give that one label to enough rows to find this share of those that have it
    checked : labelled random rows of the data, as from `sample`, to set the thresholds and measure the result by
    known : other labelled rows. These and the checked ones keep their labels, and `labelled_by` says so.
    priors : "corpus", to predict with the labels' estimated shares in the data in place of the learnt ones
    top : add the likeliest labels down to this rank, as `predicted_2`, `confidence_2` and so on
    review : also write to this file the rows that are most worth checking
    review_rows : how many rows that file gets
    prefix : put this before the names of the new columns
    verbatim : in CSV and TSV, do not guard cells that a spreadsheet would run
    force : replace the output if it exists

    Returns
    -------
    A summary. It counts the `rows`, those that are `unsure`, and by label those given it (`labels`) and `accepted`.
    Its `shares`, `precision` and `recall` give each label's `estimate`, `low` and `high`, or are None if unknown.
    """
    corpus = as_corpus(data, labelled=False).matching(classifier.hints)
    check_output(output, corpus, force=force)
    writer_for(output, to)
    plan = Plan(
        classifier,
        corpus,
        probabilities=probabilities,
        words=words,
        min_confidence=min_confidence,
        precision=precision,
        recall=recall,
        checked=checked,
        known=known,
        priors=priors,
        top=top,
        prefix=prefix,
    )
    for answers in plan.sheets:
        check_output(output, answers, force=force)
    sheet = None
    if review is not None:
        if not is_stream(output) and Path(review).resolve() == Path(str(output)).resolve():
            raise TextnbError(f"{review} is the output too; give the review sheet another name")
        require_folder_of(review)
        for source in *plan.sheets, corpus:
            check_output(review, source, force=force)
        sheet = Review(review, review_rows, classifier.hints.label)
    if plan.surveys_first:
        with contextlib.closing(Replay(corpus)) as batches:
            findings = Survey.of(batches, plan.known).findings(classifier)
            labeller = plan.labeller(findings)
            written = labeller.write(corpus, output, batches=batches, to=to, verbatim=verbatim, review=sheet)
    else:
        survey = Survey() if plan.estimates_shares else None
        written = plan.labeller(None).write(corpus, output, to=to, verbatim=verbatim, review=sheet, survey=survey)
        findings = survey.findings(classifier) if survey else None
    return plan.summary(written, findings)._replace(for_review=sheet.write(verbatim=verbatim) if sheet else 0)
