"""JSON that any parser takes."""

import json
from typing import Any


def strict_json(value: object, **options: Any) -> str:
    """An undefined or infinite number, which JSON does not have, is null. The options are those of `json.dumps`."""
    written = json.dumps(value, ensure_ascii=False, **options)
    if "NaN" in written or "Infinity" in written:
        return json.dumps(json.loads(written, parse_constant=lambda _: None), ensure_ascii=False)
    return written
