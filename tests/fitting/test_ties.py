import numpy as np
import pytest

from iconet._design import Design
from iconet._scale import Scale
from iconet.fitting._imputer import fit_imputer
from iconet.fitting._ties import fit_ties
from iconet.model import Sample


def ties_of(causes, scales=None, weights=None):
    people, count = causes.shape
    scales, design = scales or [Scale()] * count, Design.simple(people)
    if weights is not None:
        design.weights[:] = weights
    outcomes = np.random.default_rng(1).normal(size=(people, 1))
    sample = Sample(causes, outcomes, scales, [Scale()], np.ones((count, 1), bool), np.ones(count, bool), design)
    return fit_ties(sample, fit_imputer(causes, outcomes, scales, design.weights))


@pytest.fixture
def chain():
    """a → b → c. Given the others, a has an SD of √½, and correlates ½ with b and 0 with c."""
    return np.random.default_rng(0).normal(size=(6000, 3)).cumsum(1)


def test_ties_are_the_partial_correlations_in_any_units(chain):
    sd, correlations = ties_of(chain * [1e-4, 1, 1e6] + [5, 1e7, 0]).given_the_others(0)
    assert sd == pytest.approx(1e-4 * 0.5**0.5, rel=0.03)
    assert correlations == pytest.approx([0, 0.5, 0], abs=0.03)


def test_a_weight_counts_as_so_many_copies(chain):
    weights = np.where(chain[:, 0] * chain[:, 2] > 0, 1, 4)
    weighted, copied = ties_of(chain, weights=weights), ties_of(chain.repeat(weights, 0))
    assert weighted.precision == pytest.approx(copied.precision, rel=1e-3)


def test_a_few_gaps_leave_the_ties_nearly_as_they_were(chain):
    gappy = np.where(np.random.default_rng(2).random(chain.shape) < 0.03, np.nan, chain)
    assert ties_of(gappy).given_the_others(0)[1] == pytest.approx(ties_of(chain).given_the_others(0)[1], abs=0.03)


def test_a_level_that_few_hold_leaves_no_trace(chain):
    scales = [Scale(), Scale(0, 2, 1, nominal=True), Scale(0, 1, 1)]
    usual = np.c_[chain[:, 0], chain[:, 1] > 1, np.zeros(len(chain))]
    rare = usual.copy()
    rare[np.flatnonzero(usual[:, 1] == 0)[:4], 1:] = 2, 1
    ties = ties_of(rare, scales)
    assert ties.precision == pytest.approx(ties_of(usual, scales).precision)
    assert np.isnan(ties.given_the_others(2)[0])
