"""A small model with an outcome of every family, written down by hand."""

import numpy as np
import pytest

from iconet.model._likelihood import Structure
from iconet.model._parameters import INDEX_FUNCTIONS, Parameters
from iconet.model.families import Continuous, Ordinal, ZeroInflated

FUNCTIONS, HIDDEN_UNITS = 4, 2


def ordinal(position, top):
    """The levels 0 to `top`, each with a piece of the link to itself."""
    fields = np.arange(-0.5, top + 1), np.full(top + 1, 0.5), 1.0, 0.0, float(top)
    return Ordinal(np.array([position]), *(np.asarray(field)[..., None, None] for field in fields))


@pytest.fixture(scope="session")
def families():
    """Of a score from 0 to 4, a continuous one, and a count from 0 to 5, which make four latent scores."""
    continuous = Continuous(np.array([1]), np.array([[False]]), np.zeros((1, 1)), np.ones((1, 1)))
    return ordinal(0, 4), continuous, ZeroInflated(ordinal(2, 5))


@pytest.fixture(scope="session")
def structure(families):
    return Structure(
        families, np.linspace(-6, 6, 121)[:, None], np.array([[0.7], [1], [1.3], [2]]), np.full((4, 1), 0.05)
    )


@pytest.fixture(scope="session")
def random_parameters():
    """With none that is 0, and a factor of degree 2."""

    def draw(rng, size=0.2):
        linear, directions = (4, 4, FUNCTIONS), (HIDDEN_UNITS, FUNCTIONS)
        index, hidden = (INDEX_FUNCTIONS, 4, 4, 1), (HIDDEN_UNITS, 4, 4, 1)
        shapes = linear, directions, index, hidden, (5, 1, 1), (2, 1, 1), (6, 1, 1)
        parameters = Parameters.of_parts([rng.normal(0, size, shape) for shape in shapes])
        return parameters._replace(directions=3 * parameters.directions, index=parameters.index / 4)

    return draw


@pytest.fixture(scope="session")
def random_functions():
    """The constant and three lines, [function, row]."""
    return lambda rng, rows: np.vstack([np.ones(rows), rng.normal(size=(FUNCTIONS - 1, rows))])
