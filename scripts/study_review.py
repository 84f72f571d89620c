"""How many labels does a review save? A simulated person answers with the true labels, and gives no words.

scripts/run python scripts/study_review.py DATA/text/*/
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from corpus_folder import Part, read_part

import textnb
from textnb.review.session import Session

EFFORTS = (100, 200, 400, 600)
MOST_ROWS, MOST_HELD_OUT = 20_000, 2_000


def split(whole: Part, seed: int) -> tuple[Part, Part]:
    """Rows to label and rows to score by, both from the training part."""
    order = np.random.default_rng(seed).permutation(len(whole.texts))[:MOST_ROWS]
    held_out = min(MOST_HELD_OUT, len(order) // 3)
    pool, test = (
        Part([whole.texts[row] for row in rows], [whole.labels[row] for row in rows])
        for rows in (order[held_out:], order[:held_out])
    )
    return pool, test


def reviewed(pool: Part, seed: int, every: int) -> list[int]:
    """The rows that a review asks about, in order."""
    rows: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.jsonl")
        data.write_text("".join(json.dumps({"text": text}) + "\n" for text in pool.texts))
        names = sorted(set(pool.labels))
        with Session(data, Path(folder, "answers.csv"), label_names=names, seed=seed, background=False) as session:
            while len(rows) < EFFORTS[-1]:
                if len(rows) % every == 0:
                    session.catch_up()
                rows.append(row := session.current("label"))
                session.answer("label", row, [pool.labels[row]])
    return rows


def accuracies(pool: Part, rows: list[int], test: Part) -> list[float]:
    texts, labels = [pool.texts[row] for row in rows], [pool.labels[row] for row in rows]
    return [100 * textnb.Classifier().fit(texts[:effort], labels[:effort]).score(*test) for effort in EFFORTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--every", type=int, default=10, help="answers between the model's updates")
    arguments = parser.parse_args()
    print("| corpus |", *(f"{way} {effort} |" for effort in EFFORTS for way in ("random", "review")))
    table = []
    for folder in arguments.folders:
        whole, random, review = read_part(folder, "train"), [], []
        for seed in range(arguments.runs):
            pool, test = split(whole, seed)
            review.append(accuracies(pool, reviewed(pool, seed, arguments.every), test))
            for chance in np.random.default_rng(seed).spawn(3):
                random.append(accuracies(pool, chance.permutation(len(pool.texts))[: EFFORTS[-1]].tolist(), test))
        table.append(np.column_stack([np.mean(random, axis=0), np.mean(review, axis=0)]).ravel())
        print(f"| {folder.name} |", *(f"{figure:.1f} |" for figure in table[-1]), flush=True)
    print("| mean |", *(f"{figure:.1f} |" for figure in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
