"""Between nested records of arrays and the flat, named arrays of a model file.

An array's name is its path of fields, such as `frame.link.knots`. Those names are the file format: a test lists them,
and a record that is reshaped must keep reading and writing them.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")


def to_named(record: Any, prefix: str = "") -> dict[str, np.ndarray]:
    if isinstance(record, np.ndarray):
        return {prefix.removesuffix("."): record}
    parts = (to_named(getattr(record, field), f"{prefix}{field}.") for field in record.__match_args__)
    return {name: array for part in parts for name, array in part.items()}


def from_named(kind: type[Record], arrays: Mapping[str, np.ndarray], prefix: str = "") -> Record:
    return kind(
        *(
            from_named(hint, arrays, f"{prefix}{field}.") if hasattr(hint, "_fields") else arrays[prefix + field]
            for field, hint in get_type_hints(kind).items()
            if get_origin(hint) is not ClassVar
        )
    )
