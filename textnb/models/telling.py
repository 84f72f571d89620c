"""The features that most set each label apart."""

import numpy as np

from textnb.encoded import Namer
from textnb.labels import Labels
from textnb.models.memory import Memory
from textnb.support.arrays import Floats, Matrix
from textnb.support.sparse import divided
from textnb.text.stop_words import STOP_WORDS
from textnb.text.vocabulary import WORD

# These often lean to one label, by its style, and tell a reader nothing. Question words do tell.
_MUTE = {*STOP_WORDS["english"], *STOP_WORDS["chinese"], *"'’\".,;()-/，。、“”", ""} - {
    "who",
    "when",
    "where",
    "why",
    "how",
}


def telling_words(memory: Memory, most: int, *, one: float = 1.0) -> dict[str, list[str]]:
    """`one` is what an occurrence usually adds to a count."""
    counts, words = memory.counts, np.flatnonzero(memory.vocabulary.kinds() == WORD)
    cells = divided(counts.cells[words], one * counts.unit)
    totals = counts.disjoint.cells[words].sum(axis=1) / (one * counts.unit) if counts.overall else None
    found = telling(cells, counts.labels, lambda rows: memory.vocabulary.names(words[rows]), most + len(_MUTE), totals)
    return {
        label: [word for word in names if word.rpartition(":")[2] not in _MUTE][:most] for label, names in found.items()
    }


def telling(
    cells: Matrix, labels: Labels, namer: Namer, most: int, totals: Floats | None = None
) -> dict[str, list[str]]:
    """`cells` counts features by labels. Where labels share documents, `totals` has each feature's count in all.

    The log odds ratio of a label against the rest has each feature's frequency in the corpus as its prior (Monroe et
    al. 2008). Its z-score alone would favour common words that lean a little, so it is weighed by the ratio again.
    """
    by_label = cells.tocsc()
    feature_totals, label_totals = cells.sum(axis=1) if totals is None else totals, cells.sum(axis=0)
    everything = max((label_totals if totals is None else totals).sum(), 1e-300)
    found = {}
    for place, name in enumerate(labels.names):
        span = slice(*by_label.indptr[place : place + 2])
        rows, inside = by_label.indices[span], by_label.data[span]
        share = label_totals[place] / everything
        # Each side gains a tenth of what it would have by chance, and the two together one occurrence more.
        prior = 0.1 * feature_totals[rows] + 1
        ours, theirs = inside + share * prior, feature_totals[rows] - inside + (1 - share) * prior + 1e-9
        ratios = np.log(ours / theirs) - np.log(share / (1 - share + 1e-9) + 1e-300)
        strengths = ratios * np.abs(ratios) / np.sqrt(1 / (ours + 1) + 1 / (theirs + 1))
        best = np.flatnonzero(strengths > 1e-9)
        found[name] = namer(rows[best[np.argsort(-strengths[best], kind="stable")[:most]]])
    return found
