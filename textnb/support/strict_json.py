"""JSON that any parser takes."""

import functools
import json
from typing import Any


def strict_json(value: object, **options: Any) -> str:
    """An undefined or infinite number, which JSON does not have, is null. The options are those of `json.dumps`."""
    written = _encoder(**options).encode(value)
    if "NaN" in written or "Infinity" in written:
        return json.dumps(json.loads(written, parse_constant=lambda _: None), ensure_ascii=False)
    return written


@functools.lru_cache(maxsize=8)
def _encoder(**options: Any) -> json.JSONEncoder:
    """Making one takes as long as writing a small value."""
    return json.JSONEncoder(ensure_ascii=False, check_circular=False, **options)
