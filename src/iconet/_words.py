"""When two pieces of text count as the same word."""

import math
import re
import unicodedata

_LOOKALIKES = str.maketrans("‘’`“”–—−", "'''\"\"---")


def fold(text: str) -> str:
    """Text without its letter case, spacing, commas, typographic marks and final full stop.

    >>> fold("  Don’t  KNOW. ") == fold("don't know")
    True
    """
    plain = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).casefold()
    return re.sub(r"\s+|,(?!\d)|\.\s*$", "", plain)


def literal(name: str) -> str:
    """A column's name that Polars cannot take for a pattern, as it does any ^…$. `fold` ignores the difference."""
    return f"{name} " if name.startswith("^") and name.endswith("$") else name


def squeeze(name: str) -> str:
    """A column's or an instrument's name, as its letters and digits alone."""
    return re.sub(r"[\W_]", "", name).casefold()


def as_number(text: str) -> float | None:
    """The finite number that the text is, written with a decimal point."""
    plain = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip()
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", plain) and math.isfinite(number := float(plain)):
        return number
    return None


def show(value: object) -> str:
    """A value as a message or a study file would write it."""
    return f"{value:.12g}" if isinstance(value, float) else f'"{value}"' if isinstance(value, str) else str(value)
