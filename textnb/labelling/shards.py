"""One output file for each input shard, and a receipt that says what made it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from textnb import __version__
from textnb.errors import TextnbError
from textnb.files.atomic import StrPath, atomic_write
from textnb.files.corpus import Corpus
from textnb.files.formats.detect import suffix_format
from textnb.files.source import without_compression
from textnb.files.writers.output import WRITERS, check_output
from textnb.labelling.labeller import Labeller, Written
from textnb.labelling.survey import Survey

_RECEIPTS = ".textnb"  # hidden, so that the folder can be read as a corpus


@dataclass(frozen=True)
class Job:
    shard: Corpus
    output: Path
    receipt: Path
    recipe: str  # a hash of all that decides the output
    verbatim: bool

    def finished(self) -> Written | None:
        """That of an earlier run, if it made just what this one would."""
        receipt = self._read_receipt()
        done = receipt.get("recipe") == self.recipe and self.is_ours()
        return Written(*receipt["written"]) if done else None

    def is_ours(self) -> bool:
        """Whether the output is as a run left it, so that replacing it loses nobody's corrections."""
        receipt = self._read_receipt()
        return self.output.exists() and (receipt.get("begun", False) or receipt.get("output") == _stamp(self.output))

    def run(self, labeller: Labeller, survey: Survey | None) -> Written:
        for path in self.output, self.receipt:
            path.parent.mkdir(parents=True, exist_ok=True)
        self._write_receipt(begun=True)
        written = labeller.write(self.shard, self.output, verbatim=self.verbatim, survey=survey)
        self._write_receipt(recipe=self.recipe, output=_stamp(self.output), written=written)
        return written

    def _read_receipt(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.receipt.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}

    def _write_receipt(self, **facts: Any) -> None:
        with atomic_write(self.receipt) as file:
            file.write(json.dumps(facts).encode())


def jobs_for(
    labeller: Labeller, corpus: Corpus, folder: StrPath, *, to: str | None, verbatim: bool, force: bool
) -> list[Job]:
    """An output has its shard's place below the folder that the shards share, and by default its format."""
    folder, shards = Path(folder).resolve(), corpus.shards()
    if folder.is_file() or any(path.is_dir() and folder.is_relative_to(path.resolve()) for path in corpus.paths):
        raise TextnbError(f"{folder}: on a cluster the output is a folder, outside the input; give another")
    paths = [shard.inputs[0].path for shard in shards]
    root = Path(os.path.commonpath([os.path.normpath(path.parent) for path in paths]))
    model, jobs = _identity(labeller), dict[Path, Job]()
    for shard, path in zip(shards, paths, strict=True):
        name = without_compression(Path(os.path.normpath(path)).relative_to(root))
        if to or name.suffix[1:].lower() not in WRITERS:
            name = name.with_suffix(f".{to or ('jsonl' if suffix_format(path) in ('json', 'jsonl') else 'csv')}")
        if name in jobs:
            raise TextnbError(f"{path} and another shard would both be written as {name}; rename one")
        recipe = xxh3_128(repr([model, verbatim, corpus.hints.text, corpus.options, _stamp(path)]).encode())
        job = jobs[name] = Job(shard, folder / name, folder / _RECEIPTS / f"{name}.json", recipe.hexdigest(), verbatim)
        if not job.is_ours():
            check_output(job.output, corpus, force=force)
    return list(jobs.values())


def _identity(labeller: Labeller) -> str:
    known = labeller.known and [
        labeller.known.identities.tolist(),
        labeller.known.labels.tolist(),
        labeller.known.drawn.tolist(),
    ]
    answers = xxh3_128(json.dumps(known).encode()).hexdigest()
    options = labeller.probabilities, labeller.words, labeller.top, labeller.rule, labeller.prefix, answers
    return json.dumps([__version__, labeller.classifier.digest(), options])


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
