"""Print the table of docs/benchmarks.md that sets a changed model beside one trained afresh on the same documents.

    python scripts/study_changes.py CORPUS... [--each] [--only SEQUENCE]

Each CORPUS is a folder, as corpus_folder.py describes. Only its training part is read.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpus_folder import read_part
from numpy.typing import NDArray

import textnb

Places = NDArray[np.intp]
Changed = tuple[textnb.Classifier, Places]  # and the rows that it holds in the end

MOST_TO_LEARN, MOST_TO_TEST = 4_000, 2_000
PRECISION = 0.9


class Rows(NamedTuple):
    texts: NDArray[np.object_]
    labels: NDArray[np.str_]

    @property
    def places(self) -> Places:
        return np.arange(len(self.labels))

    @property
    def of_one_label(self) -> NDArray[np.bool_]:
        """Marks the second commonest label."""
        names, sizes = np.unique(self.labels, return_counts=True)
        return np.asarray(self.labels == names[np.argsort(-sizes, kind="stable")[1]])

    def at(self, places: Places) -> "Rows":
        return Rows(self.texts[places], self.labels[places])

    def by_label(self) -> list[Places]:
        return [np.flatnonzero(self.labels == name) for name in np.unique(self.labels)]

    def learnt(self, batches: list[Places]) -> Changed:
        classifier = textnb.Classifier()
        for batch in batches:
            classifier.partial_fit(*self.at(batch))
        return classifier, np.concatenate(batches)

    def merged(self, shards: Iterable[Places]) -> Changed:
        return reduce(textnb.Classifier.merge, (textnb.Classifier().fit(*self.at(it)) for it in shards)), self.places


def more_of_one_label(rows: Rows, first_share: float) -> Changed:
    first = rows.places < len(rows.places) * first_share
    return rows.learnt([rows.places[first], rows.places[~first & rows.of_one_label]])


def most_of_a_label_forgotten(rows: Rows) -> Changed:
    own = rows.places[rows.of_one_label]
    forgotten = own[len(own) // 5 :]
    return textnb.Classifier().fit(*rows).forget(*rows.at(forgotten)), np.delete(rows.places, forgotten)


SEQUENCES: dict[str, Callable[[Rows], Changed]] = {
    "a third more of one label": lambda rows: more_of_one_label(rows, 3 / 4),
    "one label tripled": lambda rows: more_of_one_label(rows, 1 / 3),
    "100 rows, then the rest": lambda rows: rows.learnt(np.split(rows.places, [100])),
    "ten rows at a time": lambda rows: rows.learnt(np.array_split(rows.places, len(rows.places) // 10)),
    "a new label of 100 rows": lambda rows: rows.learnt(
        [rows.places[~rows.of_one_label], rows.places[rows.of_one_label][:100]]
    ),
    "four fifths of a label forgotten": most_of_a_label_forgotten,
    "four random shards merged": lambda rows: rows.merged(np.array_split(rows.places, 4)),
    "a label at a time": lambda rows: rows.learnt(rows.by_label()),
    "shards of one label merged": lambda rows: rows.merged(rows.by_label()),
}


def measured(sequence: Callable[[Rows], Changed], rows: Rows, test: Rows) -> list[float]:
    """Points gained on training afresh; the ECE of both; and the precision reached, or NaN if it is refused.

    The test rows are thinned to the mix of labels that was learnt.
    """
    changed, held = sequence(rows)
    afresh = textnb.Classifier().fit(*rows.at(held))
    names, codes = np.unique(np.concatenate([test.labels, rows.labels]), return_inverse=True)
    test_codes, codes = np.split(codes, [len(test.labels)])
    kept = np.bincount(codes[held], minlength=len(names)) / np.maximum(np.bincount(codes, minlength=len(names)), 1)
    test = test.at(np.flatnonzero(np.random.default_rng(0).random(len(test_codes)) < kept[test_codes] / kept.max()))
    ours, theirs = (textnb.evaluate(classifier, *test) for classifier in (changed, afresh))
    found = changed.classify(test.texts)
    try:
        accepted = (found.confidence >= textnb.threshold_for(changed, PRECISION).confidence) & ~found.unsure
        reached = float((found.predicted == test.labels)[accepted].mean())
    except textnb.TextnbError:
        reached = np.nan
    return [100 * (ours.accuracy - theirs.accuracy), ours.ece, theirs.ece, 100 * reached]


def split(folder: Path) -> tuple[Rows, Rows]:
    part = read_part(folder, "train")
    rows = Rows(np.array(part.texts, object), np.array(part.labels))
    test, rest = np.split(np.random.default_rng(0).permutation(rows.places), [min(MOST_TO_TEST, len(part.texts) // 3)])
    return rows.at(rest[:MOST_TO_LEARN]), rows.at(test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--each", action="store_true", help="print each corpus's figures too")
    parser.add_argument("--only", action="append", choices=SEQUENCES, metavar="SEQUENCE")
    options = parser.parse_args()
    corpora = [split(folder) for folder in options.corpora]
    header = ["sequence", "mean gain", "worst gain", "within 2 points", "ECE", "ECE afresh", "ECE up to 0.06"]
    header += ["precision promised", "least reached"]
    print("|", " | ".join(header), "|\n|---" + "|--:" * (len(header) - 1) + "|")
    for name in options.only or SEQUENCES:
        figures = np.array([measured(SEQUENCES[name], *corpus) for corpus in corpora])
        gains, errors, errors_afresh, reached = figures.T
        promised = reached[~np.isnan(reached)]
        cells = [name, f"{gains.mean():+.1f}", f"{gains.min():+.1f}", (gains >= -2).sum(), f"{errors.mean():.3f}"]
        cells += [f"{errors_afresh.mean():.3f}", (errors <= 0.06).sum(), len(promised)]
        print("|", " | ".join(map(str, cells)), f"| {promised.min():.1f} |" if len(promised) else "| |", flush=True)
        if options.each:
            for folder, row in zip(options.corpora, figures, strict=True):
                print("|  {} | {:+.1f} | | | {:.3f} | {:.3f} | | | {:.1f} |".format(folder.name, *row))


if __name__ == "__main__":
    main()
