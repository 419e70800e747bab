"""Nested records of arrays, to and from the flat names of a model file, such as "parameters.drift".

So the names of the fields are part of the file's format. A test lists them.
"""

from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, ClassVar, get_origin, get_type_hints

import numpy as np


def to_arrays(record: Any, prefix: str = "") -> dict[str, np.ndarray]:
    if not (fields := _fields(type(record))):
        return {prefix[:-1]: np.asarray(record)}
    parts = (to_arrays(getattr(record, field), f"{prefix}{field}.") for field in fields)
    return {name: array for part in parts for name, array in part.items()}


def from_arrays(kind: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    if not (fields := _fields(kind)):
        return float(arrays[prefix[:-1]]) if kind is float else arrays[prefix[:-1]]
    return kind(**{field: from_arrays(own, arrays, f"{prefix}{field}.") for field, own in fields.items()})


def _fields(kind: Any) -> dict[str, Any]:
    """Those of a dataclass or a named tuple, with their types. Anything else has none."""
    hints = get_type_hints(kind) if is_dataclass(kind) or hasattr(kind, "_fields") else {}
    return {name: hint for name, hint in hints.items() if ClassVar not in (hint, get_origin(hint))}
