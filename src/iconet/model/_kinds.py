"""The kinds of term that a model can have."""

from enum import Enum


class Kind(Enum):
    """Simplest first. The values are what a user reads, and the order is part of the model file's format."""

    LINES = "straight-line effects"
    CURVES = "curved effects"
    INTERACTIONS = "interactions between causes"
    PERSONAL = "effects that depend on the factor"
    SPREAD = "noise whose size depends on the causes"
    SHAPE = "skewed or heaped scores"
    ZEROS = "a second part for the spike at zero"
