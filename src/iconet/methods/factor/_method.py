"""The default method behind the contract: from the study's units to the mechanism's, and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from iconet._arrays import Bools, Floats, Ints
from iconet._work import Progress, one_blas_thread
from iconet.methods._cause_model import CauseModel
from iconet.methods.factor import _basis, _link
from iconet.methods.factor._answers import SCENARIOS, Answerer
from iconet.methods.factor._doubt import Doubt, Wobble
from iconet.methods.factor._ladder import SEARCH_PEOPLE, Stream, climb
from iconet.methods.factor._likelihood import FILLS, Block, as_blocks
from iconet.methods.factor._mechanism import Frame, Weights
from iconet.methods.factor._named import from_named, to_named
from iconet.methods.factor._start import SHARED, start
from iconet.methods.factor._terms import Rung, catalogue
from iconet.methods.factor._units import Units
from iconet.model import Everyone, Sample

# The factor's grid points and polynomial degree. Exact outcomes pin it down more sharply, and show more of its shape.
CUT_DETAIL, EXACT_DETAIL = (15, 2), (21, 4)
GRID_END = 3.4  # In SDs; under one person in 1,000 lies beyond.
# The least own noise in latent SDs. The grid resolves no less for a cut outcome; an exact one's is lowered in fitting.
CUT_FLOOR, EXACT_FLOOR = 0.05, 0.02


@dataclass(frozen=True)
class Scenarios:
    factor: Floats
    hidden: Floats  # [row, ..., scenario]
    log_evidence: Floats

    count = SCENARIOS

    def take(self, rows: Ints) -> "Scenarios":
        return Scenarios(self.factor[rows], self.hidden[rows], self.log_evidence[rows])

    def shuffled(self, order: Ints) -> "Scenarios":
        return Scenarios(self.factor[..., order], self.hidden[..., order], self.log_evidence)


@dataclass(frozen=True)
class FactorMethod:
    title = "the default method"
    why_no_answer = ""
    scenario_count = SCENARIOS
    reproduces_scores = True
    factor_is_tested = True

    frame: Frame
    weights: Weights
    units: Units
    rungs: Ints  # positions in `Rung`
    direction: Floats  # ±1, so that a higher factor means a higher first outcome; 0 where there is no factor
    loadings: Floats  # [outcome]: the size of each latent score's correlation with the factor, given the causes
    doubt: Doubt

    @classmethod
    def fit(cls, sample: Sample, cause_model: CauseModel, seed: int, progress: Progress) -> Self:
        with one_blas_thread():
            return cls._fit(sample, cause_model, np.random.default_rng(seed), progress, seek_factor=True)

    @classmethod
    def _fit(
        cls, sample: Sample, cause_model: CauseModel, rng: np.random.Generator, progress: Progress, seek_factor: bool
    ) -> Self:
        people = rng.permutation(np.flatnonzero(~np.isnan(sample.outcomes).all(1) & (sample.design.weights > 0)))
        causes, outcomes, design = sample.causes[people], sample.outcomes[people], sample.design.only(people)
        is_cut = np.array([_link.is_cut(y, s) for y, s in zip(outcomes.T, sample.outcome_scales, strict=True)])
        ends = np.transpose([(scale.low, scale.high) for scale in sample.outcome_scales])
        units = Units.fit(causes, outcomes, is_cut, ends)
        order, cut = units.order, int(is_cut.sum())
        scores, acts_on = units.scores(outcomes), sample.acts_on[:, order]
        link = _link.design(scores[:, :cut], [sample.outcome_scales[k] for k in order[:cut]])

        # The start and the basis need one complete row per person, and no more people than the search does.
        some = np.argsort(~_first_holders(causes, sample), kind="stable")[:SEARCH_PEOPLE]
        complete = cause_model.fill(causes[some], FILLS)[np.arange(len(some)), some % FILLS] - units.origin
        latent = np.hstack([link.rough_latent(scores[some, :cut]), scores[some, cut:]])
        basis, features = _basis.design(complete, sample.cause_scales, np.nan_to_num(latent))
        points, degree = CUT_DETAIL if is_cut.all() else EXACT_DETAIL
        first = start(basis, features, complete, latent, acts_on, cut, degree, seek_factor)
        floor = np.where(is_cut[order], CUT_FLOOR, EXACT_FLOOR)
        frame = Frame(basis, link, np.linspace(-GRID_END, GRID_END, points), first.common, first.reach, floor)

        terms = catalogue(frame, features, first.weights, acts_on, first.has_factor)
        blocks = as_blocks(causes, scores, design.counts, cause_model, units.origin, rng)
        stream = sample.everyone and _streamed(sample.everyone, cause_model, units)
        frame, weights, rungs, (doubted, root) = climb(frame, first.weights, terms, blocks, stream, rng, progress)
        answerer = Answerer(frame, weights)
        direction, loadings = 0.0, np.zeros(len(order))
        if first.has_factor:
            each = answerer.loadings(complete[-1024:])
            loadings = np.sqrt((each**2).mean(0))[np.argsort(order)]
            if np.sort(loadings)[-2:].prod() < SHARED / 2:
                # What the start took for a factor was its own misfit.
                return cls._fit(sample, cause_model, rng, progress, seek_factor=False)
            direction = 1.0 if each[:, np.argmin(order)].mean() >= 0 else -1.0

        doubt = Doubt.drawn(doubted, root, SCENARIOS, rng)
        positions = np.array([list(Rung).index(rung) for rung in rungs])
        return cls(frame, weights, units, positions, np.array(direction), loadings, doubt)

    @property
    def form(self) -> tuple[str, ...]:
        return tuple(list(Rung)[position].value for position in self.rungs)

    @property
    def outcome_count(self) -> int:
        return len(self.loadings)

    @property
    def factor_width(self) -> int:
        return int(bool(self.direction))

    @property
    def factor_modifies_effects(self) -> bool:
        return Rung.PERSONAL.value in self.form

    def can_answer(self, causes: Floats, outcomes: Floats | None) -> Bools:
        return np.ones(len(causes), bool)

    def summary(self, outcome_names: Sequence[str]) -> list[str]:
        return [f"Form chosen: {', '.join(self.form)}."]

    def methods_text(self) -> str:
        latent = " and one shared latent factor, both" if self.factor_width else ", which was"
        return (
            f"The outcomes were modelled by penalised likelihood, with noise of their own{latent} assumed independent "
            f"of the causes. The form was chosen by Bayes factors, and had {', '.join(self.form)}. Missing causes were "
            "averaged over a Gaussian copula, assuming that they were missing at random."
        )

    def typical(self, causes: Floats) -> Scenarios:
        """With no outcome known, the scenarios are the same whatever the causes."""
        hidden = self._answerer.anyone
        anyone = hidden[:, :1] * float(self.direction), hidden, np.zeros(1)
        return Scenarios(*(np.broadcast_to(part, (len(causes), *part.shape[1:])) for part in anyone))

    def abduce(self, causes: Floats, outcomes: Floats) -> Scenarios:
        factor, hidden, log_evidence = self._answerer.abduce(causes - self.units.origin, self.units.scores(outcomes))
        return Scenarios(factor * float(self.direction), hidden, log_evidence)

    def with_parameter_draws(self, scenarios: Scenarios, causes: Floats) -> Scenarios:
        """The scenarios of rows with these causes, each with a draw of the weights.

        Each draw starts from the person's own scores, so its wobble counts from the one at these causes.
        """
        before = self._wobble(causes - self.units.origin, scenarios.hidden)
        return replace(scenarios, hidden=np.hstack([scenarios.hidden, np.ones_like(before[:, :1]), before]))

    def with_factor_shifted(self, scenarios: Scenarios, distance: Floats) -> Scenarios:
        """With each row's factor higher by so much or, where there is none, each outcome's own noise."""
        hidden = scenarios.hidden.copy()
        hidden[:, slice(1) if self.direction else slice(2, None)] += (self.direction or 1) * distance[:, None, None]
        return replace(scenarios, hidden=hidden)

    def outcomes(self, scenarios: Scenarios, causes: Floats) -> Floats:
        hidden, doubt, before = np.split(scenarios.hidden, [2 + self.outcome_count, 3 + self.outcome_count], 1)
        causes = causes - self.units.origin
        added = [doubt * (self._wobble(causes, hidden) - before)] if doubt.size else []
        return self.units.outcomes(self._answerer.outcomes(causes, hidden, *added))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return to_named(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return from_named(cls, arrays)

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.frame, self.weights)

    @cached_property
    def _wobble(self) -> Wobble:
        return Wobble(self.doubt, self.frame, self.weights, self._answerer)


def _streamed(everyone: Everyone, cause_model: CauseModel, units: Units) -> Stream:
    counts = everyone.design.counts

    def blocks() -> Iterator[Block]:
        for rows, causes, outcomes in everyone.placed():
            rng = np.random.default_rng(0)  # Every pass must see the same blocks.
            yield from as_blocks(causes, units.scores(outcomes), counts[rows], cause_model, units.origin, rng)

    return Stream(counts.sum(), blocks)


def _first_holders(causes: Floats, sample: Sample) -> Bools:
    """True for one holder of each level of each cause that has few, so that no level is missed in a large sample."""
    holders = np.zeros(len(causes), bool)
    for column, scale in zip(causes.T, sample.cause_scales, strict=True):
        if scale.nominal or scale.levels <= _basis.RAMPS + 1:
            holders[np.unique(column, return_index=True)[1]] = True
    return holders
