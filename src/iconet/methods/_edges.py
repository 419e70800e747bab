"""The mechanisms behind the study's edges: how each cause downstream follows its parents, under either method."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._recipe import Recipe
from iconet._scale import Scale
from iconet._work import Progress
from iconet.methods._cause_model import CauseModel
from iconet.methods._contract import Method, Sample, Scenarios
from iconet.methods.factor import FactorMethod


class Causes(NamedTuple):
    """Causes after a change. An ordinal answer only bounds a person's own noise, so those downstream are uncertain."""

    sure: Floats  # [row, cause]
    drawn: dict[int, Floats]  # in place of some of those, [row, scenario]

    def outcomes(self, method: Method, scenarios: Scenarios) -> Floats:
        """[row, outcome, scenario], with each scenario's own causes. Those that agree are worked out together."""
        if not self.drawn:
            return method.outcomes(scenarios, self.sure)
        draws = np.stack(list(self.drawn.values()))
        order = np.lexsort(draws)
        ranked = np.take_along_axis(draws, order[None], -1)
        is_new = np.pad((ranked[..., 1:] != ranked[..., :-1]).any(0), ((0, 0), (1, 0)), constant_values=True)
        which, rows = np.empty_like(order), np.nonzero(is_new)[0]
        np.put_along_axis(which, order, is_new.cumsum().reshape(order.shape) - 1, -1)
        distinct = self.sure[rows]
        distinct[:, list(self.drawn)] = ranked[:, is_new].T
        found = method.outcomes(scenarios.only(rows), distinct)
        return found[which, :, np.arange(order.shape[1]) % found.shape[-1]].swapaxes(1, 2)


@dataclass(frozen=True)
class Child:
    """One cause as the default method's only outcome, so that a what-if keeps the person's rank in its noise."""

    position: int
    parents: Ints
    mechanism: FactorMethod

    @classmethod
    def fit(cls, sample: Sample, position: int, parents: Ints, seed: int, progress: Progress) -> Self:
        own = sample.of_cause(position, parents)
        cause_model = CauseModel.fit(own.causes, own.cause_scales)
        return cls(position, parents, FactorMethod.fit(own, cause_model, Recipe(), seed, progress))

    def abduce(self, causes: Floats, doubt: float) -> tuple[Scenarios, Floats]:
        """The person's own noise, and the answer that it gives back: [row, scenario]."""
        scenarios = self.mechanism.abduce(causes[:, self.parents], causes[:, [self.position]])
        # In an order of its own, or the noise of every child and outcome would rise and fall together.
        order = np.random.default_rng(self.position).permutation(scenarios.hidden.shape[-1])
        scenarios = scenarios._replace(hidden=scenarios.hidden[..., order])
        if doubt:
            scenarios = self.mechanism.doubted(scenarios, causes[:, self.parents], doubt)
        return scenarios, self.mechanism.outcomes(scenarios, causes[:, self.parents])[:, 0]

    def follow(self, scenarios: Scenarios, factual: Floats, changed: Causes, scale: Scale) -> Floats:
        """The child's answers, [row, scenario], on its scale. One already past an inferred end goes no further."""
        drawn = {at: changed.drawn[j] for at, j in enumerate(self.parents.tolist()) if j in changed.drawn}
        moved = Causes(changed.sure[:, self.parents], drawn).outcomes(self.mechanism, scenarios)[:, 0] - factual
        old = changed.sure[:, [self.position]]
        new = old + (np.round(moved / scale.step) * scale.step if scale.step else moved)
        return new.clip(np.minimum(scale.low, old), np.maximum(scale.high, old))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"position": np.array(self.position), "parents": self.parents, **self.mechanism.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(int(arrays["position"]), arrays["parents"], FactorMethod.from_arrays(arrays))
