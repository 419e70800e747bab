"""Refusing an effect that the answers cannot show. Imputation would supply one, and it would look like a finding."""

import math

import numpy as np

from iconet._arrays import Floats
from iconet._errors import InputError, count
from iconet._words import show
from iconet.study._codebook import Codebook, Coded
from iconet.study._distinct import SOME
from iconet.study._thresholds import FEW_LEVELS, FEWEST, LEAST_PEOPLE
from iconet.study._variable import Variable

# What is imputed for the others is learnt from those who gave both answers. Under this share, that is almost nobody.
LEAST_SHARE = 0.1
SMALL_SAMPLE_SHARE = 1 / 3  # Enough even where it is under LEAST_PEOPLE, so that a small sample may have its gaps.
PLENTY = 500  # People who are enough at any share: they give a correlation a standard error under 0.05.


def require_evidence(codebook: Codebook, coded: Coded, source: str) -> None:
    """Each outcome's effects rest on the people who have that outcome and a weight above 0."""
    for k, outcome in enumerate(codebook.outcomes):
        people = ~np.isnan(coded.modelled[:, k]) & (coded.design.weights > 0)
        acting = np.flatnonzero(codebook.acts_on[:, k])
        causes, values = [codebook.causes[j] for j in acting], coded.causes[np.ix_(people, acting)]
        _require_variation(causes, values, outcome.name, source)
        if np.isnan(values).any():
            _require_answered_together(causes, values, coded.design.weights[people], outcome.name, source)
            _require_no_skip_pattern(causes, values[:: max(1, len(values) // SOME)], outcome.name, source)


def require_lagged(codebook: Codebook, coded: Coded, source: str) -> None:
    """Where people do not share their times, the step before a row is nearly always somebody else's."""
    for cause, column in zip(codebook.causes, coded.causes.T, strict=True):
        if codebook.clock and cause.name in codebook.clock.lags:
            found, tally = np.count_nonzero(~np.isnan(column)), codebook.tallies[cause.name]
            if found < max(LEAST_PEOPLE, LEAST_SHARE * (tally.complete + tally.prorated)):
                raise InputError(
                    f"In {source}, the `lag` of {cause.name} finds an earlier answer for only "
                    f"{count(int(found), 'row', 'rows')}. It counts steps among the study's "
                    f"{len(codebook.clock.times):,} different times, so `time` must be a column that people share, "
                    "such as the wave's number. Or shorten the `lag`."
                )


def _require_variation(causes: list[Variable], values: Floats, outcome: str, source: str) -> None:
    for cause, column in zip(causes, values.T, strict=True):
        given = column[~np.isnan(column)]
        if len(given) < FEWEST or np.ptp(given) == 0:
            raise InputError(
                f"In {source}, {cause.name} is known for {count(len(given))} who also have {outcome}, and does not "
                f"vary enough among them to show an effect. Leave it out of the study, or of that outcome's `causes`."
            )


def _require_answered_together(
    causes: list[Variable], values: Floats, weights: Floats, outcome: str, source: str
) -> None:
    """Two adjusted traits count too: a cause's partial regression coefficient depends on their covariance."""
    known = (~np.isnan(values)).astype(float)
    both, weight_of_both = known.T @ known, known.T * weights @ known
    people, weight = np.diag(both)[:, None], np.diag(weight_of_both)[:, None]
    # [cause, other]. Those who have both count for less if their weights are below the rest's.
    counted = np.minimum(both, people * weight_of_both / weight)
    needed = np.minimum(SMALL_SAMPLE_SHARE * people, np.clip(LEAST_SHARE * people, LEAST_PEOPLE, PLENTY))
    too_few = counted < needed
    # No effect is given for an adjusted trait, so its many answers need not be matched by another's few.
    fixed = np.array([cause.fixed for cause in causes])[:, None]
    for i, j in np.argwhere(too_few & (~fixed | too_few.T)):
        first, second = causes[i].name, causes[j].name
        weighed = f" (who weigh as much as {counted[i, j]:.0f})" if both[i, j] >= needed[i, 0] else ""
        raise InputError(
            f"In {source}, {first} and {second} were almost never answered together: of the {count(int(both[i, i]))} "
            f"fitted with {first} and {outcome}, {second} is known for {both[i, j]:,.0f}{weighed}, and "
            f"{math.ceil(needed[i, 0]):,} are needed to adjust one for the other. Add people who answered both. If the "
            "two are versions of one question, merge them. Or leave one out, and nothing is then adjusted for it."
        )


def _require_no_skip_pattern(causes: list[Variable], values: Floats, outcome: str, source: str) -> None:
    """Such as cigarettes a day, asked only of smokers. Two adjusted traits need not be told apart."""
    known, fixed = (~np.isnan(values)).astype(float), np.array([cause.fixed for cause in causes])
    for j, cause in enumerate(causes):
        levels, held = np.unique(values[known[:, j] > 0, j], return_counts=True)
        commonest = np.argsort(-held)[:FEW_LEVELS]
        # [level, other]: people with another answer to this cause who answered the other, and as many as chance gives.
        both = known[:, j] @ known
        found = both - (values[:, j] == levels[commonest, None]) @ known
        expected = (1 - held[commonest, None] / held.sum()) * both
        skipped = (expected >= FEWEST) & (found < LEAST_SHARE * expected) & ~(fixed & cause.fixed)
        for level, other in np.argwhere(skipped):
            answer = float(levels[commonest[level]])
            raise InputError(
                f"In {source}, {causes[other].name} was answered almost only by people whose {cause.name} is "
                f"{show(cause.words_for(answer) or cause.as_given(answer))}, so their effects on {outcome} cannot be "
                "told apart. If the others skipped the question, fill in the answer that this implies, such as 0. Or "
                f"`keep` only those who were asked, and leave out {cause.name}. Or leave out {causes[other].name}."
            )
