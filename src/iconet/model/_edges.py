"""The mechanisms behind the study's edges: how each cause downstream follows its parents."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._panel import History
from iconet._scale import Scale
from iconet.model._estimator import Estimator, Scenarios
from iconet.model.waves import WavesModel


class Causes(NamedTuple):
    """Causes after a change. An ordinal answer only bounds a person's own noise, so those downstream are uncertain."""

    sure: Floats  # [row, cause]
    drawn: dict[int, Floats]  # in place of some of those, [row, scenario]

    def outcomes(self, estimator: Estimator, scenarios: Scenarios) -> Floats:
        """[row, outcome, scenario], with each scenario's own causes."""
        if not self.drawn:
            return estimator.outcomes(scenarios, self.sure)
        # A row's scenarios mostly agree on its causes, so each distinct set of them is worked out once.
        draws = np.stack(list(self.drawn.values()))  # [drawn cause, row, scenario]
        order = np.lexsort(draws)
        ranked = np.take_along_axis(draws, order[None], -1)
        is_new = np.pad((ranked[..., 1:] != ranked[..., :-1]).any(0), ((0, 0), (1, 0)), constant_values=True)
        rows = np.nonzero(is_new)[0]
        distinct = self.sure[rows]
        distinct[:, list(self.drawn)] = ranked[:, is_new].T
        found = estimator.outcomes(scenarios.take(rows), distinct)

        which = np.empty_like(order)  # [row, scenario]: its place among the distinct sets
        np.put_along_axis(which, order, is_new.cumsum().reshape(order.shape) - 1, -1)
        scenario = np.arange(order.shape[1]) % scenarios.count  # An estimator's only scenario serves them all.
        return found[which, :, scenario].swapaxes(1, 2)


@dataclass(frozen=True)
class Child:
    """One cause as an estimator's only outcome, so that a what-if keeps the person's rank in its noise."""

    position: int
    parents: Ints
    estimator: Estimator

    def abduce(self, causes: Floats, history: History | None = None) -> tuple[Scenarios, Floats]:
        """The person's own noise, and the answer that it gives back: [row, scenario]."""
        parents = causes[:, self.parents]
        scenarios: Scenarios
        if history and isinstance(self.estimator, WavesModel):
            scenarios = self.estimator.abduce(
                parents, causes[:, [self.position]], history.of_cause(self.position, self.parents)
            )
        else:
            scenarios = self.estimator.abduce(parents, causes[:, [self.position]])
        # In an order of its own, or the noise of every child and outcome would rise and fall together.
        scenarios = scenarios.shuffled(np.random.default_rng(self.position).permutation(scenarios.count))
        return scenarios, self.estimator.outcomes(scenarios, parents)[:, 0]

    def follow(self, scenarios: Scenarios, factual: Floats, changed: Causes, scale: Scale) -> Floats:
        """The child's answers, [row, scenario], on its scale. One already past an inferred end goes no further."""
        drawn = {at: changed.drawn[j] for at, j in enumerate(self.parents.tolist()) if j in changed.drawn}
        moved = Causes(changed.sure[:, self.parents], drawn).outcomes(self.estimator, scenarios)[:, 0] - factual
        old = changed.sure[:, [self.position]]
        new = old + (np.round(moved / scale.step) * scale.step if scale.step else moved)
        return new.clip(np.minimum(scale.low, old), np.maximum(scale.high, old))
