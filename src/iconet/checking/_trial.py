"""What the checks work from: the model, its people, and a refit on each half of them, with a placebo cause."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.special import softmax

from iconet._arrays import Bools, Floats
from iconet._splines import Splines
from iconet._work import Progress, stage, unwatched
from iconet.checking._scope import Scope
from iconet.fitting import Fitted, refit
from iconet.questions import MODELLED, Change, Counterfactuals, Group, Step, act, each_group, groups
from iconet.study import Codebook, Coded, Cohort, Prepared, Variable, drawn

MOST_PEOPLE = 20_000  # A larger sample is checked on this many, where any misfit that matters shows.
IMPUTATIONS = 8
MOVED_PEOPLE = 3_000  # Of whom this many have each cause changed in turn.


class Finding(NamedTuple):
    verdict: str  # pass, warn, fail or skipped
    detail: str


@dataclass(frozen=True)
class Trial:
    fitted: Fitted
    whole: Coded  # with every cause and outcome, as `fitted` needs them
    scope: Scope
    # The rest have only the causes and outcomes within the scope.
    codebook: Codebook
    coded: Coded
    with_placebo: Coded
    first_half: Bools
    halves: tuple[Fitted, Fitted]

    @classmethod
    def of(cls, fitted: Fitted, cohort: Cohort, progress: Progress) -> Self:
        rng = np.random.default_rng(fitted.seed)
        fitted, whole, first, scope = in_halves(fitted, cohort, rng)
        codebook, coded = scope.codebook(fitted.codebook), scope.coded(whole)

        # The placebo has the answers of a real cause, dealt out to other people.
        model = min(range(len(codebook.causes)), key=lambda j: (codebook.causes[j].fixed, codebook.causes[j].nominal))
        dealt = rng.permutation(len(coded.ids))
        causes, pooled = (np.c_[table, table[dealt, model]] for table in (coded.causes, coded.pooled))
        with_placebo = replace(coded, causes=causes, pooled=pooled).on_their_own()
        study, wider = msgspec.structs.replace(fitted.study, edges=()), _with_placebo(codebook, codebook.causes[model])

        def refitted(number: int) -> Fitted:
            half = with_placebo.only(first if number == 0 else ~first)
            return refit(fitted, study, Prepared(wider, half, ()), stage(progress, number, 2))

        return cls(fitted, whole, scope, codebook, coded, with_placebo, first, (refitted(0), refitted(1)))

    @property
    def names(self) -> list[str]:
        return [outcome.name for outcome in self.codebook.outcomes]

    @cached_property
    def moved(self) -> Bools:
        return drawn(len(self.coded.ids), MOVED_PEOPLE).to_numpy()

    @cached_property
    def splines(self) -> Splines:
        return Splines.of(self.coded.causes, [cause.scale for cause in self.codebook.causes])

    @cached_property
    def basis(self) -> Floats:
        """Each person's splines. A gap gets its likely values."""
        values, log_weights = self.fitted.imputer.impute(self.whole.causes, IMPUTATIONS)
        return self.splines.mean(values[..., self.scope.causes], softmax(log_weights, 1))

    @cached_property
    def held_out(self) -> tuple[Floats, Floats, Floats]:
        """From the other half's model: each score's prediction, and the chances of a lower and of an equal score."""
        found, observed = np.full((3, *self.coded.observed.shape), np.nan), self.coded.observed
        slack = 1e-5 * np.array([outcome.span for outcome in self.codebook.outcomes])[:, None]
        for half, others in zip(self.halves, (~self.first_half, self.first_half), strict=True):
            unknown = replace(self.with_placebo, observed=observed * np.nan).only(others)
            for group in groups(half, unknown, unwatched, need_outcomes=False):
                people = np.flatnonzero(others)[group.people]
                scores = Counterfactuals.of(group).scores
                apart = scores - observed[people, None, :, None]
                found[:, people] = [group.mean(each) for each in (scores, apart < -slack, np.abs(apart) <= slack)]
        return tuple(np.where(np.isnan(observed), np.nan, found))

    @cached_property
    def effects(self) -> tuple[list[Variable], Floats]:
        """The changeable causes and the placebo; and each half's changes in SDs, [half, cause, person, outcome]."""
        causes = self.halves[0].codebook.causes
        steps = [to_better_end(j, cause) for j, cause in enumerate(causes) if not cause.fixed]
        found = np.array([changes(half, self.with_placebo.only(self.moved), steps) for half in self.halves])
        return [step.cause for step in steps], found / np.nanstd(self.coded.observed, 0)


def in_halves(fitted: Fitted, cohort: Cohort, rng: np.random.Generator) -> tuple[Fitted, Coded, Bools, Scope]:
    """The model and its people without their overlap, who is in the first half, and what both halves can fit."""
    coded = cohort.some(MOST_PEOPLE)
    usable = (coded.design.weights > 0) & fitted.estimator.can_answer(coded.causes, coded.modelled)
    whole = replace(coded, without_overlap=None).only(usable)
    fitted = replace(fitted, codebook=msgspec.structs.replace(fitted.codebook, without_overlap=None))
    first = whole.design.first_half(rng)
    return fitted, whole, first, Scope.of(fitted.codebook, whole, first)


def changes(fitted: Fitted, coded: Coded, steps: list[Step]) -> Floats:
    """Each person's modelled, direct change under each step: [step, person, outcome]."""
    found = np.zeros((len(steps), *coded.observed.shape))

    def answer(group: Group) -> None:
        people = Counterfactuals.of(group)
        for at, step in enumerate(steps):
            found[at, group.people] = act(people, Change((step,), propagate=False)).means[MODELLED]

    list(each_group(fitted, coded, answer, unwatched))
    return found


def to_better_end(position: int, cause: Variable) -> Step:
    """Everyone goes to the end of the usual answers that the study calls better, or else to the lower one."""
    if cause.nominal:
        return Step(position, cause, "set", float(np.argmax(cause.held)))
    return Step(position, cause, "set", cause.reach[cause.measure.better == "higher"])


def _with_placebo(codebook: Codebook, model: Variable) -> Codebook:
    name = "placebo" + "_" * max(len(cause.name) for cause in codebook.causes)
    placebo = msgspec.structs.replace(model, measure=msgspec.structs.replace(model.measure, name=name), fixed=False)
    outcomes = (
        outcome if outcome.causes is None else msgspec.structs.replace(outcome, causes=(*outcome.causes, name))
        for outcome in codebook.outcomes
    )
    return msgspec.structs.replace(codebook, causes=(*codebook.causes, placebo), outcomes=tuple(outcomes))
