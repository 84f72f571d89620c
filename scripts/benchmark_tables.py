"""Time the table models beside scikit-learn's on made-up rows, and print a table.

    python scripts/benchmark_tables.py [SHAPE...] [--cpu]

A SHAPE is ROWS,COLUMNS,LABELS. Each figure is the best of a few runs on a pandas frame, after one that warms up.
The peer is OrdinalEncoder with CategoricalNB on strings, GaussianNB on numbers, and the sum of the two for the mixed
model, which has both sets of columns. AODE and TAN have no peer; they take columns of two values each.
"""

import argparse
import time
import timeit
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import textnb
from textnb.support.arrays import Array, Floats

VALUE_COUNTS = (2, 2, 3, 5, 8, 12, 30, 50, 200, 2000)
MOST_SCORES = 50_000_000  # rows times labels to predict, as scikit-learn holds several arrays of that size
JOBS = ("train", "predict", "predict one row")

Clock = Callable[[], float]


class Shape(NamedTuple):
    rows: int
    columns: int
    labels: int

    @classmethod
    def parse(cls, typed: str) -> "Shape":
        return cls(*map(int, typed.split(",")))


SHAPES = [
    Shape(10, 10, 2),
    Shape(1_000_000, 10, 2),
    Shape(1_000_000, 10, 500),
    Shape(1000, 1000, 2),
    Shape(1000, 10_000, 2),
]


def strings(codes: Array, width: int, value_counts: Sequence[int]) -> pd.DataFrame:
    """Columns that depend on the labels, with these numbers of values in turn."""
    random, columns = np.random.default_rng(0), {}
    for place, count in enumerate(np.resize(value_counts, width)):
        values = np.array([f"value-{value}" for value in range(count)], object)
        columns[f"category {place}"] = values[(random.zipf(1.3, len(codes)) + codes) % count]
    return pd.DataFrame(columns)


def numbers(codes: Array, width: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {f"number {place}": random.normal(codes / 3, 1) * 10.0 ** (place % 10) for place in range(width)}
    )


def seconds(run: Callable[[], object], clock: Clock) -> float:
    warm_up = timeit.timeit(run, timer=clock, number=1)
    return min(timeit.repeat(run, timer=clock, number=1, repeat=int(np.clip(1 / warm_up, 1, 50))))


def times(model: BaseEstimator, table: pd.DataFrame, labels: Array, clock: Clock) -> Floats:
    some, one = table[: MOST_SCORES // (labels.max() + 1)], table[:1]
    jobs = lambda: model.fit(table, labels), lambda: model.predict(some), lambda: model.predict(one)
    return np.array([seconds(job, clock) for job in jobs])


def report(shape: Shape, clock: Clock) -> None:
    labels = np.random.default_rng(0).permutation(shape.rows) % shape.labels  # scikit-learn is slower with strings
    named, measured = strings(labels, shape.columns, VALUE_COUNTS), numbers(labels, shape.columns)
    flags = strings(labels, shape.columns, [2])
    categorical = times(make_pipeline(OrdinalEncoder(), CategoricalNB()), named, labels, clock)
    gaussian = times(GaussianNB(), measured, labels, clock)
    for name, table, theirs in (
        ("categorical", named, categorical),
        ("gaussian", measured, gaussian),
        ("mixed", named.join(measured), categorical + gaussian),
        ("aode", flags, None),
        ("tan", flags, None),
    ):
        start = f"| {shape.rows:,} | {table.shape[1]:,} | {shape.labels:,} | {name} |"
        began = clock()
        try:
            ours = times(textnb.TableClassifier(name), table, labels, clock)
        except textnb.TextnbError:
            print(f"{start} refuse | {1000 * (clock() - began):,.2f} | | |", flush=True)
            continue
        for job, own in enumerate(ours):
            peer = "|" if theirs is None else f"{1000 * theirs[job]:,.2f} | {theirs[job] / own:.1f}"
            print(f"{start} {JOBS[job]} | {1000 * own:,.2f} | {peer} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", type=Shape.parse, nargs="*", default=SHAPES, metavar="SHAPE")
    parser.add_argument("--cpu", action="store_true", help="measure the CPU time of all threads, for a busy machine")
    arguments = parser.parse_args()
    print("| rows | columns | labels | model | job | textnb, ms | scikit-learn, ms | times as fast |")
    print("|--:|--:|--:|---|---|--:|--:|--:|")
    for each in arguments.shapes:
        report(each, time.process_time if arguments.cpu else time.perf_counter)
