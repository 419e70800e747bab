"""Phase two: one base model for each outcome, whose residuals the paper puts down to the factor."""

from functools import partial
from typing import NamedTuple

import numpy as np

from iconet._arrays import Bools, Floats
from iconet.paper import _networks
from iconet.paper._inputs import Inputs, Targets
from iconet.paper._networks import Stored
from iconet.paper._numpy import NUMPY, by_rows


class Bases(NamedTuple):
    inputs: Inputs
    sees: Bools  # [outcome, input]: an outcome's own causes
    bounded: Bools  # [outcome]
    targets: Targets
    networks: Stored  # with a leading axis of outcomes

    def predict(self, causes: Floats) -> Floats:
        inputs, columns = self.inputs.of(causes), []
        for flat, seen, bounded in zip(self.networks.flat, self.sees, self.bounded, strict=True):
            layers = Stored(self.networks.widths, flat).layers()
            columns.append(by_rows(partial(_networks.base, NUMPY, layers, bounded=bounded), inputs * seen))
        return self.targets.scores(np.hstack(columns))
