import jax
import numpy as np
import pytest

from iconet.model._draws import PosteriorDraws
from iconet.model._likelihood import Conditional
from iconet.model._parameters import Parameters

ROWS, DRAWS = 7, 5


@pytest.fixture(scope="module")
def by_autodiff(structure):
    def change(estimate, deviation, functions, factor, noise):
        def latent(parameters):
            model = Conditional.of(structure, parameters.at(functions))
            return (model.centre(factor[None])[0] + model.spread * noise.T).T

        return jax.jvp(latent, (estimate,), (deviation,))[1]

    return jax.jit(jax.vmap(change, (None, 0, None, -1, -1), -1))


@pytest.mark.parametrize("held", [0, 0.5, 0.9], ids=["all vary", "half are 0", "most are 0"])
@pytest.mark.parametrize("seed", range(3))
def test_a_draw_moves_the_latent_scores_by_their_derivative_along_it(
    structure, random_parameters, random_functions, by_autodiff, seed, held
):
    rng = np.random.default_rng(seed)
    estimate = jax.tree.map(lambda part: part * (rng.random(part.shape) >= held), random_parameters(rng))
    deviations = Parameters.of_parts(
        [rng.normal(size=(DRAWS, *part.shape)) * (rng.random(part.shape) >= held) for part in estimate.parts()]
    )
    functions = random_functions(rng, ROWS)
    factor, noise = rng.normal(size=(ROWS, DRAWS)), rng.normal(size=(ROWS, 4, DRAWS))
    at = estimate.at(functions)
    model = Conditional.of(structure, at)
    found = PosteriorDraws(estimate, deviations).latent_change(model, at, functions, factor, noise)
    expected = np.asarray(by_autodiff(estimate, deviations, functions, factor, noise))
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-4)
