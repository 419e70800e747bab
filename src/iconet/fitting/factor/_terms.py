"""Every term that a model could have, with the prior that it gets.

A term adds its coefficient, times a feature of the causes, to a target: one latent score's predictor, the same
predictor of them all, a hidden unit's input, or a parameter that does not depend on the causes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._families import Chosen
from iconet.fitting.factor._features import Features, Shape
from iconet.fitting.factor._start import Start
from iconet.model._kinds import Kind
from iconet.model._parameters import INDEX_FUNCTIONS, LOADING, LOG_SPREAD, MEAN, Parameters

HIDDEN_UNITS = 8
INTERCEPT_SD, LINK_SD = 3.0, 0.2  # Of the normal priors of each predictor's constant, and of a link's smooth bends.


class Batch(NamedTuple):
    """Terms of one sort, whose share of non-zero coefficients and typical size are learnt from them all."""

    kind: Kind
    members: Ints
    is_last_resort: bool  # Hidden units, and terms of the noise, can pass for almost any other misfit.


@dataclass(frozen=True)
class Terms:
    """Arrays are [term], unless they say otherwise."""

    features: Features
    base: Parameters  # at coefficients of 0
    targets: csr_array  # [target, each entry of the parameters but for their last axis]
    target: Ints
    feature: Ints
    start: Floats  # the coefficients at which fitting starts
    normal_variance: Floats  # of the terms that have a plain normal prior, and else 0
    batches: list[Batch]  # of the terms that have a spike and a slab
    group: Ints  # Members of a group are in or out together.
    in_mean: Bools
    spreads: Ints  # the constants of the log spreads, for the latent scores that have one
    unit_outputs: Ints  # [hidden unit, use]
    unit_inputs: Ints  # [hidden unit, input]

    def change(self, coefficients: Floats) -> Parameters:
        """What these coefficients add to the parameters. It is linear in them."""
        used = np.flatnonzero(coefficients)
        shape = self.targets.shape[0], len(self.features.shape)
        table = csr_array((coefficients[used], (self.target[used], self.feature[used])), shape)
        entries, parts, done = (self.targets.T @ table @ self.features.mixing).toarray(), [], 0
        for part in self.base.parts():
            rows = slice(done, done := done + part[..., 0].size)
            parts.append(entries[rows, : part.shape[-1]].reshape(part.shape))
        return Parameters.of_parts(parts)

    def parameters(self, coefficients: Floats) -> Parameters:
        return Parameters.of_parts(list(map(np.add, self.base.parts(), self.change(coefficients).parts())))


def list_terms(features: Features, families: list[Chosen], start: Start, degree: int, is_gate: Bools) -> Terms:
    """`degree` is that of the polynomials in the factor, and 0 where there is none."""
    latents, predictors, functions = len(start.spread), degree + 2, features.mixing.shape[1]
    base = Parameters(
        linear=np.zeros((predictors, latents, functions)),
        directions=np.zeros((HIDDEN_UNITS, functions)),
        index=np.zeros((INDEX_FUNCTIONS, predictors, latents, 1)),
        hidden=np.zeros((HIDDEN_UNITS, predictors, latents, 1)),
        shapes=tuple(chosen.shape for chosen in families),
    )
    terms = _Lister(features, base)
    linear, directions, index, hidden, *of_families = terms.entries

    def owners(predictor: int) -> Ints:
        """A gate is only ever open or shut, so its spread is fixed."""
        return np.flatnonzero(~is_gate | (predictor != LOG_SPREAD))

    def add_features(kind: Kind, predictor: int, *shapes: Shape) -> None:
        """For each shape, a batch that all latent scores share, and one of each score's own."""
        own = owners(predictor)
        shared = [terms.new_target(linear[predictor, own], start.sharing[own])] if len(own) > 1 else []
        for shape in shapes:
            for targets in (shared, linear[predictor, own]):
                terms.add_batch(kind, targets, features.having(shape))

    def add_numbers(kind: Kind, entries: Ints, predictor: int) -> Ints:
        return terms.add_batch(
            kind, entries[:, predictor][:, owners(predictor)].ravel(), is_last_resort=entries is hidden
        )

    means, spreads = (terms.add(linear[at, owners(at)], variance=INTERCEPT_SD**2) for at in (MEAN, LOG_SPREAD))
    add_features(Kind.LINES, MEAN, Shape.LINE)
    add_features(Kind.CURVES, MEAN, Shape.POWER, Shape.CURVE, Shape.STEP)
    add_features(Kind.INTERACTIONS, MEAN, Shape.PRODUCT, Shape.WARPED_PRODUCT, Shape.SEARCHED_PRODUCT)
    in_mean = np.arange(len(terms.target))
    add_numbers(Kind.INTERACTIONS, index[1:], MEAN)
    unit_outputs = [add_numbers(Kind.INTERACTIONS, hidden, MEAN)]

    modifiers = [(Kind.SPREAD, LOG_SPREAD), *((Kind.PERSONAL, at) for at in range(LOADING, degree + 1))]
    for kind, predictor in modifiers:
        add_numbers(kind, index[:1], predictor)
        add_numbers(kind, index[1:], predictor)
        add_features(kind, predictor, Shape.WARPED_LINE, Shape.LINE, Shape.POWER)
        if predictor in (LOADING, LOG_SPREAD):
            unit_outputs.append(add_numbers(kind, hidden, predictor))
    if degree:
        # The same prior for all, which gives two outcomes equal loadings.
        terms.add(linear[LOADING], variance=1.0)
        terms.add_batch(Kind.SHAPE, linear[LOADING + 1 : LOG_SPREAD].ravel())
    for chosen, entries in zip(families, of_families, strict=True):
        smooth, single = (
            [terms.new_target(own, bend) for own, bends in zip(entries.T, each, strict=True) for bend in bends]
            for each in zip(*chosen.bends, strict=True)
        )
        terms.add(smooth, variance=LINK_SD**2)
        terms.add_batch(Kind.SHAPE, single, is_last_resort=True)
    inputs = features.having(Shape.CONSTANT, Shape.LINE)
    unit_inputs = terms.add(directions, inputs, variance=2 / len(inputs)).reshape(HIDDEN_UNITS, -1)

    # The start, as a table of targets by features.
    table = np.zeros((len(terms.weights), len(features.shape)))
    table[linear[MEAN][:, None], start.features] = start.coefficients
    table[linear[LOG_SPREAD], 0] = np.log(start.spread * (0.6 if degree else 1))
    if degree and start.factor is not None:
        table[linear[LOADING], 0], table[index[0, LOADING], 0] = start.factor
    target, feature = np.array(terms.target), np.array(terms.feature)
    return Terms(
        features,
        base,
        terms.targets(),
        target,
        feature,
        table[target, feature],
        np.array(terms.variance),
        terms.batches,
        np.unique(target * len(features.shape) + features.group[feature], return_inverse=True)[1],
        np.isin(np.arange(len(target)), in_mean) & ~np.isin(np.arange(len(target)), np.r_[means, spreads]),
        spreads,
        np.hstack([each.reshape(HIDDEN_UNITS, -1) for each in unit_outputs]),
        unit_inputs,
    )


class _Lister:
    """Collects targets and terms. The first targets are the parameters' own entries."""

    def __init__(self, features: Features, base: Parameters) -> None:
        sizes = np.cumsum([0, *(part[..., 0].size for part in base.parts())])
        self.entries = [np.arange(*sizes[at : at + 2]).reshape(part.shape[:-1]) for at, part in enumerate(base.parts())]
        self.weights: list[tuple[Ints, Floats]] = [(np.array([entry]), np.ones(1)) for entry in range(sizes[-1])]
        self.target: list[int] = []
        self.feature: list[int] = []
        self.variance: list[float] = []
        self.batches: list[Batch] = []

    def new_target(self, entries: Ints, weights: Floats) -> int:
        self.weights.append((entries, weights))
        return len(self.weights) - 1

    def add(self, targets: Ints | list[int], features: Ints | tuple[int] = (0,), variance: float = 0.0) -> Ints:
        """A term for each target and feature, by default the constant one. Returns their positions."""
        first = len(self.target)
        self.target += np.repeat(targets, len(features)).astype(int).tolist()
        self.feature += np.tile(features, len(targets)).astype(int).tolist()
        self.variance += [variance] * (len(self.target) - first)
        return np.arange(first, len(self.target))

    def add_batch(
        self, kind: Kind, targets: Ints | list[int], features: Ints | tuple[int] = (0,), is_last_resort: bool = False
    ) -> Ints:
        if len(members := self.add(targets, features)):
            self.batches.append(Batch(kind, members, is_last_resort or kind is Kind.SPREAD))
        return members

    def targets(self) -> csr_array:
        entries, weights = zip(*self.weights, strict=True)
        return csr_array((np.concatenate(weights), np.concatenate(entries), np.cumsum([0, *map(len, entries)])))
