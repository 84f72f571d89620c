from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from textnb.cli.main import run

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
LETTERS = str.maketrans("0123456789", "ÀÁÂÃÄÅÆÇÈÉ")  # texts that differ only in numbers would be near-copies


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def corpora():
    return ROOT / "corpora"


@pytest.fixture(scope="session")
def topical():
    """Makes texts whose words lean towards their label's own. `signal` is the share of such words."""

    def make(count, *, labels="ab", signal=0.25, length=12, seed=0, shares=None):
        chance = np.random.default_rng(seed)
        codes = chance.choice(len(labels), count, p=shares)
        own = 1000 + 150 * codes[:, None] + chance.integers(150, size=(count, length))
        words = np.where(chance.random((count, length)) < signal, own, chance.zipf(1.3, (count, length)) % 1000)
        spelt = [" ".join(np.base_repr(word, 36).translate(LETTERS) for word in row) for row in words.tolist()]
        return spelt, [labels[code] for code in codes]

    return make


@pytest.fixture(scope="session")
def tagged():
    """Makes texts with any number of labels. Each brings a few words of its own, and others stray in."""

    def make(count, *, labels="abcde", seed=0, share=0.25):
        chance = np.random.default_rng(seed)
        texts, lists = [], []
        for marks in chance.random((count, len(labels))) < share:
            words = (chance.zipf(1.3, 8) % 1000).tolist()
            for label, is_true in zip(labels, marks, strict=True):
                times = chance.binomial(4, 0.7) if is_true else chance.binomial(2, 0.4 / len(labels))
                words += (1000 + 40 * ord(label) + chance.integers(40, size=times)).tolist()
            texts.append(" ".join(np.base_repr(word, 36).translate(LETTERS) for word in chance.permutation(words)))
            lists.append([label for label, is_true in zip(labels, marks, strict=True) if is_true])
        return texts, lists

    return make


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def textnb_command(capfd):
    """Runs a command in this process, which spares each test the start-up time."""

    def run_command(*arguments):
        capfd.readouterr()
        return Outcome(run([str(argument) for argument in arguments]), *capfd.readouterr())

    return run_command
