"""The answer if the factor were tied to the changed cause as strongly as a measured cause is.

Suppose the factor is φ = γx̃ + u, where x̃ is what the other causes leave of this one. Fitting can only find u, and books
the rest as an effect of x. A true what-if keeps φ, so it lowers u by γ for each step of x. With a tie of
ρ = corr(φ, x̃), that slope is ρ / √(1 − ρ²) standard deviations of u for each one of x̃.

Taking ρ from the measured causes is the benchmarking of Imbens (2003, American Economic Review 93). It gives a
scenario, and no bound.
"""

from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats
from iconet._errors import InputError, listing
from iconet._notes import Remark
from iconet.fitting import Fitted
from iconet.questions._change import Change
from iconet.questions._prediction import Counterfactuals


class Yardstick(NamedTuple):
    """The changed cause's strongest tie with a measured cause."""

    cause: str
    measured: str
    tie: float  # the size of their partial correlation

    @property
    def slope(self) -> float:
        return float(self.tie / np.sqrt(1 - self.tie**2))


def yardstick(fitted: Fitted, change: Change, versus: Change | None = None) -> Yardstick | Remark:
    """The tie at which to answer again, or why there is none."""
    versus = versus or Change()
    causes, named = fitted.codebook.causes, sorted({step.position for step in change.steps + versus.steps})
    flows = change.followers(fitted.children) or versus.followers(fitted.children)
    if named and all(causes[j].randomised for j in named):
        mediators = ", though the causes that it flows on to may be confounded" if flows else ""
        names = listing(causes[j].name for j in named)
        return Remark("confounding", f"nothing confounds what was randomised ({names}){mediators}")
    if not _models_the_factor(fitted):
        return _none(f"{fitted.estimator.title} has no model of the factor")
    if fitted.waves and named and fitted.waves.followed[named].all():
        return _none("what is stable in a person drops out")
    if len(named) != 1:
        return _none("several causes change" if named else "nothing changes")
    if flows:
        return _none("the change flows along edges")
    cause, ties = causes[named[0]], fitted.ties.given_the_others(named[0])[1]
    if cause.unordered:
        return _none(f"the answers to {cause.name} have no order")
    if not ties.any():
        return _none(f"{cause.name} has no measured tie to serve as a yardstick")
    return Yardstick(cause.name, causes[ties.argmax()].name, float(ties.max()))


def tied_changes(people: Counterfactuals, change: Change, slope: float | Floats) -> Floats:
    """Each person's direct change, [person, outcome], where the factor has this slope on the one cause that changes.

    The slope is one number, or one for each person. A positive one goes with a positive tie.
    """
    group, direct = people.group, Change(change.steps, propagate=False)
    distance = -np.reshape(slope, (-1, 1)) * _partial_sds_moved(people, change)
    scenarios = group.fitted.estimator.with_factor_shifted(group.scenarios, distance.ravel())
    return group.mean(people.changes(people.edges.after(direct), scenarios).total)


def confounded_changes(people: Counterfactuals, change: Change, plain: Floats, slope: float) -> Floats:
    """Each person's `plain` change, [person, outcome], at whichever sign of the slope works against it."""
    # A positive tie works against a first outcome that follows the cause, and the same sign mostly serves the others.
    moved = (people.group.weights * _partial_sds_moved(people, change)).sum(1)
    slopes = np.where(plain[:, 0] * moved < 0, -slope, slope)
    found = stopped_at_zero(plain, tied_changes(people, change, slopes))
    if len(others := np.flatnonzero(((found == plain) & (plain != 0)).any(1))):
        found[others] = stopped_at_zero(
            found[others], tied_changes(people.take(others), change.at(others), -slopes[others])
        )
    return found


def stopped_at_zero(plain: Floats, *tied: Floats) -> Floats:
    """Of the answers at several ties, the one that leaves least of the plain answer. It lies between 0 and that."""
    sign = np.sign(plain)
    return sign * np.min([sign * each for each in (plain, *tied)], 0).clip(0) + 0.0  # Adding 0 turns −0 into 0.


def _partial_sds_moved(people: Counterfactuals, change: Change) -> Floats:
    """[person, imputation]."""
    imputations, ties = people.group.imputations, people.group.fitted.ties
    moved = np.zeros(imputations.log_weights.shape)
    for j in {step.position for step in change.steps}:
        before = imputations.values[..., j]
        moved += (change.of_cause(j, before) - before) / ties.given_the_others(j)[0]
    return moved


def _models_the_factor(fitted: Fitted) -> bool:
    try:
        return fitted.estimator.loadings is not None
    except InputError:
        return False


def _none(reason: str) -> Remark:
    return Remark("confounding", f"no scenario for confounding, since {reason}")
