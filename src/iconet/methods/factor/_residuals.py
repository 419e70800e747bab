"""The fitted people's residuals, regressed for what the penalty left of each average effect."""

from functools import partial

import jax
import numpy as np

from iconet._arrays import Floats
from iconet.methods._blocks import in_blocks
from iconet.methods._contract import Sample
from iconet.methods._remainder import Hats, Remainder
from iconet.methods.factor import _answers
from iconet.methods.factor._mechanism import Frame, Weights
from iconet.methods.factor._units import Units

_CHUNK = 1024  # People at once.


def remainder_of(frame: Frame, weights: Weights, units: Units, sample: Sample, filled: Floats) -> Remainder:
    """`filled` are the ways to complete the causes of the people with gaps, [person, fill, cause]."""
    hats, gaps = Hats.design(sample.causes, sample.cause_scales), np.isnan(sample.causes).any(1)
    held, moments = np.empty((len(sample.causes), len(hats.cause))), np.empty((2, *sample.outcomes.shape))
    for those, ways in ((~gaps, sample.causes[~gaps, None]), (gaps, filled)):
        held[those], moments[:, those] = hats.held(ways), _moments(jax.device_put((frame, weights)), units, ways)
    return Remainder.fit(hats, held, sample.outcomes, moments, sample.acts_on, sample.design)


def _moments(mechanism: tuple[Frame, Weights], units: Units, ways: Floats) -> Floats:
    """The mean and variance of the scores, [2, person, outcome], from causes as [person, fill, cause]."""
    anyone, found = _answers.anyone(*mechanism), [np.zeros((2, 0, len(units.order)))]
    for some in (ways[at : at + _CHUNK] for at in range(0, len(ways), _CHUNK)):
        rows = some.reshape(-1, some.shape[-1]) - units.origin
        (scores,) = in_blocks(
            partial(_answers.outcomes, *mechanism), rows, np.broadcast_to(anyone, (len(rows), *anyone.shape))
        )
        each = units.outcomes(scores).clip(*units.ends[..., None]).reshape(*some.shape[:2], *scores.shape[1:])
        found.append(np.stack([each.mean((1, 3)), each.var((1, 3))]))
    return np.hstack(found)
