"""Phase three, ICoNet, as a fitted estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet._errors import InputError
from iconet.paper import _networks
from iconet.paper._bases import Bases
from iconet.paper._inputs import Inputs, Targets
from iconet.paper._networks import Stored
from iconet.paper._numpy import NUMPY, by_rows

SHARES = np.linspace(0.005, 0.995, 100)  # At which the factor's quantiles are kept.
NO_FACTOR_MODEL = "The paper's method has no model of the factor to tie to a cause. Use the default method."


class Evidence(NamedTuple):
    """What ICoNet is told of a person: their causes, their outcomes, and the base models' residuals.

    The residuals are standardised while the outcomes stay within [0, 1]. That starts the factor from the residuals,
    as the paper intends, and makes it less likely to copy an outcome.
    """

    bases: Bases
    targets: Targets
    residual_sd: Floats  # [outcome]

    def of(self, causes: Floats, outcomes: Floats) -> Floats:
        residuals = (outcomes - self.bases.predict(causes)) / self.residual_sd
        return np.hstack([self.bases.inputs.of(causes), self.targets.of(outcomes), residuals])


@dataclass(frozen=True)
class PaperScenarios:
    """One for each row."""

    factor: Floats  # [row, unit, 1]: the normal score of the bottleneck's rank
    bottleneck: Floats  # [row, unit]. It has no units for someone whose outcomes are not known.
    causes: Floats  # [row, cause]: the factual ones

    count = 1

    @property
    def log_evidence(self) -> Floats:
        return np.zeros(len(self.causes))

    def take(self, rows: Ints) -> "PaperScenarios":
        return PaperScenarios(self.factor[rows], self.bottleneck[rows], self.causes[rows])

    def shuffled(self, order: Ints) -> Self:
        return self


@dataclass(frozen=True)
class PaperEstimator:
    evidence: Evidence
    encoder: Stored
    decoder: Stored
    ends: Floats  # [2, outcome]
    epochs: Ints  # of the base models, and of ICoNet
    quantiles: Floats  # [factor unit, share]
    direction: Floats  # [factor unit]: ±1, so that a higher factor means a higher first outcome
    factual_error: Floats  # [outcome]: how far it misses the fitted people's scores on average

    title = "the paper's method"
    why_no_answer = "the paper's method needs complete rows"
    scenario_count = 1
    reproduces_scores = False
    factor_is_tested = False  # The bottleneck holds something whatever the data.
    factor_modifies_effects = None

    def typical(self, causes: Floats) -> PaperScenarios:
        """Such people have no factor, and the base models answer for them."""
        nothing = np.zeros((len(causes), 0))
        return PaperScenarios(nothing[..., None], nothing, causes)

    def abduce(self, causes: Floats, outcomes: Floats) -> PaperScenarios:
        encode = partial(_networks.encode, NUMPY, self.encoder.layers())
        bottleneck = by_rows(encode, self.evidence.of(causes, outcomes))
        ranks = np.transpose([_rank(unit, known) for unit, known in zip(bottleneck.T, self.quantiles, strict=True)])
        return PaperScenarios((ndtri(ranks) * self.direction)[..., None], bottleneck, causes)

    def log_evidence(self, causes: Floats, outcomes: Floats) -> Floats:
        return self.abduce(causes, outcomes).log_evidence

    def outcomes(self, scenarios: PaperScenarios, causes: Floats) -> Floats:
        """The network ties each cause to each outcome, so an outcome is shown the changes in its own causes only."""
        bases = self.evidence.bases
        if not scenarios.bottleneck.shape[1]:
            return bases.predict(causes).clip(*self.ends)[..., None]
        decode = partial(_networks.decode, NUMPY, self.decoder.layers())
        before, after = bases.inputs.of(scenarios.causes), bases.inputs.of(causes)
        values = np.empty((len(causes), self.outcome_count))
        for seen in np.unique(bases.sees, axis=0):
            these = (bases.sees == seen).all(1)
            values[:, these] = by_rows(decode, scenarios.bottleneck, np.where(seen, after, before))[:, these]
        return self.evidence.targets.scores(values).clip(*self.ends)[..., None]

    def with_parameter_draws(self, scenarios: PaperScenarios, causes: Floats) -> PaperScenarios:
        """The networks' weights have no posterior."""
        return scenarios

    def with_factor_shifted(self, scenarios: PaperScenarios, distance: Floats) -> PaperScenarios:
        raise InputError(NO_FACTOR_MODEL)

    def can_answer(self, causes: Floats, outcomes: Floats | None) -> Bools:
        return np.isnan(causes if outcomes is None else np.hstack([causes, outcomes])).sum(1) == 0

    @property
    def outcome_count(self) -> int:
        return len(self.factual_error)

    @property
    def factor_width(self) -> int:
        return len(self.direction)

    @property
    def loadings(self) -> Floats:
        raise InputError(NO_FACTOR_MODEL)

    @property
    def form(self) -> tuple[str, ...]:
        networks = self.evidence.bases.networks, self.encoder, self.decoder
        base, encoder, decoder = ("-".join(map(str, network.widths)) for network in networks)
        return f"base models of {base} units", f"ICoNet of {encoder} and {decoder} units"

    def summary(self, outcome_names: Sequence[str]) -> list[str]:
        pairs = zip(outcome_names, self.factual_error, strict=True)
        errors = ", ".join(f"{name} by {error:.3g}" for name, error in pairs)
        return [
            f"Networks: {', '.join(self.form)}.",
            f"With nothing changed, it misses {errors} on average. Changes count from its own factual score.",
        ]

    def methods_text(self) -> str:
        return (
            f"We used ICoNet as published ({'; '.join(self.form)}), trained for {self.epochs[0]} and {self.epochs[1]} "
            "epochs on complete rows."
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        bases = self.evidence.bases
        return {
            "input_causes": bases.inputs.cause,
            "input_levels": bases.inputs.level,
            "input_means": bases.inputs.centre,
            "input_sds": bases.inputs.spread,
            "base_inputs": bases.sees,
            "base_is_sigmoid": bases.bounded,
            "base_target_zeros": bases.targets.zero,
            "base_target_units": bases.targets.unit,
            "base_widths": bases.networks.widths,
            "base_parameters": bases.networks.flat,
            "residual_sds": self.evidence.residual_sd,
            "target_zeros": self.evidence.targets.zero,
            "target_units": self.evidence.targets.unit,
            "encoder_widths": self.encoder.widths,
            "encoder_parameters": self.encoder.flat,
            "decoder_widths": self.decoder.widths,
            "decoder_parameters": self.decoder.flat,
            "outcome_ends": self.ends,
            "epochs": self.epochs,
            "factor_quantiles": self.quantiles,
            "factor_signs": self.direction,
            "factual_errors": self.factual_error,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        bases = Bases(
            inputs=Inputs(arrays["input_causes"], arrays["input_levels"], arrays["input_means"], arrays["input_sds"]),
            sees=arrays["base_inputs"],
            bounded=arrays["base_is_sigmoid"],
            targets=Targets(arrays["base_target_zeros"], arrays["base_target_units"]),
            networks=Stored(arrays["base_widths"], arrays["base_parameters"]),
        )
        return cls(
            evidence=Evidence(bases, Targets(arrays["target_zeros"], arrays["target_units"]), arrays["residual_sds"]),
            encoder=Stored(arrays["encoder_widths"], arrays["encoder_parameters"]),
            decoder=Stored(arrays["decoder_widths"], arrays["decoder_parameters"]),
            ends=arrays["outcome_ends"],
            epochs=arrays["epochs"],
            quantiles=arrays["factor_quantiles"],
            direction=arrays["factor_signs"],
            factual_error=arrays["factual_errors"],
        )


def _rank(values: Floats, quantiles: Floats) -> Floats:
    """The share of the fitted people below each value. People who share a value share the middle of its ranks."""
    return (np.interp(values, quantiles, SHARES) + np.interp(-values, -quantiles[::-1], SHARES[::-1])) / 2
