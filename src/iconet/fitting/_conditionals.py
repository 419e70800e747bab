"""Each cause's model given the others: forward selection of its terms by score tests.

A term enters when its χ² exceeds Akaike's 2 plus −2 log of its prior probability, so about as few chance terms enter
among many candidates as among few (the risk inflation criterion: Foster and George 1994, Annals of Statistics 22).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting._multinomial import Multinomial
from iconet.model._bins import CONSTANT, FIRST_INDICATOR, SCORE, SCORE_SQUARED, VALUE, VALUE_SQUARED, Bins
from iconet.model._imputation import Conditional, regressions

FEW_LEVELS = 16  # An ordered cause with no more may really be unordered groups, and gets an indicator of each.
# Limits on the work: the terms of each kind that get an exact test in a round, and the rounds.
SHORTLIST, ROUNDS = 12, 8

# Here a term is three numbers: its T, a row of the cause's own basis, and its F and G, rows of the features.
# These two follow the features of the table's columns.
_INDEX, _ONE = -2, -1


class Candidates:
    """The functions of every column of a table, from which terms are made. A gap counts as the mean."""

    def __init__(self, table: Floats, bins: Sequence[Bins], precision: Floats, weights: Floats) -> None:
        self._bins, self._precision, self._weights = bins, precision, weights
        # With many causes, screening a step at each bin of each would take too long.
        functions = [_functions(own, step_every=1 + len(bins) // 25) for own in bins]
        self._cause = np.repeat(np.arange(len(bins)), [len(own) for own in functions])
        self._function = np.concatenate(functions)
        self._cost = np.concatenate([_costs(own) for own in functions])
        self._in_products = np.concatenate([np.isin(functions[j], _factors(own)) for j, own in enumerate(bins)])
        pairs = zip(self._cause.tolist(), self._function, strict=True)
        self._features = np.array([bins[j].evaluate(bins[j].basis[function], table[:, j]) for j, function in pairs])
        self._variances = self._features.var(1)
        self._rough = self._features.astype(np.float32)  # enough for screening, which takes longest at many causes
        self._indices, self._left_out_indices = _indices(self._features[self._function == SCORE], precision, weights)

    def fit(self, cause: int, answers: Floats) -> Conditional:
        """From the people who gave `answers`, [person]."""
        model, terms = self._linear(cause, answers).maximised(), np.array([[SCORE, _INDEX, _ONE]])
        for _ in range(ROUNDS):
            singles, single_costs = self._single_terms(cause, model, terms)
            products, product_costs = self._products(cause, model)
            shortlist, costs = np.concatenate([singles, products]), np.concatenate([single_costs, product_costs])
            predictors = self._predictors(cause, shortlist)
            chosen = _forward_selection(model.with_terms(shortlist[:, 0], predictors), 2 + costs)
            if not chosen:
                break
            model = model.with_terms(shortlist[chosen, 0], predictors[chosen]).maximised()
            terms = np.concatenate([terms, shortlist[chosen]])
        # The index fits its own sample too well, so its slopes are refitted to one that leaves each person out.
        of_index = terms[:, 1] == _INDEX
        predictors = np.where(of_index[:, None], self._left_out_indices[cause], model.predictors)
        model = replace(model, predictors=predictors).maximised(fixed=~of_index)
        slopes = model.coefficients[of_index] @ model.basis[terms[of_index, 0]]
        own, first, second = terms[~of_index].T
        causes, functions = np.append(self._cause, cause), np.append(self._function, CONSTANT)
        named = np.c_[own, causes[first], functions[first], causes[second], functions[second]]
        return Conditional(model.intercepts, slopes, named, model.coefficients[~of_index])

    def _linear(self, cause: int, answers: Floats) -> Multinomial:
        """The model of the index alone, started where jointly normal scores would put it."""
        bins, slope = self._bins[cause], self._precision[cause, cause]
        observed = (bins.nearest(answers) == np.arange(len(bins.values))[:, None]).astype(float)
        start = np.append((1 - slope) * bins.scores**2 / 2, slope)
        weights, index = self._weights * bins.covers(answers), self._indices[[cause]]
        return Multinomial(observed, weights, np.log(bins.shares), bins.basis, np.array([SCORE]), index, start)

    def _predictors(self, cause: int, terms: Ints) -> Floats:
        """F · G, [term, person]."""
        first, second = terms[:, 1], terms[:, 2]
        predictors = np.tile(self._indices[cause], (len(terms), 1))
        predictors[first != _INDEX] = self._features[first[first != _INDEX]]
        predictors[second != _ONE] *= self._features[second[second != _ONE]]
        return predictors

    def _single_terms(self, cause: int, model: Multinomial, terms: Ints) -> tuple[Ints, Floats]:
        """The likeliest terms T · F, and −2 log of their prior probabilities."""
        own, index = _functions(self._bins[cause], step_every=1), self._indices[cause]
        features = np.append(np.arange(len(self._cause)), _INDEX)
        residuals = (model.basis[own] @ model.residuals).astype(np.float32)
        scores = np.c_[residuals @ self._rough.T, residuals @ index]
        statistics = _rough_test(scores, residuals, np.append(self._variances, index.var()))
        # A cause that has a term already need not be picked from among the others again.
        linked = np.isin(self._cause, self._cause[terms[:, 1:][terms[:, 1:] >= 0]])
        costs = np.where(self._cause == cause, np.inf, self._cost + np.where(linked, 0, 2 * np.log(len(self._bins))))
        costs = _costs(own)[:, None] + np.append(costs, 0)
        # Smooth terms of such a cause are nearly collinear with the model's, which hides them from the rough test.
        hidden = np.outer(own < FIRST_INDICATOR, np.append(linked & (self._function < FIRST_INDICATOR), True))
        best = np.concatenate([_largest(np.where(kind, statistics - costs, -np.inf)) for kind in (hidden, ~hidden)])
        rows, columns = np.unravel_index(best, costs.shape)
        return np.c_[own[rows], features[columns], np.full(len(rows), _ONE)], costs[rows, columns]

    def _products(self, cause: int, model: Multinomial) -> tuple[Ints, Floats]:
        """The same for terms T · F · G. Every pair is tried, since in a product neither need matter alone."""
        own, features = _factors(self._bins[cause]), np.flatnonzero(self._in_products & (self._cause != cause))
        pairs = self._cause[features, None] < self._cause[features]
        if not pairs.any():
            return np.zeros((0, 3), int), np.zeros(0)
        residuals, rough = (model.basis[own] @ model.residuals).astype(np.float32), self._rough[features]
        scores = np.stack([rough * each @ rough.T for each in residuals])
        statistics = _rough_test(scores, residuals, np.outer(self._variances[features], self._variances[features]))
        rows, first, second = np.unravel_index(_largest(np.where(pairs, statistics, -np.inf)), scores.shape)
        cost = 2 * np.log(2 * len(own) * pairs.sum())
        return np.c_[own[rows], features[first], features[second]], np.full(len(rows), cost)


def _rough_test(scores: Floats, residuals: Floats, variances: Floats) -> Floats:
    """χ² as if predictors and residuals were independent. The 1 keeps one person in a rare cell from counting."""
    return scores**2 / (np.multiply.outer((residuals**2).sum(1), variances) + 1)


def _forward_selection(model: Multinomial, penalties: Floats) -> list[int]:
    """Which of the model's last terms enter, one at a time, in the quadratic approximation of its likelihood."""
    kept = len(model.parameters) - len(penalties)
    information, score = model.information, model.score
    # Where people's scores vary more than the model expects (outliers, survey weights), so does the test's.
    inflation = np.maximum((model.contributions[-len(penalties) :] ** 2).sum(1) / np.diag(information)[kept:], 1)
    explained = np.linalg.solve(information[:kept, :kept], information[:kept, kept:]).T
    score = score[kept:] - explained @ score[:kept]
    information = information[kept:, kept:] - explained @ information[:kept, kept:]
    chosen: list[int] = []
    for _ in penalties:
        gains = score**2 / np.diag(information).clip(1e-9) / inflation - penalties
        best = int(np.argmax(gains.round(6)))
        if gains[best] <= 0:
            break
        chosen.append(best)
        along = information[best] / information[best, best]
        score, information = score - along * score[best], information - np.outer(along, information[best])
    return chosen


def _indices(scores: Floats, precision: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each cause's index, [cause, person], and what it would be had the person not been in its regression."""
    indices, pulls = regressions(precision) @ scores, precision @ scores
    distances = (scores * pulls).sum(0) - pulls**2 / np.diag(precision)[:, None]  # Mahalanobis, in the other causes
    leverage = (weights * distances / (len(weights) + len(precision))).clip(0, 0.9)
    return indices, scores - (scores - indices) / (1 - leverage)


def _functions(bins: Bins, step_every: int) -> Ints:
    """The rows of a cause's basis that its terms may use."""
    size = len(bins.values)
    if size <= 2:
        return np.array([SCORE])
    indicators = FIRST_INDICATOR + np.arange(size)
    if bins.nominal:
        return np.r_[SCORE, indicators]
    steps = size + indicators
    if size <= FEW_LEVELS:  # A step at either end would repeat an indicator.
        return np.r_[SCORE, VALUE, VALUE_SQUARED, indicators, steps[2:-1]]
    return np.r_[SCORE, VALUE, SCORE_SQUARED, VALUE_SQUARED, steps[1::step_every]]


def _factors(bins: Bins) -> Ints:
    """The rows of a cause's basis that may enter products."""
    if bins.nominal and 2 < len(bins.values) <= FEW_LEVELS:
        return FIRST_INDICATOR + np.arange(len(bins.values))
    return np.array([SCORE if bins.nominal or len(bins.values) <= 2 else VALUE])


def _costs(functions: Ints) -> Floats:
    """−2 log of each function's prior probability: the smooth ones share a half, and so do the indicators or steps."""
    kind = (functions >= FIRST_INDICATOR).astype(int)
    sizes = np.bincount(kind)
    return 2 * np.log(len(sizes) * sizes[kind])


def _largest(values: Floats) -> Ints:
    """The flat positions of the SHORTLIST largest finite values, in the order of their positions."""
    flat = values.ravel()
    top = np.sort(np.argpartition(-flat, min(SHORTLIST, len(flat) - 1))[:SHORTLIST])
    return top[np.isfinite(flat[top])]
