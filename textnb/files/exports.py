"""The exports of annotation tools, whose labels are not simply a column: each is known by its own keys."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textnb.errors import TextnbError
from textnb.files.label_cells import NEGATION, chosen_in
from textnb.files.nested import nested_names, values_of
from textnb.labels import spelling_key
from textnb.support.arrow import (
    as_text,
    column_of,
    column_or_nulls,
    from_numpy,
    is_list,
    joined,
    string,
    strings,
    to_numpy,
)

_LABEL_STUDIO_NOTES = {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_SEVERAL_CHOICES = re.compile(rb'"(?:taxonomy"|choices"\s*:(?!\s*\[\s*"[^"\\]*+(?:\\.[^"\\]*+)*+"\s*\]))')


class Export(NamedTuple):
    """What is derived is for reading only: `label` copies the input's own columns."""

    tool: str
    columns: Sequence[str]  # among which the text and the label are looked for
    derived: Mapping[str, Callable[[pa.RecordBatch], pa.Array]] = {}
    labels: Sequence[str] = ()  # the columns that the tool keeps labels in
    has_lists: bool = False  # whether a row may list several labels, even if the first rows do not
    sign_of_several: re.Pattern[bytes] | None = None  # a JSON file in which a row lists several has this somewhere


def export_of(rows: pa.RecordBatch, name: str, known_labels: Collection[str]) -> Export | None:
    """Judged by the first rows of the input `name`."""
    names = set(rows.schema.names)
    if "data" in names and (key := next((key for key in ("annotations", "completions") if key in names), None)):
        return _label_studio(rows, key)
    if {"annotation_id", "annotator", "lead_time"} <= names:
        own = [column for column in rows.schema.names if column not in _LABEL_STUDIO_NOTES]
        return Export("Label Studio", own, has_lists=True)
    if "answer" in names and names & {"label", "accept"} and _distinct(rows, "answer") & {"accept", "reject", "ignore"}:
        return _prodigy(rows, name, known_labels)
    if described := (rows.schema.metadata or {}).get(b"huggingface"):
        return _hugging_face(rows, described, name, known_labels)
    return None


def _distinct(rows: pa.RecordBatch, name: str) -> set[str]:
    return set(pc.unique(as_text(column_or_nulls(rows, name))).to_pylist()) - {""}


def _records(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _label_studio(rows: pa.RecordBatch, key: str) -> Export | None:
    """A task has its texts under `data`. Each annotation has a result for each control that was answered."""
    if not (data := nested_names(rows, "data")):
        return None
    annotations = (annotation for task in values_of(rows.column(key)) for annotation in _records(task))
    controls = list(dict.fromkeys(control for annotation in annotations for control, _ in _answers(annotation)))

    def agreed(control: str | None, rows: pa.RecordBatch) -> pa.Array:
        answers = [_agreed(_records(task), control) for task in values_of(column_or_nulls(rows, key))]
        places = {answer: place for place, answer in enumerate(dict.fromkeys(answers))}  # each is written only once
        distinct = column_of([None if answer is None else sorted(answer) for answer in places])
        return distinct.take(from_numpy(np.array([places[answer] for answer in answers], np.int32)))

    derived = {control: partial(agreed, control) for control in controls} or {key: partial(agreed, None)}
    return Export("Label Studio", [*data, *derived], derived, list(derived), True, _SEVERAL_CHOICES)


def _answers(annotation: dict[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A result with a start is about a span, not the whole text."""
    for result in _records(annotation.get("result")):
        value = result.get("value")
        if isinstance(value, dict) and value.get("start") is None and (chosen := chosen_in(value)) is not None:
            yield str(result.get("from_name")), chosen


def _agreed(annotations: list[dict[str, Any]], control: str | None) -> frozenset[str] | None:
    """The ground truth, or else the commonest answer. A tie is no answer."""
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    answers = [
        frozenset(label for name, chosen in _answers(each) if control in (name, None) for label in chosen)
        for each in [each for each in done if each.get("ground_truth")] or done
    ]
    votes = [(answers[0], 1)] if len(answers) == 1 else Counter(answers).most_common(2)
    if not votes or (len(votes) == 2 and votes[0][1] == votes[1][1]):
        return None
    return votes[0][0]


def _prodigy(first: pa.RecordBatch, name: str, known_labels: Collection[str]) -> Export:
    """A task either offers options, and lists those chosen under `accept`, or asks whether its `label` is right."""
    asked = _distinct(first, "label")
    negated = {label.removeprefix(NEGATION) for label in known_labels if label.startswith(NEGATION)}
    yes_or_no = {spelling_key(prefix + label) for label in asked for prefix in ("", NEGATION)}
    is_binary = len(asked) == 1 and "accept" not in first.schema.names
    # Among other labels, a rejection does not tell which is right.
    negates = is_binary and (bool(negated) or set(map(spelling_key, known_labels)) <= yes_or_no)

    def answered(rows: pa.RecordBatch) -> pa.Array:
        answers, labels = as_text(column_or_nulls(rows, "answer")), as_text(column_or_nulls(rows, "label"))
        if not pa.types.is_null((chosen := column_or_nulls(rows, "accept")).type):
            labels = pc.if_else(chosen.is_valid(), as_text(chosen), labels)
        otherwise = pa.nulls(len(rows), pa.string())
        if negates:
            if len(topics := {spelling_key(each): each for each in _distinct(rows, "label") | asked | negated}) > 1:
                one, other, *_ = sorted(topics.values())
                raise TextnbError(
                    f"{name}: there are yes-or-no answers about both {one!r} and {other!r}; train a model on each, "
                    "or shuffle them into one file, of which the accepted rows will be read"
                )
            otherwise = pc.if_else(pc.equal(answers, string("reject")), joined(NEGATION, labels), otherwise)
        return pc.if_else(pc.equal(answers, string("accept")), labels, otherwise)

    derived = {key: answered for key in ("accept", "label") if key in first.schema.names}
    # A model's label column is usually called so.
    return Export("Prodigy", first.schema.names, {"label": answered} | derived, list(derived)[:1], "accept" in derived)


def _hugging_face(first: pa.RecordBatch, described: bytes, name: str, known_labels: Collection[str]) -> Export | None:
    """A `ClassLabel` is stored as a number, and its names are in the file's metadata. Below 0 is no label."""
    try:
        features = json.loads(described)["info"]["features"]
        classes = {column: names for column in first.schema.names if (names := _class_names(features.get(column)))}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    knows_numbers = bool(known_labels) and all(label.lstrip("-").isdecimal() for label in known_labels)

    def named(column: str, numbers: pa.Array) -> pa.Array:
        names = classes[column]
        if is_list(numbers.type):
            lists = numbers.cast(pa.list_(numbers.type.value_type))
            named_lists = pa.ListArray.from_arrays(lists.offsets, as_text(named(column, lists.values)))
            return pc.if_else(lists.is_valid(), named_lists, pa.nulls(len(lists), named_lists.type))
        if not pa.types.is_integer(numbers.type):
            return numbers
        codes = to_numpy(pc.coalesce(numbers.cast(pa.int64()), from_numpy(np.array([-1]))[0]))
        if codes.max(initial=0) >= len(names):
            raise TextnbError(f"{name}: {column!r} holds {codes.max()}, but names only {len(names)} classes; mend it")
        if knows_numbers and not set(known_labels) & set(names):
            names = list(map(str, range(len(names))))
        return strings(names).take(from_numpy(codes, codes >= 0))

    def derive(column: str, rows: pa.RecordBatch) -> pa.Array:
        return named(column, rows.column(column))

    derived = {column: partial(derive, column) for column in classes}
    return Export("Hugging Face", first.schema.names, derived, list(derived)) if derived else None


def _class_names(feature: Any) -> list[str]:
    if isinstance(feature, list):
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return []
    return list(map(str, feature["names"])) if "names" in feature else _class_names(feature.get("feature"))
