"""Print the accuracy table of docs/benchmarks.md.

    python scripts/accuracy.py FOLDER [--cache FILE]

FOLDER holds a folder for each corpus, as corpus_folder.py describes. The peers take some minutes, and need
`pip install '.[peers]'`; their results are kept in the cache file, so delete it to measure them again.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import peers
import platformdirs
from corpus_folder import Part, read_part

import textnb

PEERS = {
    "MultinomialNB": peers.fit_multinomial,
    "fastText": peers.fit_fasttext,
    "TF-IDF SVM": peers.fit_svm,
    "SVM with pieces": peers.fit_svm_with_pieces,
}
MODELS = ("auto", "hybrid")


def peer_accuracies(name: str, train: Part, test: Part, cache: Path) -> list[float]:
    known = json.loads(cache.read_text()) if cache.exists() else {}
    keys = {peer: f"{peer} on {name} ({len(train.texts)} + {len(test.texts)} documents)" for peer in PEERS}
    for peer, key in keys.items():
        if key not in known:
            known[key] = np.mean(np.array(PEERS[peer](train)(test.texts)) == test.labels)
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_text(json.dumps(known, indent=1))
    return [known[key] for key in keys.values()]


def accuracy_and_error(model: str, train: Part, test: Part) -> tuple[float, float]:
    classifier = textnb.Classifier(model).fit(train.texts, train.labels)
    # On every row, as for the peers: `evaluate` sets apart those that differ from a learnt one only in case or spacing.
    accuracy = classifier.score(test.texts, test.labels)
    return accuracy, textnb.evaluate(classifier, test.texts, test.labels).ece


def print_row(name: str, figures: list[float]) -> None:
    """Accuracies, with the best in bold, and then calibration errors."""
    accuracies = [round(100 * figure, 1) for figure in figures[: -len(MODELS)]]
    cells = [f"**{accuracy}**" if accuracy == max(accuracies) else str(accuracy) for accuracy in accuracies]
    print("|", " | ".join([name, *cells, *(f"{error:.3f}" for error in figures[-len(MODELS) :])]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("textnb") / "peer_accuracy.json")
    options = parser.parse_args()
    corpora = sorted(path.parent for path in options.folder.glob("*/train.jsonl.gz"))
    if not corpora:
        parser.error(f"no folder in {options.folder} holds a train.jsonl.gz")
    header = ["corpus", *PEERS, *(f"`{model}`" for model in MODELS), *(f"ECE `{model}`" for model in MODELS)]
    print("|", " | ".join(header), "|\n|---" + "|--:" * (len(header) - 1) + "|")
    rows = []
    for folder in corpora:
        train, test = read_part(folder, "train"), read_part(folder, "test")
        accuracies, errors = zip(*(accuracy_and_error(model, train, test) for model in MODELS), strict=True)
        rows.append([*peer_accuracies(folder.name, train, test, options.cache), *accuracies, *errors])
        print_row(folder.name, rows[-1])
    print_row("mean", np.mean(rows, axis=0).tolist())


if __name__ == "__main__":
    main()
