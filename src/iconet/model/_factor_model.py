"""The default estimator once it is fitted: abduction and prediction, in NumPy.

The work is done in double precision and then rounded, so that no answer depends on the other rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from iconet._arrays import Bools, Floats, Ints
from iconet.model._basis import Basis
from iconet.model._draws import PosteriorDraws
from iconet.model._kinds import Kind
from iconet.model._likelihood import Conditional, Structure, posterior
from iconet.model._parameters import Parameters
from iconet.model._points import lattice
from iconet.model.families import FAMILIES

SCENARIOS = 64  # Their quasi-Monte Carlo error is small beside that of the fitted model.
_CHUNK = 256  # Rows whose scenarios stay in the processor's cache.


class FactorScenarios(NamedTuple):
    """Equally likely values of what a what-if keeps: the factor, the own noise, and the causes as they were."""

    causes: Floats  # [row, cause]
    node: Floats  # [row, scenario]: the factor's quadrature node
    offset: Floats  # [row, scenario]: and its distance from there
    noise: Floats  # [row, latent score, scenario]
    factor: Floats  # [row, 1, scenario], as it is reported
    log_evidence: Floats  # [row]
    #: With a draw of the parameters for each scenario: what that does to the latent scores at the person's own causes.
    #: It is taken off again after a change, so that every draw starts from the scores that were observed.
    drawn_change: Floats | None = None

    @property
    def count(self) -> int:  # type: ignore[override]
        return self.node.shape[1]

    def take(self, rows: Ints | slice) -> "FactorScenarios":
        return FactorScenarios._make(None if part is None else part[rows] for part in self)

    def shuffled(self, order: Ints) -> "FactorScenarios":
        """Each place keeps its draw of the parameters, so this comes before those."""
        return self._replace(
            **{name: getattr(self, name)[..., order] for name in ("node", "offset", "noise", "factor")}
        )


@dataclass(frozen=True)
class FactorModel:
    title: ClassVar = "the default method"
    why_no_answer: ClassVar = ""
    scenario_count: ClassVar = SCENARIOS
    reproduces_scores: ClassVar = True
    factor_is_tested: ClassVar = True

    basis: Basis
    structure: Structure
    estimate: Parameters  # the posterior mean
    deviations: Parameters  # of a posterior draw for each scenario
    acts_on: Bools  # [cause, outcome]. An outcome is adjusted for its other causes, but a change in them leaves it be.
    kinds: tuple[Kind, ...]  # of term that the data support
    direction: float  # ±1, so that a higher factor means a higher first outcome; 0 where there is no factor
    loadings: Floats  # [outcome]: the size of each latent score's correlation with the factor, given the causes

    @property
    def form(self) -> tuple[str, ...]:
        return tuple(kind.value for kind in self.kinds)

    @property
    def outcome_count(self) -> int:
        return len(self.loadings)

    @property
    def factor_width(self) -> int:
        return int(self.direction != 0)

    @property
    def factor_modifies_effects(self) -> bool:
        return Kind.PERSONAL in self.kinds

    def summary(self, outcome_names: Sequence[str]) -> list[str]:
        return [f"Form chosen: {', '.join(self.form)}."]

    def methods_text(self) -> str:
        latent = " and one shared latent factor, both" if self.factor_width else ", which was"
        return (
            f"The outcomes were modelled with noise of their own{latent} assumed independent of the causes. Curves and "
            "interactions were averaged over under a spike-and-slab prior, and the data supported "
            f"{', '.join(self.form)}. Missing causes were averaged over by fractional imputation, assuming that they "
            "were missing at random."
        )

    def can_answer(self, causes: Floats, outcomes: Floats | None) -> Bools:
        return np.ones(len(causes), bool)

    def typical(self, causes: Floats) -> FactorScenarios:
        """With no outcome known, the scenarios are the same whatever the causes."""
        nodes, uniform = self.structure.nodes[:, 0], self._uniform
        node = nodes[np.searchsorted(np.exp(self.structure.log_prior).cumsum()[:-1], uniform[:, 0])]
        anyone = node, 0 * node, ndtri(uniform[:, 1:].T), self.direction * node[None], np.zeros(())
        return FactorScenarios(causes, *(np.broadcast_to(part, (len(causes), *part.shape)) for part in anyone))

    def abduce(self, causes: Floats, outcomes: Floats) -> FactorScenarios:
        parts = [self._abduce(causes[rows], outcomes[rows]) for rows in _chunks(len(causes))]
        return FactorScenarios(causes, *(np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True)))

    def log_evidence(self, causes: Floats, outcomes: Floats) -> Floats:
        parts = (
            posterior(self._at(causes[rows])[0], self.structure.encode(outcomes[rows])) for rows in _chunks(len(causes))
        )
        return np.concatenate([part.log_likelihood for part in parts], dtype=np.float32)

    def outcomes(self, scenarios: FactorScenarios, causes: Floats) -> Floats:
        found = np.empty((len(causes), self.outcome_count, scenarios.count))
        # Outcomes that the same changed causes act on are worked out together.
        acts_on = self.acts_on.copy()
        if not acts_on.all():
            acts_on[np.all(causes == scenarios.causes, 0)] = True
        for acting in map(np.array, {tuple(column) for column in acts_on.T}):
            these, seen = np.all(acting == acts_on.T, 1), np.where(acting, causes, scenarios.causes)
            for rows in _chunks(len(causes)):
                found[rows, these] = self._outcomes(scenarios.take(rows), seen[rows])[:, these]
        return found

    def with_parameter_draws(self, scenarios: FactorScenarios, causes: Floats) -> FactorScenarios:
        parts = [self._drawn_change(scenarios.take(rows), causes[rows]) for rows in _chunks(len(causes))]
        return scenarios._replace(drawn_change=np.concatenate(parts))

    def with_factor_shifted(self, scenarios: FactorScenarios, distance: Floats) -> FactorScenarios:
        """With each row's factor higher by so much or, where there is none, each outcome's own noise."""
        if self.direction:
            return scenarios._replace(node=scenarios.node + self.direction * distance[:, None])
        return scenarios._replace(noise=scenarios.noise + distance[:, None, None])

    def _abduce(self, causes: Floats, outcomes: Floats) -> tuple[Floats, ...]:
        structure, model, scores = self.structure, self._at(causes)[0], self.structure.encode(outcomes)
        found, uniform = posterior(model, scores), self._uniform[..., None]
        chances = np.exp(found.log_joint - (log_evidence := found.log_likelihood))
        below = chances.cumsum(0)
        chosen = (below[:-1] < uniform[:, :1]).sum(1)  # [scenario, row]
        node, shift = structure.nodes[chosen, 0], 0.0
        if found.offset is not None:
            offset = reported = np.take_along_axis(found.offset, chosen, 0)
            shift = model.slope(node) * offset[:, None]
        else:  # Nothing refines the grid, so the reported factor is spread over its node's whole cell.
            ahead = (np.take_along_axis(below, chosen, 0) - uniform[:, 0]) / np.take_along_axis(chances, chosen, 0)
            offset, reported = 0 * node, (1 - 2 * ahead.clip(0, 1)) * structure.offset_spread
        parts = zip(model.observe(scores, node), structure.split(shift), structure.split(uniform[:, 1:]), strict=True)
        noise = np.concatenate([observation.noise(*own) for observation, *own in parts], 1)
        return node.T, offset.T, noise.T, self.direction * (node + reported).T[:, None], log_evidence

    def _outcomes(self, scenarios: FactorScenarios, causes: Floats) -> Floats:
        model, at, functions = self._at(causes)
        node, noise = scenarios.node.T.astype(float), scenarios.noise.T
        centre = model.centre(node)
        if scenarios.offset.any():
            noise = noise + model.slope(node) * scenarios.offset.T[:, None]
        if scenarios.drawn_change is not None:
            after = self._draws.latent_change(model, at, functions, scenarios.node + scenarios.offset, scenarios.noise)
            centre += (after - scenarios.drawn_change).T
        found = np.empty((len(causes), self.outcome_count, scenarios.count))
        for family, scores in zip(self.structure.families, model.scores(centre, noise), strict=True):
            found[:, family.outcomes] = family.decode(scores).T
        return found

    def _drawn_change(self, scenarios: FactorScenarios, causes: Floats) -> Floats:
        return self._draws.latent_change(*self._at(causes), scenarios.node + scenarios.offset, scenarios.noise)

    def _at(self, causes: Floats) -> tuple[Conditional, Parameters, Floats]:
        functions = self.basis.functions(self.basis.standardised(causes)).astype(float)
        at = self.estimate.at(functions)
        return Conditional.of(self.structure, at), at, functions

    @cached_property
    def _uniform(self) -> Floats:
        """[scenario, the factor and then each latent score's noise]."""
        return lattice(SCENARIOS, 1 + len(self.structure.owners))

    @cached_property
    def _draws(self) -> PosteriorDraws:
        return PosteriorDraws(self.estimate, self.deviations)

    def to_arrays(self) -> dict[str, np.ndarray]:
        structure, names = self.structure, {kind: name for name, kind in FAMILIES.items()}
        parts: dict[str, Any] = {"basis": self.basis, "estimate": self.estimate, "draws": self.deviations}
        parts |= {names[type(family)]: family for family in structure.families}
        return {
            **{f"{part}.{name}": array for part, each in parts.items() for name, array in each.to_arrays().items()},
            "factor.nodes": structure.nodes,
            "factor.direction": np.array(self.direction),
            "factor.loadings": self.loadings,
            "index_scale": structure.index_scale,
            "least_spread": structure.least_spread,
            "acts_on": self.acts_on,
            "form": np.array([kind in self.kinds for kind in Kind]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        def part(prefix: str) -> dict[str, np.ndarray]:
            return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}

        families = tuple(kind.from_arrays(own) for name, kind in FAMILIES.items() if (own := part(name)))
        return cls(
            Basis.from_arrays(part("basis")),
            Structure(families, arrays["factor.nodes"], arrays["index_scale"], arrays["least_spread"]),
            Parameters.from_arrays(part("estimate"), len(families)),
            Parameters.from_arrays(part("draws"), len(families)),
            arrays["acts_on"],
            tuple(kind for kind, supported in zip(Kind, arrays["form"], strict=True) if supported),
            float(arrays["factor.direction"]),
            arrays["factor.loadings"],
        )


def _chunks(rows: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, rows, _CHUNK)]
