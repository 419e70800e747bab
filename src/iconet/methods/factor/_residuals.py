"""The fitted people's residuals, regressed for what the penalty left of each average effect."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._work import on_all_cores
from iconet.methods._cause_model import CauseModel
from iconet.methods._contract import Everyone, Sample
from iconet.methods._hats import Hats
from iconet.methods._remainder import Remainder, Residuals
from iconet.methods.factor._answers import Answerer
from iconet.methods.factor._likelihood import FILLS
from iconet.methods.factor._units import Units

_CHUNK = 4096  # People at once.
_KEPT_CELLS = 20_000_000  # People times hats, up to which they stay in memory between the regression's two passes.


def remainder_of(answerer: Answerer, units: Units, sample: Sample, cause_model: CauseModel) -> Remainder:
    hats = Hats.design(sample.causes, sample.cause_scales)
    everyone = sample.everyone or Everyone(sample.design, lambda: iter([(sample.causes, sample.outcomes)]))

    def chunks() -> Iterator[tuple[Ints, Floats, Floats]]:
        for rows, causes, outcomes in everyone.placed():
            people = np.arange(rows.start, rows.stop)
            for at in (slice(start, start + _CHUNK) for start in range(0, len(people), _CHUNK)):
                yield people[at], causes[at], outcomes[at]

    def residuals(chunk: tuple[Ints, Floats, Floats]) -> Residuals:
        people, causes, outcomes = chunk
        held, moments = np.empty((len(causes), len(hats.cause))), np.empty((2, *outcomes.shape))
        gaps = np.isnan(causes).any(1)
        for those, ways in ((~gaps, causes[~gaps, None]), (gaps, cause_model.fill(causes[gaps], FILLS))):
            if those.any():
                held[those], moments[:, those] = hats.held(ways), _moments(answerer, units, ways)
        return Residuals(people, held, outcomes, *moments)

    small = len(everyone.design.weights) * len(hats.cause) <= _KEPT_CELLS
    kept = list(on_all_cores(residuals, chunks())) if small else []

    def each(work: Callable[[Residuals], Any]) -> Iterator[Any]:
        return on_all_cores(work, kept) if small else on_all_cores(lambda chunk: work(residuals(chunk)), chunks())

    return Remainder.fit(hats, each, sample.acts_on, everyone.design)


def _moments(answerer: Answerer, units: Units, ways: Floats) -> Floats:
    """The mean and variance of the scores, [2, person, outcome], from causes as [person, fill, cause]."""
    rows = ways.reshape(-1, ways.shape[-1]) - units.origin
    scores = answerer.outcomes(rows, np.broadcast_to(answerer.anyone, (len(rows), *answerer.anyone.shape[1:])))
    each = units.outcomes(scores).clip(*units.ends[..., None]).reshape(*ways.shape[:2], *scores.shape[1:])
    return np.stack([each.mean((1, 3)), each.var((1, 3))])
