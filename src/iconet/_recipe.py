"""The options of the `paper` method. They stand apart from it so that the command's help needs no JAX."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from iconet._errors import InputError, suggest


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's, from its sections 4.2.3, 5 and 5.2."""

    base_layers: tuple[int, ...] = (50, 50, 50, 50, 50)
    """The tanh units in each layer of a base model."""
    base_epochs: int = 250
    """A base model's passes over the people."""
    encoder_layers: tuple[int, ...] = (40, 20, 5)
    """ICoNet's ReLU units in each layer before the factor."""
    factor_width: int = 1
    """The factor's units. They must be fewer than the outcomes."""
    decoder_layers: tuple[int, ...] = (100, 500, 500, 250, 50)
    """ICoNet's ReLU units in each layer after the factor has joined the causes."""
    epochs: int = 500
    """ICoNet's passes over the people."""
    batch_size: int = 128
    """People in each step of Adam."""
    learning_rate: float = 0.001
    """Adam's step size."""
    threshold: float = 0.05
    """When inputs are discovered, the weight above which a direct cause of one of a score's items is an input."""
    top_items: int = 2
    """And how many of the items most correlated with the score are inputs too."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith("_layers"):
                wanted = "a list of whole numbers above 0"
                valid = isinstance(value, list | tuple) and len(value) > 0 and all(map(_is_count, value))
            elif name == "learning_rate":
                wanted, valid = "a number above 0", isinstance(value, Real) and 0 < float(value) < math.inf
            elif name == "threshold":
                wanted, valid = "a number, 0 or more", isinstance(value, Real) and 0 <= float(value) < math.inf
            elif name == "top_items":
                wanted, valid = "a whole number, 0 or more", value == 0 or _is_count(value)
            else:
                wanted, valid = "a whole number above 0", _is_count(value)
            if not valid:
                raise InputError(f"`{name}` must be {wanted}, but it is {value!r}.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(f"The option {name!r} is unknown. {suggest(name, known)}")
        return cls(**options)


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and int(value) > 0
