"""How much of an effect passes through other causes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from iconet._arguments import checked_names
from iconet._errors import InputError, listing
from iconet._notes import Notes, Remark
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.inference import Problem, mediated, select_terms
from iconet.questions._change import Change
from iconet.questions._result import Asked, Result
from iconet.questions.averages._comparison import Comparison
from iconet.questions.averages._grouping import Groups
from iconet.questions.averages._identified import UNSHOWN, downstream_of, obstacles, usable
from iconet.questions.averages._means import CURVE
from iconet.questions.averages._people import People
from iconet.questions.averages._robust import THIN, contrast_of, is_thin
from iconet.study import Cohort

PARTS = "total", "direct", "indirect", "share"
NO_SHARE = Remark("no answer", "no share, since the total's interval holds 0")
MEDIATORS = Remark(
    "confounding", "assumes that nothing unmeasured acts on both a mediator and the outcome, even in a trial"
)


def mediation(
    fitted: Fitted,
    cohort: Cohort,
    change: Change,
    versus: Change,
    through: str | Sequence[str] | None,
    level: float,
    progress: Progress,
) -> Result:
    comparison, people = Comparison(change, versus), People(fitted, cohort, progress)
    mediators, left_out = _paths(fitted, comparison, through)
    census, outcomes = people.census([comparison], Groups.everyone(people.size).member), usable(people)
    reasons = obstacles(people, comparison, None)
    if np.any(list(reasons.values()), 0).all():
        raise InputError(f"There is no mediation to estimate, since {next(r for r in reasons if reasons[r].any())}.")

    scales, table = [cause.scale for cause in fitted.codebook.causes], people.table
    others = sorted({*left_out} - {*mediators})
    without, with_mediators = (select_terms(table, scales, comparison.named, own) for own in (left_out, others))
    total = Problem(people.response(outcomes, left_out), without, [contrast_of(comparison)])
    found = mediated(table, total, people.response(outcomes, others), with_mediators)

    columns = (outcomes.cumsum() - 1).clip(0)
    whole, direct = found.total.columns(columns), found.direct.columns(columns)
    reasons[UNSHOWN] = ~(found.of_total.is_identified & found.of_direct.is_identified)[0, 0, columns] & outcomes
    is_weak = (is_thin(found.of_total)[0, 0] | is_thin(found.of_direct)[0, 0])[columns]
    parts = dict(zip(PARTS, (whole, direct, whole - direct, (whole - direct) / whole), strict=True))
    _, low, high = whole.with_interval(level)

    shared = [
        *comparison.both.cautions(),
        *([CURVE] if comparison.sets_a_continuous_cause else []),
        MEDIATORS,
        *census.remarks,
    ]
    rows, remarks = [], []
    for k, outcome in enumerate(fitted.codebook.outcomes):
        refusals = [Remark("no answer", f"no answer, since {reason}") for reason, holds in reasons.items() if holds[k]]
        for part, estimate in parts.items():
            own = refusals or ([NO_SHARE] if part == "share" and not low[k] * high[k] > 0 else [])
            (value, *ends), p = estimate.with_interval(level)[:, k], np.nan if part == "share" else estimate.p[k]
            numbers = [np.nan] * 5 if own else [value, estimate.se[k], *ends, p]
            rows.append((outcome.name, part, *numbers, census.people[0], census.with_outcome[0, k]))
            remarks.append([*own, *([THIN] if is_weak[k] and not own else []), *shared])
    schema = {"outcome": str, "part": str} | dict.fromkeys(("mean_change", "se", "low", "high", "p"), float)
    answer = pl.DataFrame(rows, schema | {"people": int, "people_with_outcome": int}, orient="row").fill_nan(None)
    notes, names = Notes.of_rows(remarks), [cause.name for cause in fitted.codebook.causes]
    asked = Asked.of(fitted, change, versus)
    held = tuple(name for name in asked.held_fixed if names.index(name) not in left_out)
    progress(1)
    asked = asked._replace(followers=tuple(names[j] for j in mediators), held_fixed=held)
    return Result(answer.with_columns(notes.series()), notes, asked)


def _paths(fitted: Fitted, comparison: Comparison, through: str | Sequence[str] | None) -> tuple[list[int], list[int]]:
    """The mediators, and all the causes that follow the change or them, which the total effect does not adjust for."""
    if fitted.estimator.scenario_count == 1:
        raise InputError(f"{fitted.estimator.title.capitalize()} has no mediation. Use the default.")
    if fitted.waves:
        raise InputError(
            "`mediation` needs one row for each person. Pick one wave with `keep`. Or give the study an edge to the "
            "mediator, and compare `effect` with and without `propagate`."
        )
    if not comparison.change.steps:
        raise InputError('Say what to change, as in set={"arm": 1}, versus={"arm": 0}.')
    settings = [step for step in comparison.both.steps if step.verb == "set"]
    if comparison.versus.steps and len(settings) != 2 * len(comparison.named):
        raise InputError("With `versus`, mediation compares two settings of the same causes. Use `set` for the change.")
    codebook, named = fitted.codebook, checked_names(through, "through")
    mediators = sorted({*map(codebook.changeable, named)} if named else comparison.followers(fitted))
    if not mediators:
        raise InputError("No edge of the study leads on from this change. Name the mediators with `through`.")
    left_out = downstream_of(fitted, {*mediators, *comparison.followers(fitted)})

    def names(positions: set[int]) -> str:
        return listing(codebook.causes[j].name for j in sorted(positions))

    if changed := left_out.intersection(comparison.named):
        raise InputError(f"A mediator comes after the change, but {names(changed)} is a mediator or follows one.")
    parents = {j for child in fitted.children if child.position in mediators for j in child.parents.tolist()}
    if between := (left_out & parents).difference(mediators):
        raise InputError(
            f"The change reaches {names({*mediators})} by way of {names(between)}, which then confounds that part of "
            "the path, so no natural effect is identified. Add it to `through`."
        )
    return mediators, sorted(left_out)
