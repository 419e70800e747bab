"""The errors that users meet, and the wording that their messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in the data, the study or the question. The message says where it is and what to do."""


class UnusableColumnError(InputError):
    """A cause or an outcome that is constant, nearly empty or a copy of another."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


class FitError(RuntimeError):
    """The fit did not arrive at a usable model."""


DIVERGED = "The fit diverged. Look for extreme values in the causes and outcomes."


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists a few."""
    names = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from {listing(names.values())}." if names else ""


def listing(values: Iterable[object], most: int = 12) -> str:
    """Values separated by commas, cut short after `most`."""
    shown = [str(value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def count(number: int, one: str = "person", many: str = "people") -> str:
    return f"{number:,} {one if number == 1 else many}"


def reason(error: BaseException) -> str:
    """What the system or a library says went wrong, to end a sentence with."""
    return (getattr(error, "strerror", None) or str(error).partition("\n")[0]).rstrip(".")
