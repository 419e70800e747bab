"""From rows and parameters to a state-space model. docs/waves-method.md gives the formula.

The state has a stable coordinate for each outcome and one more for the gain, a drifting one for each outcome, and one
for what a single row's outcomes share. The parameters that mix them are Cholesky factors of their covariances.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import roots_hermitenorm

from iconet._arrays import Floats
from iconet._panel import Panel
from iconet.model.families import Ordinal
from iconet.model.waves._courses import Courses
from iconet.model.waves._kalman import Dynamics, Normal
from iconet.model.waves._propagation import System
from iconet.model.waves._steps import Steps
from iconet.model.waves._terms import Terms

# Gauss-Hermite nodes of the size of a person's noise, in SDs. With many rows, a person falls into one of these classes.
NODES, _WEIGHTS = roots_hermitenorm(5)
LEAST_NOISE = 0.05**2  # A variance, without which a site could be as sharp as its score's interval.


class Parameters(NamedTuple):
    coefficients: Floats  # [outcome, column] of `Rows.columns`
    level: Floats  # [outcome, outcome]
    level_by_size: Floats  # [outcome]: its slope in the node
    gain: Floats  # [outcome + 1]: its slopes in the levels' coordinates, and the SD of the rest
    gain_by_size: Floats  # []
    gain_by_traits: Floats  # [trait]
    drift: Floats  # [outcome, outcome]
    log_rate: Floats  # []: of the drift's decay, for each unit of time
    shared: Floats  # [outcome]: loadings on what a row's outcomes share
    log_noise: Floats  # [outcome]: of the SD of own noise
    size: Floats  # [outcome]: the SD between people of the log of the size of their drift and noise
    shape: Floats  # [piece, outcome, 1]: the links' log slopes


class State(NamedTuple):
    """Where the state's parts lie."""

    stable: slice
    levels: slice
    drift: slice
    shared: int

    @classmethod
    def of(cls, outcomes: int) -> Self:
        return cls(slice(outcomes + 1), slice(outcomes), slice(outcomes + 1, 2 * outcomes + 1), 2 * outcomes + 1)


class Rows(NamedTuple):
    """Some people's rows in the order of their steps, with all that the parameters do not touch."""

    steps: Steps
    time: Floats  # [row]
    features: Normal  # [row, feature] of the causes, with their gaps filled
    # [row, column]: the terms, those of followed causes less what is usual for the person; what is usual; how far their
    # average of each line lies from that; the background; and a constant.
    columns: Floats
    traits: Floats  # [person, trait]: what is usual for them of each line
    scores: Floats  # [outcome, row]


class Structure(NamedTuple):
    terms: Terms
    courses: Courses
    family: Ordinal

    def rows(self, panel: Panel) -> Rows:
        steps, terms = Steps.of(panel), self.terms
        _, time, causes, outcomes = panel.take(steps.rows)
        features, usual, average = self.courses.complete(steps, terms.causes.of(causes))
        own = terms.of(features.mean, time)
        own[:, terms.tied] -= usual[:, terms.tied][steps.person]
        of_people = np.c_[usual[:, terms.tied], (average - usual)[:, terms.tied_lines]]
        columns = np.c_[own, of_people[steps.person], terms.background(features.mean, time), np.ones(len(time))]
        return Rows(steps, time, features, columns, usual[:, terms.causes.is_line], self.family.encode(outcomes.T))

    def tied_levels(self, rows: Rows, coefficients: Floats) -> Floats:
        """The part of each stable level that the person's usual causes tell, beyond their effect: [person, outcome]."""
        terms, first_rows = self.terms, rows.columns[: len(rows.steps.people)]
        of_people = len(terms.feature) + np.arange(len(terms.tied) + len(terms.tied_lines))
        effects = first_rows[:, of_people[: len(terms.tied)]] @ coefficients[:, terms.tied].T
        return first_rows[:, of_people] @ coefficients[:, of_people].T - effects

    def unknown_effects(self, rows: Rows, coefficients: Floats) -> Floats:
        """The variance that gaps in the followed causes add to a row's noise, [outcome, row]."""
        tied = self.terms.tied
        return coefficients[:, tied] ** 2 @ rows.features.variance[:, tied].T


class Parts(NamedTuple):
    """What a state-space model is made of. Arrays are [outcome, row or 1, node or 1]."""

    parameters: Parameters
    effect: Floats  # of how far the followed causes lie from what is usual for the person
    gain: Floats  # [row, node]: its prior mean
    size: Floats  # of the drift and the noise
    noise: Floats  # the variance of own noise
    offset: Floats  # the prior mean of the latent score

    @classmethod
    def of(cls, structure: Structure, rows: Rows, at: Parameters) -> Self:
        tied, size = structure.terms.tied, np.exp(at.size[:, None, None] * NODES)
        effect = (at.coefficients[:, tied] @ rows.columns[:, tied].T)[..., None]
        gain = 1 + (rows.traits @ at.gain_by_traits)[rows.steps.person, None] + at.gain_by_size * NODES
        offset = (at.coefficients @ rows.columns.T)[..., None] + at.level_by_size[:, None, None] * NODES
        noise = np.exp(2 * at.log_noise)[:, None, None] * size**2
        return cls(at, effect, gain, size, noise, offset + (gain - 1) * effect)

    def system(self, family: Ordinal, rows: Rows, unknown_effects: Floats) -> System:
        at, state = self.parameters, State.of(len(self.effect))
        design = np.empty((len(self.effect), state.shared + 1, *self.gain.shape))
        design[:, state.stable] = self.effect[:, None] * at.gain[:, None, None]
        design[:, state.levels] += at.level[..., None, None]
        design[:, state.drift] = self.size[:, None] * at.drift[..., None, None]
        design[:, state.shared] = self.size * at.shared[:, None, None]

        decay = np.ones(design.shape[1:])
        decay[state.drift], decay[state.shared] = np.exp(-np.exp(at.log_rate) * rows.steps.elapsed)[:, None], 0
        low, high = (end[..., None] - self.offset for end in family.observe(at.shape, rows.scores, 0.0, 1.0))
        noise = self.noise + LEAST_NOISE + unknown_effects[..., None]
        return System(Dynamics(rows.steps, design, decay), low, high, noise, np.log(_WEIGHTS / _WEIGHTS.sum()))
