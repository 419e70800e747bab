"""Phase two: one base model for each outcome, whose residuals the paper puts down to the factor."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from scipy.special import logit

from iconet._arrays import Bools, Floats
from iconet._recipe import Recipe
from iconet.methods._blocks import in_blocks
from iconet.methods._contract import Sample
from iconet.methods.paper import _networks
from iconet.methods.paper._inputs import Inputs, Targets
from iconet.methods.paper._networks import Layers, Stored
from iconet.methods.paper._training import training


class Bases(NamedTuple):
    inputs: Inputs
    sees: Bools  # [outcome, input]: an outcome's own causes
    bounded: Bools  # [outcome]
    targets: Targets
    networks: Stored  # with a leading axis of outcomes

    def predict(self, causes: Floats) -> Floats:
        networks = jax.device_put((self.networks.layers(), self.sees, self.bounded))
        return self.targets.scores(in_blocks(partial(_predict, *networks), self.inputs.of(causes))[0])


def train_bases(sample: Sample, recipe: Recipe, rng: np.random.Generator) -> Iterator[tuple[float, Bases]]:
    """Yields the share done and the models so far."""
    inputs = Inputs.fit(sample)
    sees = sample.acts_on[inputs.cause].T
    bounded = np.array([np.isfinite(scale.high - scale.low) for scale in sample.outcome_scales])
    targets = Targets.fit(sample.outcomes, bounded)
    values, runs = inputs.of(sample.causes), []
    for seen, sigmoid, target, own in zip(
        sees, bounded, targets.of(sample.outcomes).T, rng.spawn(len(sees)), strict=True
    ):
        layers = _networks.fresh([len(seen), *recipe.base_layers, 1], own)
        layers[-1][1][:] = logit(target.mean()) if sigmoid else 0
        tables = [values * seen, np.full((len(target), 1), sigmoid)]
        runs.append(
            training(
                _networks.base, layers, tables, target[:, None], sample.design.weights, recipe.base_epochs, recipe, own
            )
        )

    def advance(run: Iterator[tuple[float, Layers]]) -> tuple[float, Stored]:
        done, layers = next(run)
        return done, Stored.of(layers)

    done = 0.0
    with ThreadPoolExecutor() as pool:  # One such network is too small to keep two cores busy.
        while done < 1:
            (done, *_), stored = zip(*pool.map(advance, runs), strict=True)
            networks = Stored(stored[0].widths, np.stack([each.flat for each in stored]))
            yield done, Bases(inputs, sees, bounded, targets, networks)


@jax.jit
def _predict(layers: Layers, sees: Array, bounded: Array, inputs: Array) -> tuple[Array]:
    return (jax.vmap(_networks.base)(layers, inputs.T * sees[..., None], bounded)[:, 0].T,)
