"""Phase three, ICoNet, behind the contract."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, NamedTuple, Self

import jax
import numpy as np
from jax import Array
from scipy.special import logit, ndtri

from iconet._arrays import Floats
from iconet._errors import FitError, InputError
from iconet._recipe import Recipe
from iconet._work import Progress
from iconet.methods._blocks import in_blocks
from iconet.methods._cause_model import CauseModel
from iconet.methods._contract import Sample, Scenarios
from iconet.methods._named import from_named, to_named
from iconet.methods.paper import _networks
from iconet.methods.paper._bases import Bases, train_bases
from iconet.methods.paper._inputs import Targets
from iconet.methods.paper._networks import Layers, Stored
from iconet.methods.paper._training import training

BASE_SHARE = 0.1  # Of the time, roughly, for the progress bar.
STARTS = 3  # A collapse is mostly bad luck in the starting weights, so ICoNet is trained up to this many times.
COLLAPSED = 0.02  # A score has collapsed if the network gives it less than this share of its true spread.
AWAKE = 0.1  # The first bias of the narrow layer before the factor, whose few ReLU units could all start dead.
SHARES = np.linspace(0.005, 0.995, 100)  # At which the factor's quantiles are kept.


class Evidence(NamedTuple):
    """What ICoNet is told of a person: their causes, their outcomes, and the base models' residuals.

    The residuals are standardised while the outcomes stay within [0, 1]. That starts the factor from the residuals,
    as the paper intends, and makes it less likely to copy an outcome.
    """

    bases: Bases
    targets: Targets
    residual_unit: Floats  # [outcome]

    def of(self, causes: Floats, outcomes: Floats) -> Floats:
        residuals = (outcomes - self.bases.predict(causes)) / self.residual_unit
        return np.hstack([self.bases.inputs.of(causes), self.targets.of(outcomes), residuals])


@dataclass(frozen=True)
class PaperMethod:
    as_published: ClassVar[bool] = True
    remainder: ClassVar[None] = None

    evidence: Evidence
    encoder: Stored
    decoder: Stored
    ends: Floats  # [2, outcome]
    quantiles: Floats  # [factor unit, share]
    direction: Floats  # [factor unit]: ±1, so that a higher factor means a higher first outcome
    factual_error: Floats  # [outcome]

    @classmethod
    def fit(cls, sample: Sample, cause_model: CauseModel, recipe: Recipe, seed: int, progress: Progress) -> Self:
        _require_bottleneck(sample.outcomes.shape[1], recipe.factor_width)
        rng = np.random.default_rng(seed)
        for done, bases in train_bases(sample, recipe, rng):  # noqa: B007
            progress(BASE_SHARE * done)
        residuals = sample.outcomes - bases.predict(sample.causes)
        evidence = Evidence(bases, Targets.fit(sample.outcomes, sigmoid=True), residuals.std(0))
        for _ in range(STARTS):
            method = cls._trained(evidence, sample, recipe, rng, progress)
            scenarios = method.abduce(sample.causes, sample.outcomes)
            factor, factual = scenarios.hidden[:, : recipe.factor_width, 0], method.outcomes(scenarios, sample.causes)
            alive = factual[..., 0].std(0) > COLLAPSED * sample.outcomes.std(0)
            if alive.all() and (np.ptp(factor, axis=0) > 0).all():
                return replace(
                    method,
                    quantiles=np.quantile(factor, SHARES, 0).T,
                    direction=np.where(residuals[:, 0] @ (factor - factor.mean(0)) < 0, -1.0, 1.0),
                    factual_error=np.abs(factual[..., 0] - sample.outcomes).mean(0),
                )
        what = "factor" if alive.all() else f"score on outcome number {np.argmin(alive) + 1}"
        raise FitError(
            f"ICoNet collapsed in each of {STARTS} tries: it gives everyone the same {what}. Try more epochs, a lower "
            "learning rate or a wider factor, or use the default method."
        )

    @classmethod
    def _trained(
        cls, evidence: Evidence, sample: Sample, recipe: Recipe, rng: np.random.Generator, progress: Progress
    ) -> Self:
        told, inputs = evidence.of(sample.causes, sample.outcomes), evidence.bases.inputs.of(sample.causes)
        targets, width = evidence.targets.of(sample.outcomes), recipe.factor_width
        encoder = _networks.fresh([told.shape[1], *recipe.encoder_layers, width], rng)
        decoder = _networks.fresh([width + inputs.shape[1], *recipe.decoder_layers, targets.shape[1]], rng)
        encoder[-2][1][:], decoder[-1][1][:] = AWAKE, logit(targets.mean(0))
        runs = training(
            _networks.reconstruct,
            (encoder, decoder),
            [told, inputs],
            targets,
            sample.design.weights,
            recipe.epochs,
            recipe,
            rng,
        )
        for done, (encoder, decoder) in runs:  # noqa: B007
            progress(BASE_SHARE + (1 - BASE_SHARE) * done)
        ends = np.transpose([(scale.low, scale.high) for scale in sample.outcome_scales])
        unset = np.tile(SHARES, (width, 1)), np.ones(width), np.zeros(targets.shape[1])
        return cls(evidence, Stored.of(encoder), Stored.of(decoder), ends, *unset)

    @property
    def form(self) -> tuple[str, ...]:
        base, *iconet = (
            "-".join(map(str, each.widths)) for each in (self.evidence.bases.networks, self.encoder, self.decoder)
        )
        return f"base models of {base} units", f"ICoNet of {' and '.join(iconet)} units"

    @property
    def outcome_count(self) -> int:
        return len(self.factual_error)

    @property
    def factor_width(self) -> int:
        return len(self.direction)

    def typical(self, causes: Floats) -> Scenarios:
        """Such people have no factor, and the base models answer for them."""
        nothing = np.zeros((len(causes), 0, 1))
        return Scenarios(nothing, nothing, np.zeros(len(causes)))

    def abduce(self, causes: Floats, outcomes: Floats) -> Scenarios:
        (factor,) = in_blocks(partial(_encode, self._on_device[0]), self.evidence.of(causes, outcomes))
        ranks = np.transpose([_rank(unit, known) for unit, known in zip(factor.T, self.quantiles, strict=True)])
        hidden = np.hstack([factor, causes])
        return Scenarios((ndtri(ranks) * self.direction)[..., None], hidden[..., None], np.zeros(len(causes)))

    def outcomes(self, scenarios: Scenarios, causes: Floats) -> Floats:
        """The network ties each cause to each outcome, so an outcome is shown the changes in its own causes only."""
        if not scenarios.hidden.shape[1]:
            return self.evidence.bases.predict(causes).clip(*self.ends)[..., None]
        bases, (factor, factual) = self.evidence.bases, np.split(scenarios.hidden[..., 0], [self.factor_width], 1)
        before, after, values = (
            bases.inputs.of(factual),
            bases.inputs.of(causes),
            np.empty((len(causes), len(bases.sees))),
        )
        for seen in np.unique(bases.sees, axis=0):
            these = (bases.sees == seen).all(1)
            (decoded,) = in_blocks(partial(_decode, self._on_device[1]), factor, np.where(seen, after, before))
            values[:, these] = decoded[:, these]
        return self.evidence.targets.scores(values).clip(*self.ends)[..., None]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return to_named(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return from_named(cls, arrays)

    @cached_property
    def _on_device(self) -> tuple[Layers, Layers]:
        return jax.device_put((self.encoder.layers(), self.decoder.layers()))


def _require_bottleneck(outcomes: int, width: int) -> None:
    if width >= outcomes:
        advice = "Add an outcome, or use the default method" if outcomes == 1 else "Choose a narrower factor"
        raise InputError(
            f"The paper's method needs more outcomes ({outcomes} here) than its factor has units ({width}). Otherwise "
            f"the bottleneck simply copies the outcomes, and learns no factor (section 4.2.3). {advice}."
        )


def _rank(values: Floats, quantiles: Floats) -> Floats:
    """The share of the fitted people below each value. People who share a value share the middle of its ranks."""
    return (np.interp(values, quantiles, SHARES) + np.interp(-values, -quantiles[::-1], SHARES[::-1])) / 2


@jax.jit
def _encode(encoder: Layers, evidence: Array) -> tuple[Array]:
    return (_networks.encode(encoder, evidence.T).T,)


@jax.jit
def _decode(decoder: Layers, factor: Array, inputs: Array) -> tuple[Array]:
    return (_networks.decode(decoder, factor.T, inputs.T).T,)
