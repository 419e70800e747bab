"""Arguments that several functions and commands take. They stand apart so that the command's help needs no JAX."""

from collections.abc import Sequence
from numbers import Integral, Real

from iconet._errors import InputError

LEVEL = 0.95  # Of an interval, unless another is asked for.


def checked_names(given: object, argument: str) -> tuple[str, ...]:
    """One name or several, each once."""
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise InputError(f"`{argument}` takes a name, or a list of names, but got {given!r}.")
    return tuple(dict.fromkeys(names))


def checked_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"`level` must lie between 0 and 1, as in 0.95, but it is {level!r}.")
    return level


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but it must be a whole number, 0 or more.")
    return int(seed)
