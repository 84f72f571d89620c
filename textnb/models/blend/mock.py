"""Mock documents, dealt at random from the counts, to fit a blend on where real ones are lacking.

They show how each member's scores move with the labels' sizes, as they are now. But their features are independent,
which makes them too easy. So each shows only some of its features, and these count for the rest.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from textnb.models.blend.excerpt import Excerpt
from textnb.models.blend.member_scores import member_scores, scored_rows
from textnb.models.blend.members import MEMBERS
from textnb.models.blend.sample import RESOLUTION
from textnb.models.blend.scoresheet import Rows
from textnb.models.packed import unpacked
from textnb.support.arrays import bounds_of, narrowed
from textnb.support.sparse import row_of_each_entry
from textnb.support.threads import in_order

_DOCUMENTS = 3_000
_FOLDS = 5
# The share that is shown of each view, in documents of 100 features. Pieces and openings repeat their word's evidence.
_SHOWN = np.array([0.33, 0.16, 0.33, 0.12])
_LONGER = -0.3  # the power of the length by which those shares fall
_CAUTION = 1.1  # a feature of one short document, if taken for one of two, would vouch for itself
_UNEVEN = 1.5  # the power of a random number that picks a document, so that their lengths differ


def mock_rows(table: Excerpt, distinct: int) -> list[Rows]:
    """Some folds, each scored by the counts without it. They hold `distinct` different documents."""
    chance = np.random.default_rng(0)
    # Sorted by their counts, so that the order in which features were learnt changes nothing.
    table = table.take(np.lexsort((table.views, unpacked(table.cells) @ chance.random(len(table.documents)))))
    table = table._replace(cells=(cells := unpacked(table.cells)))
    features, labels = row_of_each_entry(cells), cells.indices
    documents = np.maximum(np.rint(table.documents / table.documents.sum() * distinct), 1)
    # A document of n features adds RESOLUTION × sqrt(n) in all, and RESOLUTION / sqrt(n) to each count.
    root_lengths = np.maximum(table.text / table.documents / RESOLUTION, 1)
    event_sizes = table.documents / documents * RESOLUTION / root_lengths * _CAUTION
    events = np.clip(np.rint(cells.data / event_sizes[labels]), 1, documents[labels]).astype(np.int32)
    shown = np.minimum(_SHOWN * (np.average(root_lengths, weights=documents) ** 2 / 100) ** _LONGER, 1)
    share = min(1 / _FOLDS, _DOCUMENTS / distinct)

    def fold(chance: np.random.Generator) -> Rows | None:
        dealt = np.where(documents > 1, documents * share + chance.random(len(documents)), 0).astype(np.int64)
        taken = chance.binomial(events, (dealt / documents)[labels])
        amounts = np.where(taken == events, cells.data, cells.data // events * taken)
        rest = table.less(
            csr_array((amounts, labels, cells.indptr), cells.shape), table.documents * (dealt / documents)
        )

        places = np.repeat(np.arange(cells.nnz), chance.binomial(taken, shown[table.views[features]]))
        if not len(places):
            return None
        among = chance.random(len(places)) ** _UNEVEN * dealt[labels[places]]
        owners = bounds_of(dealt)[labels[places]] + among.astype(np.int64)
        columns = features[places[np.argsort(owners, kind="stable")]].astype(np.int32)
        bounds = narrowed(bounds_of(np.bincount(owners, minlength=dealt.sum())))
        matrix = csr_array((np.ones(len(columns), np.int8), columns, bounds), (dealt.sum(), cells.shape[0]))
        # Scores are divided by the root of the length, which is too short as well.
        factors = np.repeat(1 / shown, len(MEMBERS)) / np.sqrt(np.mean(1 / shown[table.views[columns]]))
        rest, matrix = rest.around(matrix)
        rows = scored_rows(rest, matrix, member_scores(rest, matrix), np.repeat(np.arange(len(dealt)), dealt))
        return rows._replace(scores=rows.scores * factors.astype(np.float32)[:, None, None])

    chances = chance.spawn(min(_FOLDS, math.ceil(_DOCUMENTS / distinct * _FOLDS)))
    return [rows for rows in in_order(fold, chances, most_waiting=1) if rows]
