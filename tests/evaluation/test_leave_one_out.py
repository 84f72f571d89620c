import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from textnb import Classifier, Vectorizer
from textnb.evaluation.leave_one_out import LeaveOneOut
from textnb.labels import encode_labels
from textnb.models.catalogue import EVENT_MODELS

texts = st.lists(st.sampled_from("abcdefghij"), max_size=5).map(" ".join)
corpora = st.lists(st.tuples(texts, st.sampled_from("xxyyz"), st.integers(1, 3)), min_size=4, max_size=9)


@pytest.mark.parametrize("name", EVENT_MODELS)
@given(corpora, st.sampled_from([0, 0.01, 1, 3]), st.sampled_from([None, "uniform"]), st.integers(1, 2))
def test_equals_retraining_without_the_text(name, corpus, alpha, priors, ngrams):
    """Copies, copies with other labels, empty texts and labels with one document all arise."""
    rows = [(text, label) for text, label, copies in corpus for _ in range(copies)]
    documents, given_labels = zip(*rows, strict=True)
    assume(any(documents))
    model, (labels, codes) = EVENT_MODELS[name](alpha, priors=priors), encode_labels(given_labels)
    events = model.events(Vectorizer(ngrams=ngrams).fit_transform(documents))
    scored = np.arange(1, len(rows))
    found = np.exp(LeaveOneOut(events, labels, codes, np.array(documents), scored).log_probabilities(model))
    for row, probabilities in zip(scored, found, strict=True):
        rest = [pair for pair in rows if pair[0] != documents[row]]
        expected = dict.fromkeys(labels.names, 0.0)
        if len({label for _, label in rest}) > 1:
            retrained = Classifier(name, alpha=alpha, priors=priors, ngrams=ngrams).fit(*zip(*rest, strict=True))
            expected |= zip(retrained.classes_, retrained.predict_proba([documents[row]])[0], strict=True)
        elif rest:
            expected[rest[0][1]] = 1.0
        else:
            expected = dict.fromkeys(labels.names, 1 / len(labels))
        np.testing.assert_allclose(probabilities, list(expected.values()), atol=1e-9)
