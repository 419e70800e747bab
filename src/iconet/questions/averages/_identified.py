"""What keeps the people at hand from identifying a mean, so that the model must answer for them."""

from collections.abc import Collection

import numpy as np

from iconet._arrays import Bools
from iconet.fitting import Fitted
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._people import People
from iconet.questions.averages._response import typical_scores
from iconet.questions.averages._risks import Cases
from iconet.study import LEAST_PEOPLE

UNSHOWN = "nobody at hand shows this change"
# Rows count as picked by a score if the model expects more than this share, and this number, beyond all of theirs.
BEYOND_SHARE, BEYOND_PEOPLE = 0.1, 15


def obstacles(people: People, comparison: Comparison, cases: Cases | None) -> dict[str, Bools]:
    """Each reason, as a clause, with the columns of the means for which it holds."""
    fitted, sample = people.fitted, people.table.sample
    answered = (~np.isnan(sample.answers[:, comparison.named]) & (sample.weights > 0)[:, None]).sum(0)
    too_few = ~usable(people)
    if cases:
        too_few[cases.case.outcome] |= (~np.isnan(cases.observed(sample.scores, sample.places))).sum() < LEAST_PEOPLE
    found = {
        "too few of these people have the outcome": too_few,
        "too few of these people answered the changed cause": (answered < LEAST_PEOPLE).any() & ~too_few,
        "these rows seem to have been picked by their scores": _is_picked(people) & ~too_few,
        "a changed cause lies downstream of one that follows the change": _is_sequential(fitted, comparison),
        "the study lets a changed cause count only as an item of this score": _is_only_an_item(fitted, comparison),
    }
    columns = [cases.case.outcome] if cases else slice(None)
    return {reason: np.broadcast_to(holds, too_few.shape)[columns] for reason, holds in found.items()}


def usable(people: People) -> Bools:
    """[outcome]: those that enough people have for a regression, which is two for each of its lines."""
    sample = people.table.sample
    lines = sum(int(cause.scale.levels) - 1 if cause.nominal else 1 for cause in people.fitted.codebook.causes)
    return (~np.isnan(sample.scores[sample.weights > 0])).sum(0) >= max(LEAST_PEOPLE, 2 * lines)


def downstream_of(fitted: Fitted, causes: Collection[int]) -> set[int]:
    """These causes, and all that the study's edges lead to from them."""
    below = set(causes)
    for child in fitted.children:
        if below.intersection(child.parents.tolist()):
            below.add(child.position)
    return below


def _is_picked(people: People) -> bool:
    """Whether some of the model's usual scores are absent, as when a table was filtered on one after fitting.

    A regression among such people understates every effect.
    """
    if people.are_the_fitted:
        return False
    if _is_picked not in (kept := people.table.kept):
        sample, known = people.table.sample, usable(people)
        scores = sample.scores[:, known, None]
        usual = typical_scores(people.fitted, sample.causes[:: 1 + len(sample.causes) // 2000])[:, known]
        beyond = ((usual < np.nanmin(scores, 0)) | (usual > np.nanmax(scores, 0))).mean((0, 2))
        kept[_is_picked] = (beyond > np.maximum(BEYOND_SHARE, BEYOND_PEOPLE / (~np.isnan(scores)).sum((0, 2)))).any()
    return bool(kept[_is_picked])


def _is_sequential(fitted: Fitted, comparison: Comparison) -> bool:
    """A follower then both confounds one step and carries another, and no single regression serves both."""
    return not downstream_of(fitted, comparison.followers(fitted)).isdisjoint(comparison.named)


def _is_only_an_item(fitted: Fitted, comparison: Comparison) -> Bools:
    named, codebook = list(comparison.named), fitted.codebook
    return ((codebook.item_slopes[named] != 0) & ~codebook.acts_on[named]).any(0) & (not fitted.discovered)
