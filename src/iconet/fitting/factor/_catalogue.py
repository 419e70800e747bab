"""Every term that a model could have, sorted into batches."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from iconet._arrays import Bools, Floats, Ints
from iconet.fitting.factor._faint_noise import OwnNoise
from iconet.fitting.factor._families import Chosen
from iconet.fitting.factor._features import Features, Shape
from iconet.fitting.factor._heredity import Heredity
from iconet.fitting.factor._hidden_units import HIDDEN_UNITS, HiddenUnits
from iconet.fitting.factor._start import Start
from iconet.fitting.factor._terms import Batch, Terms
from iconet.model._kinds import Kind
from iconet.model._likelihood import Structure
from iconet.model._parameters import INDEX_FUNCTIONS, LOADING, LOG_SPREAD, MEAN, Parameters

# Of the normal priors. A latent score has a standard deviation near 1, and so has every constant but the mean's.
MEAN_SD, LINK_SD = 3.0, 0.2

_OF_MEAN = {
    **dict.fromkeys([Shape.SQUARE, Shape.CUBE, Shape.CURVE, Shape.STEP], Kind.CURVES),
    **dict.fromkeys(
        [Shape.PRODUCT, Shape.WARPED_PRODUCT, Shape.RISK_PRODUCT, Shape.SEARCHED_PRODUCT], Kind.INTERACTIONS
    ),
}
_UNUSUAL = Shape.CUBE, Shape.WARPED_PRODUCT
_OF_OTHER_PREDICTORS = [Shape.WARPED_LINE], [Shape.LINE], [Shape.SQUARE, Shape.CUBE]
_CONSTANT = (0,)  # the feature


def list_terms(
    features: Features, families: list[Chosen], start: Start, structure: Structure, degree: int, changeable: Bools
) -> Terms:
    """`degree` is that of the polynomials in the factor, and 0 where there is none."""
    latents, predictors, functions = len(start.spread), degree + 2, features.mixing.shape[1]
    base = Parameters(
        linear=np.zeros((predictors, latents, functions)),
        directions=np.zeros((HIDDEN_UNITS, functions)),
        index=np.zeros((INDEX_FUNCTIONS, predictors, latents, 1)),
        hidden=np.zeros((HIDDEN_UNITS, predictors, latents, 1)),
        shapes=tuple(chosen.shape for chosen in families),
    )
    terms = _Collector(base)
    linear, directions, index, hidden, of_families = terms.entries
    every, has_spread = np.arange(latents), np.sort(structure.main_scores)  # A gate is only ever open or shut.

    def own_and_shared(kind: Kind, entries: Ints, weights: Floats, shapes: list[Shape], is_usual: bool) -> Ints:
        """A batch of each latent score's own terms, and one that all share: [each and then all, feature]."""
        chosen, targets = features.having(*shapes), [entries]
        if len(entries) > 1:
            targets.append(np.array([terms.new_target(entries, weights)]))
        return np.vstack([terms.add_batch(kind, each, chosen, is_usual=is_usual) for each in targets])

    # The means. Their other terms are shared along the factor, where each outcome's own would hide the others'.
    terms.add(linear[MEAN], variance=MEAN_SD**2)
    lines = own_and_shared(Kind.LINES, linear[MEAN], start.along_means, [Shape.LINE], True)
    of_mean = {
        shape: own_and_shared(kind, linear[MEAN], start.along_factor, [shape], shape not in _UNUSUAL)
        for shape, kind in _OF_MEAN.items()
    }
    # The second bend is left out: near 0 it is a straight line, and could take the lines' place.
    terms.add_batch(Kind.INTERACTIONS, index[1, MEAN], is_usual=True)
    unit_outputs = [terms.add_batch(Kind.INTERACTIONS, hidden[:, MEAN].ravel(), is_usual=True, is_last_resort=True)]

    # The spreads, the loadings, and the coefficients of the factor's higher polynomials.
    spreads, gains = terms.add(linear[LOG_SPREAD, has_spread], variance=1.0).ravel(), np.zeros(0, int)
    for predictor in (LOG_SPREAD, *range(LOADING, degree + 1)):
        kind, own = (Kind.SPREAD, has_spread) if predictor == LOG_SPREAD else (Kind.PERSONAL, every)
        scaling = terms.add_batch(kind, index[0, predictor, own])
        terms.add_batch(kind, index[1:, predictor, own].ravel())
        for shapes in _OF_OTHER_PREDICTORS:
            own_and_shared(kind, linear[predictor, own], start.along_factor[own], shapes, False)
        if predictor in (LOADING, LOG_SPREAD):
            unit_outputs.append(terms.add_batch(kind, hidden[:, predictor, own].ravel(), is_last_resort=True))
        if predictor == LOADING:
            gains = scaling.ravel()
            terms.add(linear[LOADING], variance=1.0)  # The same for all, which gives two outcomes equal loadings.
            terms.add_batch(Kind.SHAPE, linear[LOADING + 1 : LOG_SPREAD].ravel(), is_usual=True)

    for chosen, entries in zip(families, of_families, strict=True):
        smooth, single = (
            [terms.new_target(own, bend) for own, bends in zip(entries.T, each, strict=True) for bend in bends]
            for each in zip(*chosen.bends, strict=True)
        )
        terms.add(smooth, variance=LINK_SD**2)
        terms.add_batch(Kind.SHAPE, single, is_usual=True, is_last_resort=True)
    unit_inputs = terms.add(directions, features.having(Shape.CONSTANT, Shape.LINE))

    starts = np.zeros((len(terms.weights), len(features.shape)))  # [target, feature]
    starts[linear[MEAN][:, None], start.features] = start.coefficients
    units = slice(len(start.directions))
    starts[directions[units, None], features.having(Shape.CONSTANT, Shape.LINE)] = start.directions
    starts[hidden[units, MEAN], 0] = start.unit_weights
    starts[linear[LOG_SPREAD], 0] = np.log(start.spread * (0.6 if degree else 1))
    if degree and start.factor is not None:
        starts[linear[LOADING], 0], starts[index[0, LOADING], 0] = start.factor

    target, feature = np.array(terms.target), np.array(terms.feature)
    bends = np.r_[of_mean[Shape.CURVE][-1], of_mean[Shape.WARPED_PRODUCT][-1]]
    heredity = Heredity(
        own_lines=lines[:latents],
        shared_lines=lines[latents:].ravel(),
        sharing=start.along_means,
        line_causes=features.causes[feature[lines[0]], 0],
        bends=bends,
        bend_causes=features.causes[feature[bends]],
        gains=gains,
        index_scale=start.index_scale,
        siblings=np.hstack(list(of_mean.values())),
    )
    return Terms(
        features=features,
        base=base,
        targets=terms.targets(),
        target=target,
        feature=feature,
        start=starts[target, feature],
        normal_variance=np.array(terms.variance),
        batches=terms.batches,
        heredity=heredity,
        can_change=np.r_[changeable, False][features.causes[feature]].any(1),
        kurtosis=start.kurtosis[feature],
        noise=OwnNoise(spreads, structure.is_continuous),
        units=HiddenUnits(unit_inputs, np.hstack([each.reshape(HIDDEN_UNITS, -1) for each in unit_outputs])),
    )


class _Collector:
    """Collects targets and terms. The first targets are the parameters' own `entries`."""

    def __init__(self, base: Parameters) -> None:
        ends = np.cumsum([0, *(part[..., 0].size for part in base.parts())])
        numbered = [np.arange(*ends[at : at + 2]).reshape(part.shape[:-1]) for at, part in enumerate(base.parts())]
        self.entries = Parameters.of_parts(numbered)
        self.weights: list[tuple[Ints, Floats]] = [(np.array([entry]), np.ones(1)) for entry in range(ends[-1])]
        self.target: list[int] = []
        self.feature: list[int] = []
        self.variance: list[float] = []
        self.batches: list[Batch] = []

    def new_target(self, entries: Ints, weights: Floats) -> int:
        self.weights.append((entries, weights))
        return len(self.weights) - 1

    def add(
        self, targets: Ints | Sequence[int], features: Ints | Sequence[int] = _CONSTANT, variance: float = 0
    ) -> Ints:
        """A term for each target and feature. Returns their positions, [target, feature]."""
        first = len(self.target)
        self.target += np.repeat(targets, len(features)).astype(int).tolist()
        self.feature += np.tile(features, len(targets)).astype(int).tolist()
        self.variance += [float(variance)] * (len(self.target) - first)
        return np.arange(first, len(self.target)).reshape(len(targets), len(features))

    def add_batch(
        self,
        kind: Kind,
        targets: Ints | Sequence[int],
        features: Ints | Sequence[int] = _CONSTANT,
        is_usual: bool = False,
        is_last_resort: bool = False,
    ) -> Ints:
        if (members := self.add(targets, features)).size:
            self.batches.append(Batch(kind, members.ravel(), is_usual, is_last_resort or kind is Kind.SPREAD))
        return members

    def targets(self) -> csr_array:
        entries, weights = zip(*self.weights, strict=True)
        return csr_array((np.concatenate(weights), np.concatenate(entries), np.cumsum([0, *map(len, entries)])))
