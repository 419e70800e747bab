"""The estimator for repeated waves once it is fitted: abduction and prediction, in NumPy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet._panel import History, Panel
from iconet._work import on_all_cores
from iconet.model._factor_model import SCENARIOS
from iconet.model._imputation import Imputations
from iconet.model._kinds import Kind
from iconet.model._points import lattice
from iconet.model.waves._abduction import Factor, RowPosterior
from iconet.model.waves._contrasts import NO_CONTRASTS, Contrasts
from iconet.model.waves._kalman import Normal
from iconet.model.waves._records import from_arrays, to_arrays
from iconet.model.waves._steps import blocks
from iconet.model.waves._system import Parameters, Structure

#: Whose effects a change has: those for one person's answer, which are shrunk; those for an average, which are not;
#: or the differences between people whose average answers differ by as much.
Comparison: TypeAlias = Literal["personal", "within", "between"]


class _Inferred(NamedTuple):
    """Of every row of a panel, given all of its person's rows."""

    features: Normal
    posterior: RowPosterior


class Effects(NamedTuple):
    estimate: Floats  # [outcome, term]
    deviations: Floats  # [scenario, outcome, term]: of draws from the posterior


class WavesScenarios(NamedTuple):
    """Equally likely values of what a what-if keeps."""

    time: Floats  # [row]
    terms: Floats  # [row, term], of the causes as they were
    latent: Floats  # [row, outcome, scenario], with those causes
    gain: Floats  # [row, scenario]
    factor: Floats  # [row, 1, scenario]
    log_evidence: Floats  # [row]
    drawn: bool = False  # whether each scenario has its own draw of the effects

    @property
    def count(self) -> int:  # type: ignore[override]
        return self.gain.shape[1]

    def take(self, rows: Ints) -> "WavesScenarios":
        arrays = ("time", "terms", "latent", "gain", "factor", "log_evidence")
        return self._replace(**{name: getattr(self, name)[rows] for name in arrays})

    def dealt(self, turns: Ints) -> "WavesScenarios":
        """With each row's scenarios turned round by so many places. A draw of the effects then meets all of them
        across the rows, so that its mean over the rows differs from the next draw's by the effects alone."""
        order = (np.arange(self.count) + turns[:, None, None]) % self.count
        latent, gain, factor = (
            np.take_along_axis(part, order, -1) for part in (self.latent, self.gain[:, None], self.factor)
        )
        return self._replace(latent=latent, gain=gain[:, 0], factor=factor)

    def shuffled(self, order: Ints) -> "WavesScenarios":
        return self._replace(**{name: getattr(self, name)[..., order] for name in ("latent", "gain", "factor")})


@dataclass(frozen=True)
class WavesModel:
    title: ClassVar = "the method for repeated waves"
    why_no_answer: ClassVar = ""
    scenario_count: ClassVar = SCENARIOS
    reproduces_scores: ClassVar = True
    factor_is_tested: ClassVar = False  # People's stable levels always differ.
    factor_width: ClassVar = 1

    structure: Structure
    parameters: Parameters
    effects: Effects  # that a change has
    within: Effects
    between: Effects
    acts_on: Bools  # [cause, outcome]. An outcome is adjusted for its other causes, but a change in them leaves it be.
    gained: Bools  # [term]: whether the person's gain multiplies its effect
    supported: Bools  # for each `Kind` of term
    factor: Factor
    gain_sd: float  # between people
    usual_gap: float  # the median time between a person's rows
    contrasts: Contrasts = NO_CONTRASTS

    def comparing(self, comparison: Comparison) -> "WavesModel":
        """Their scenarios serve each other. Those for averages come `dealt`."""
        if comparison == "between":
            return replace(self, effects=self.between, gained=np.zeros_like(self.gained))
        return replace(self, effects=self.within) if comparison == "within" else self

    @property
    def followed(self) -> Bools:
        """[cause]: whether its effect comes from change within people."""
        return self.structure.terms.followed

    def impute(self, causes: Floats, history: History, count: int) -> Imputations:
        """Equally likely ways to complete each row's causes, given the person's other answers."""
        features = Normal._make(part[history.rows] for part in self._inferred(history).features)
        values = self.structure.terms.causes.drawn(causes, features, count)
        return Imputations(values, np.full(values.shape[:2], -np.log(count)))

    def typical(self, causes: Floats, history: History | None = None) -> WavesScenarios:
        """Given these causes and the person's other rows, but not this row's own outcomes."""
        unknown = np.full((len(causes), self.outcome_count), np.nan)
        return self._scenarios(causes, history or self._strangers(causes, unknown), own_scores=False)

    def abduce(self, causes: Floats, outcomes: Floats, history: History | None = None) -> WavesScenarios:
        """Given all of the person's rows. With no `history`, each row is a person who was seen once."""
        return self._scenarios(causes, history or self._strangers(causes, outcomes), own_scores=True)

    def log_evidence(self, causes: Floats, outcomes: Floats) -> Floats:
        return self.abduce(causes, outcomes).log_evidence

    def outcomes(self, scenarios: WavesScenarios, causes: Floats) -> Floats:
        effects = self.effects.estimate + (self.effects.deviations if scenarios.drawn else np.zeros((1, 1, 1)))
        effects = effects * self.acts_on[self.structure.terms.cause].T
        change = self._terms(causes, scenarios.time) - scenarios.terms
        scaled, plain = (np.tensordot(change * which, effects.T, 1) for which in (self.gained, ~self.gained))
        latent = scenarios.latent + scenarios.gain[:, None] * scaled + plain
        return self.structure.family.scores(self.parameters.shape, latent.T, np.zeros(()), np.zeros(())).T

    def with_parameter_draws(self, scenarios: WavesScenarios, causes: Floats) -> WavesScenarios:
        return scenarios._replace(drawn=True)

    def with_causes_moving(self, scenarios: WavesScenarios, free: Bools, elapsed: float) -> WavesScenarios:
        """With the noise that the `free` causes add, by changing as much as they usually do over so long."""
        terms, outcomes = self.structure.terms, self.outcome_count
        moving = terms.tied[free[terms.causes.column[terms.tied]]]
        slopes = self.effects.estimate[:, moving]
        sizes, axes = np.linalg.eigh(
            slopes @ self.structure.courses.of_change(elapsed)[np.ix_(moving, moving)] @ slopes.T
        )
        # The lattice's earlier coordinates went into the scenarios.
        moves = axes * np.sqrt(sizes.clip(0)) @ ndtri(lattice(SCENARIOS, 2 + 2 * outcomes)[:, -outcomes:]).T
        return scenarios._replace(latent=scenarios.latent + scenarios.gain[:, None] * moves)

    def with_factor_shifted(self, scenarios: WavesScenarios, distance: Floats) -> WavesScenarios:
        """With each stable level higher by so many SDs, since it is the level that a cause could be tied to."""
        spread = np.linalg.norm(self.parameters.level, axis=1) * np.where(self.parameters.level[:, 0] < 0, -1, 1)
        return scenarios._replace(latent=scenarios.latent + np.multiply.outer(distance, spread)[..., None])

    def can_answer(self, causes: Floats, outcomes: Floats | None) -> Bools:
        return np.ones(len(causes), bool)

    @property
    def outcome_count(self) -> int:
        return len(self.parameters.log_noise)

    @property
    def factor_modifies_effects(self) -> bool:
        return Kind.PERSONAL.value in self.form

    @property
    def loadings(self) -> Floats:
        """[outcome]: each latent score's correlation with its stable level, given the causes."""
        at = self.parameters
        stable = (at.level**2).sum(1)
        return np.sqrt(stable / (stable + (at.drift**2).sum(1) + at.shared**2 + np.exp(2 * at.log_noise)))

    @property
    def form(self) -> tuple[str, ...]:
        return tuple(kind.value for kind, supported in zip(Kind, self.supported, strict=True) if supported)

    def summary(self, outcome_names: Sequence[str]) -> list[str]:
        half_life = np.log(2) / np.exp(self.parameters.log_rate) / self.usual_gap
        return [
            f"Form chosen: {', '.join(self.form)}.",
            f"Waves are usually {self.usual_gap:g} apart. Half of a person's drift fades in {half_life:.1f} such gaps.",
        ]

    def methods_text(self) -> str:
        return (
            "The outcomes were modelled jointly by a mixed-effects location-scale ordered probit model, with a shared "
            "trend, a stable level that could depend on the person's mean causes, a continuous-time autoregressive "
            "state, and one personal multiplier of the effects. Effects of causes that changed were estimated within "
            "people. Missing causes were replaced by their expectation given the person's other answers, and missed "
            "waves were assumed missing at random."
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return to_arrays(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return from_arrays(cls, arrays)

    def _scenarios(self, causes: Floats, history: History, own_scores: bool) -> WavesScenarios:
        """The `causes` may fill the gaps that the history has in these rows."""
        (features, everyone), time = self._inferred(history), history.panel.time[history.rows]
        posterior = everyone.take(history.rows) if own_scores else everyone.take(history.rows).without_own_scores()
        terms, is_tied = self._terms(causes, time), self.followed[self.structure.terms.cause]
        imputed = terms - self.structure.terms.of(features.mean[history.rows], time)
        coefficients = self.parameters.coefficients[:, : terms.shape[1]].T
        moves = ((imputed * which) @ coefficients for which in (is_tied, ~is_tied))
        scenarios = WavesScenarios(time, terms, *posterior.draws(SCENARIOS, *moves))
        return scenarios.dealt(history.rows) if self.effects is self.within else scenarios

    def _inferred(self, history: History) -> _Inferred:
        return history.remembered(self.parameters, self._infer)

    def _infer(self, panel: Panel) -> _Inferred:
        def on(block: Ints) -> tuple[Ints, list[Floats]]:
            rows = self.structure.rows(panel.take(block))
            posterior = RowPosterior.of(self.structure, rows, self.parameters, self.factor)
            return block[rows.steps.rows], [*rows.features, *posterior]

        found: list[Floats] = []
        for places, parts in on_all_cores(on, blocks(panel)):
            found = found or [np.empty((len(panel.time), *part.shape[1:])) for part in parts]
            for whole, part in zip(found, parts, strict=True):
                whole[places] = part
        return _Inferred(Normal(*found[:2]), RowPosterior(*found[2:]))

    def _terms(self, causes: Floats, time: Floats) -> Floats:
        return self.structure.terms.of(self.structure.terms.causes.of(causes), time)

    def _strangers(self, causes: Floats, outcomes: Floats) -> History:
        """Each seen once, at the last time that was fitted."""
        rows, last = np.arange(len(causes)), self.structure.terms.time.splines.knots[-1]
        return History.of(Panel(rows, np.full(len(rows), last), causes, outcomes))
