import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from textnb import Classifier, Examples
from textnb.models.catalogue import EVENT_MODELS
from textnb.models.counting import EncodedExamples
from textnb.models.folds import Folds

texts = st.lists(st.sampled_from("abcdefghij"), max_size=5).map(" ".join)
corpora = st.lists(st.tuples(texts, st.sampled_from("xxyyz"), st.integers(1, 3)), min_size=4, max_size=9)


@pytest.mark.parametrize("name", EVENT_MODELS)
@given(corpora, st.sampled_from([0, 0.01, 1, 3]), st.sampled_from([None, "uniform"]), st.integers(1, 2))
def test_equals_retraining_without_the_fold(name, corpus, alpha, priors, ngrams):
    """Copies, copies with other labels, empty texts and labels with one document all arise."""
    documents, labels = np.array([(text, label) for text, label, copies in corpus for _ in range(copies)], object).T
    assume(len(set(documents)) > 2)
    options = {"alpha": alpha, "priors": priors, "ngrams": ngrams}
    blank = Classifier(name, **options).blank()
    folds = Folds.of(EncodedExamples.of([Examples(documents, labels)], blank.encoder), count=3)
    found, method = blank.model.held_out(folds)

    assert method == "3-fold cross-validation"
    for row, (text, label) in enumerate(zip(documents, labels, strict=True)):
        rest = folds.fold_of != folds.fold_of[row]
        assert text not in documents[rest]
        expected = {labels[rest][0]: 1.0}
        if len(set(labels[rest])) > 1:
            retrained = Classifier(name, **options).fit(documents[rest], labels[rest])
            expected = dict(zip(retrained.classes_, retrained.predict_proba([text])[0], strict=True))
        assert found.truth_probability[row] == pytest.approx(expected.get(label, 0), abs=1e-9)
        assert found.confidence[row] == pytest.approx(max(expected.values()), abs=1e-9)
