"""Outcome families: how a score arises from latent scores."""

from iconet.model.families._continuous import Continuous
from iconet.model.families._interface import Family, Observation
from iconet.model.families._ordinal import Ordinal
from iconet.model.families._zero_inflated import ZeroInflated

#: By their names in the model file, in the order in which a model holds them.
FAMILIES: dict[str, type[Family]] = {"ordinal": Ordinal, "continuous": Continuous, "zero_inflated": ZeroInflated}

__all__ = ["FAMILIES", "Continuous", "Family", "Observation", "Ordinal", "ZeroInflated"]
