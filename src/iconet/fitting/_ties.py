"""Fitting the ties between causes: the weighted covariance of their linear terms, a gap taking its expected value."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from iconet._arrays import Floats
from iconet._scale import Scale
from iconet._work import on_all_cores, one_blas_thread
from iconet.fitting._binning import LEAST_PER_BIN
from iconet.model import Imputer, Sample, Ties

IMPUTATIONS = 8
_CHUNK = 4096  # People at once, which bounds the memory.
_RIDGE = 1e-7  # Keeps the inverse finite where traits that are only adjusted for follow from each other.

#: From one cause's values, of any shape, to its linear terms along a new last axis.
_Coding: TypeAlias = Callable[[Floats], Floats]


def fit_ties(sample: Sample, imputer: Imputer) -> Ties:
    usable = ~np.isnan(sample.outcomes).all(1) & (sample.design.weights > 0)
    causes, weights = sample.causes[usable], sample.design.weights[usable] / sample.design.weights[usable].sum()
    codings = [_coding(x[~np.isnan(x)], scale) for x, scale in zip(causes.T, sample.cause_scales, strict=True)]

    def moments(start: int) -> Floats:
        """The weighted sums of squares and products of 1 and the terms."""
        people = slice(start, start + _CHUNK)
        terms = _expected_terms(causes[people], codings, imputer)
        terms = np.c_[np.ones(len(terms)), terms]
        return (terms.T * weights[people]) @ terms

    with one_blas_thread():
        sums = np.sum(list(on_all_cores(moments, range(0, len(causes), _CHUNK))), 0)
    covariance = (sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:])) / (1 - weights @ weights)
    widths = [coding(np.zeros(1)).shape[-1] for coding in codings]
    return Ties(np.repeat(np.arange(len(codings)), widths), _inverse(covariance))


def _coding(answers: Floats, scale: Scale) -> _Coding:
    """No term rests on fewer than LEAST_PER_BIN people, whose other answers its covariances would give away."""
    ordered, fewest = np.sort(answers), min(LEAST_PER_BIN, (len(answers) + 1) // 2)
    if not scale.nominal and fewest and ordered[fewest - 1] < ordered[-fewest]:
        centre = answers.mean()
        return lambda values: (values - centre)[..., None]
    levels, holders = np.unique(answers, return_counts=True)
    common = levels[holders >= LEAST_PER_BIN]
    if scale.nominal and len(common) > 1:
        commonest = levels[holders.argmax()]
        return lambda values: 1.0 * (np.where(np.isin(values, common), values, commonest)[..., None] == common[1:])
    return lambda values: np.zeros((*values.shape, 1))


def _expected_terms(causes: Floats, codings: list[_Coding], imputer: Imputer) -> Floats:
    """[person, term]."""
    terms = np.hstack([coding(causes[:, j]) for j, coding in enumerate(codings)])
    if (gaps := np.isnan(causes).any(1)).any():
        values, log_weights = imputer.impute(causes[gaps], IMPUTATIONS)
        chances = np.exp(log_weights)[..., None]
        terms[gaps] = np.hstack([(chances * coding(values[..., j])).sum(1) for j, coding in enumerate(codings)])
    return terms


def _inverse(covariance: Floats) -> Floats:
    """Whatever the units, and with zeros for a term that does not vary."""
    variances = np.diag(covariance)
    scales = np.divide(1, np.sqrt(variances.clip(0)), out=np.zeros(len(variances)), where=variances > 0)
    units = np.outer(scales, scales)
    return np.linalg.inv(covariance * units + _RIDGE * np.eye(len(units))) * units
