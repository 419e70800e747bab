"""The parameters as one vector, with a normal prior. Latent scores and features have an SD of about 1."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from iconet._arrays import Floats, Ints
from iconet.fitting._links import Links
from iconet.fitting._optimiser import covariance_root
from iconet.model.waves._system import Parameters
from iconet.model.waves._terms import Terms

COSINES = 6  # Waves by which a link may bend, beside a logarithm at each end.
POOLING = 3.0  # In coefficients: how strongly one cause's variance is held to its batch's.


class Batch(IntEnum):
    """Columns whose coefficients are expected to be of about one size."""

    LINES = 0
    CURVES = 1
    USUAL_LINES = 2
    USUAL_CURVES = 3
    TREND = 4
    CONSTANT = 5


FIRST_GUESS = np.array([0.1, 0.03, 0.3, 0.05, 0.05, 1.0])  # Of each batch's SD. It counts as much as one coefficient.


class Columns(NamedTuple):
    """What each of `Rows.columns` is."""

    batch: Ints
    group: Ints  # Those of one batch and one cause share a variance.
    share: Floats  # of that variance

    @classmethod
    def of(cls, terms: Terms) -> Self:
        is_line = terms.causes.is_line[terms.feature] & (np.arange(len(terms.feature)) == terms.feature)
        trend = np.arange(len(terms.time.column))
        # A person's average adds nothing to what is usual for them, unless the model of the causes is wrong.
        parts = (
            (np.where(is_line, Batch.LINES, Batch.CURVES), terms.cause, 1.0),
            (np.where(is_line[terms.tied], Batch.USUAL_LINES, Batch.USUAL_CURVES), terms.cause[terms.tied], 1.0),
            (Batch.USUAL_LINES, terms.cause[terms.tied_lines], 0.25),
            (Batch.TREND, trend.clip(0, 1), 1.0),
            (Batch.TREND, np.full(len(terms.steps), 2), 1.0),
            (Batch.USUAL_LINES, terms.causes.column[terms.baselines], 1.0),
            (Batch.CONSTANT, np.zeros(1, int), 1.0),
        )
        batch, cause, share = map(np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True))
        return cls(batch, np.unique(cause * len(Batch) + batch, return_inverse=True)[1], share)


@dataclass(frozen=True)
class Prior:
    """The vector holds how far each free parameter lies from its prior mean, with the coefficients first."""

    mean: Parameters
    sd: Parameters  # 0 for one that is fixed. `shape` is that of the bends, [bend, outcome].
    bends: Floats  # [bend, piece, outcome]: changes in the links' log slopes
    columns: Columns

    @classmethod
    def of(cls, terms: Terms, links: Links, gap: float) -> Self:
        columns, outcomes, traits = Columns.of(terms), len(links.bends), int(terms.causes.is_line.sum())
        each, eye, bends = np.ones(outcomes), np.eye(outcomes), np.stack([_bends(*own) for own in links.bends], -1)
        named: dict[str, tuple[Any, Floats]] = dict(  # noqa: C408
            coefficients=(0.0, np.outer(each, FIRST_GUESS[columns.batch] * np.sqrt(columns.share))),
            level=(0.5 * eye, 0.5 * np.tri(outcomes)),
            level_by_size=(0.0, 0.5 * each),
            gain=(np.r_[0 * each, 0.3], np.r_[0.2 * each, 0.15]),
            gain_by_size=(0.0, np.array(0.2)),
            gain_by_traits=(0.0, np.full(traits, 0.2 / np.sqrt(max(traits, 1)))),
            drift=(0.3 * eye, 0.25 * np.tri(outcomes)),
            log_rate=(np.log(0.3 / gap), np.array(1.0)),
            shared=(0.0, 0.3 * each * (outcomes > 1)),
            log_noise=(np.log(0.5), each),
            size=(0.3, 0.2 * each),
            shape=(0.0, np.where(bends.any(1), 0.5, 0)),
        )
        means_and_sds = [named[name] for name in Parameters._fields]
        mean = Parameters._make(mean + np.zeros_like(sd) for mean, sd in means_and_sds)
        return cls(mean._replace(shape=links.start), Parameters._make(sd for _, sd in means_and_sds), bends, columns)

    @property
    def variance(self) -> Floats:
        return np.concatenate([sd[sd > 0] ** 2 for sd in self.sd])

    @property
    def coefficients(self) -> slice:
        return slice(self.sd.coefficients.size)

    def parameters(self, vector: Floats) -> Parameters:
        moves = Parameters._make(np.zeros(sd.shape) for sd in self.sd)
        parts = np.split(vector, np.cumsum([np.count_nonzero(sd) for sd in self.sd])[:-1])
        for move, sd, part in zip(moves, self.sd, parts, strict=True):
            move[sd > 0] = part
        moves = moves._replace(shape=np.einsum("bpk,bk->pk", self.bends, moves.shape)[..., None])
        return Parameters._make(mean + move for mean, move in zip(self.mean, moves, strict=True))

    def vector(self, parameters: Parameters) -> Floats:
        """With the links unbent."""
        moves = Parameters._make(np.asarray(own - mean) for own, mean in zip(parameters, self.mean, strict=True))
        return self._free(moves._replace(shape=np.zeros(self.sd.shape.shape)))

    def along_vector(self, scores: Parameters) -> Floats:
        """[person, place in the vector]."""
        return self._free(scores._replace(shape=np.einsum("bpk,pkn->bkn", self.bends, scores.shape[:, :, 0]))).T

    def relearnt(self, score_at_zero: Floats, information: Floats) -> Self:
        """With the coefficients' variances that a quadratic log likelihood supports (MacKay, 1992).

        Each is the sum of its coefficients' squares over their effective number, with the level above as a prior.
        """
        (batch, group, share), variance = self.columns, self.sd.coefficients**2
        for _ in range(20):
            root = covariance_root(variance.ravel(), information)
            squares = ((root.T @ (root @ score_at_zero)).reshape(variance.shape) ** 2 / share).sum(0)
            effective = (1 - (root**2).sum(0).reshape(variance.shape) / variance).sum(0)
            of_batch = (FIRST_GUESS**2 + np.bincount(batch, squares)) / (1 + np.bincount(batch, effective))
            own_squares, own_effective = (np.bincount(group, part)[group] for part in (squares, effective))
            of_column = share * (POOLING * of_batch[batch] + own_squares) / (POOLING + own_effective)
            variance = np.broadcast_to(of_column, variance.shape)
        return replace(self, sd=self.sd._replace(coefficients=np.sqrt(variance)))

    def _free(self, values: Parameters) -> Floats:
        return np.concatenate([own[sd > 0] for own, sd in zip(values, self.sd, strict=True)])


def _bends(smooth: Floats, single: Floats) -> Floats:
    """[bend, piece]. Half of the knots lie at quantiles, so waves over the pieces bend a link where the people are."""
    along, waves = (np.arange(len(single)) + 0.5) / max(len(single), 1), np.arange(1, 1 + COSINES)[:, None]
    logarithms = smooth[:2] if len(smooth) else np.zeros((2, smooth.shape[1]))
    return np.r_[logarithms, np.cos(np.pi * waves * along) / waves @ single]
