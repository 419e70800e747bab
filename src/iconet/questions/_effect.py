"""The mean effect of a change, over everyone or in groups."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._estimate import Estimate
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._case import Case, risks
from iconet.questions._change import Change
from iconet.questions._counterfactual import Group, groups
from iconet.questions._grouping import Grouping
from iconet.questions._labels import RULED_OUT, averaged, downstream, figures, ruled_out
from iconet.questions._totals import Totals, remarks_on
from iconet.study import Cohort

# These many people, and these scenarios of each, are enough to show how the scores are spread.
KEPT_PEOPLE, KEPT_SCENARIOS = 200_000, slice(None, None, 8)
OUTSIDE = "the model does not know these groups, so they differ only through their causes and scores"


def effect(
    fitted: Fitted,
    cohort: Cohort,
    change: Change,
    versus: Change,
    by: Grouping | None,
    case: Case | None,
    level: float,
    progress: Progress,
) -> pl.DataFrame:
    """The mean of `change` less that of `versus`. With groups, also each one's difference from the first."""
    if case and fitted.estimator.scenario_count == 1:
        title = fitted.estimator.title.capitalize()
        raise InputError(f"{title} gives one score and no chances, so it has no prevalence. Use the default.")
    both, units = Change(change.steps + versus.steps, change.propagate), cohort.design.units()
    labels, member = by.numbered() if by else (pl.Series("group", ["all"]), np.zeros(cohort.survey.size, np.uint8))
    within = by.cause if by and by.cause not in both.reached(fitted.children) else None
    # A regression within the groups tells how sure their differences are. Without one, the model's own doubt must.
    in_doubt, thinning = bool(by) and within is None, -(-cohort.survey.size // KEPT_PEOPLE)
    new, old = (
        _Side(each, member, [Totals(fitted, cohort.design, units, within) for _ in labels], case, thinning, in_doubt)
        for each in (change, versus)
    )
    changed = np.zeros(len(labels), int)
    for group in (group for part in cohort.watched(progress) for group in groups(fitted, *part)):
        changed += np.bincount(member[group.places][change.differs(versus, group.answers)], minlength=len(labels))
        for side in (new, old):
            side.add(group)

    answered = [totals.people for totals in new.totals]
    remarks = change.cautions() + versus.cautions() + remarks_on(fitted, cohort, sum(answered))
    remarks += [OUTSIDE] * bool(by and by.outside)
    named, shown = {f"moved_{step.cause.name}" for step in both.steps}, np.flatnonzero(answered)
    names = [name for name in figures(fitted, change, versus) if name not in named]
    degrees, firsts, rows = fitted.debiasing.degrees_of_freedom, dict[str, Estimate](), list[dict[str, Any]]()
    for g in shown.tolist():
        compared = {"difference": new.estimate(g, "change") - old.estimate(g, "change")}
        row: dict[str, Any] = {"people": answered[g], "people_changed": changed[g]}
        row |= zip(("mean_change", "low", "high"), compared["difference"].with_interval(level, degrees), strict=True)
        row |= {averaged(name): (new.estimate(g, name) - old.estimate(g, name)).value for name in names[1:]}
        found = {}
        if case:
            before, after = old.prevalence(g), new.prevalence(g)
            compared["difference_in_risk_difference"], found = after - before, risks(before, after, level, degrees)
        for name, estimate in compared.items() if by else ():
            found[name] = (estimate - firsts.setdefault(name, estimate)).with_interval(level, degrees) * (
                1 if rows else np.nan
            )
        for name, interval in found.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), interval, strict=True)
        rows.append(row)

    outcomes, assumed = fitted.codebook.outcomes, ruled_out(fitted, both)
    columns = {
        name: np.array([np.broadcast_to(row[name], len(outcomes)) for row in rows]).T.ravel() for name in rows[0]
    }
    outcome, place = np.divmod(np.arange(len(outcomes) * len(shown)), len(shown))
    labels = labels.gather(shown[place])
    notes = pl.Series("note", ["; ".join(remarks + [RULED_OUT] * bool(each)) for each in assumed])
    return pl.DataFrame(columns, nan_to_null=True).select(
        pl.Series("outcome", [each.name for each in outcomes]).gather(outcome),
        labels,
        *([pl.Series("answer", map(by.words.get, labels), pl.String)] if by and by.words else []),
        pl.all(),
        downstream(fitted, change.propagate),
        notes.gather(outcome),
    )


@dataclass(frozen=True)
class _Side:
    """One of the two changes that are compared, with its totals in each group."""

    change: Change
    member: Ints  # [person]: their group
    totals: list[Totals]
    case: Case | None
    thinning: int  # Of so many people, one has scores kept.
    in_doubt: bool
    scores: list[tuple[Ints, Floats]] = field(default_factory=list)  # of the case's outcome
    #: For each group, the weighted sum of how far each draw of the weights moves its changes: [outcome, scenario].
    wobbles: dict[int, Floats] = field(default_factory=dict)

    def add(self, group: Group) -> None:
        action, more, member = group.act(self.change), {}, self.member[group.places]
        in_doubt = self.in_doubt and self.change.steps
        if self.case:
            scores = (group.scores + action.moved)[:, :, [self.case.outcome]]
            others = np.arange(action.moved.shape[2]) != self.case.outcome
            more["case"] = np.where(others, np.nan, group.mean(self.case.holds(scores)))
            kept = slice(None, None, self.thinning)
            self.scores.append((group.places[kept], scores[kept, 0, 0, KEPT_SCENARIOS].copy()))
        low, high = group.fitted.codebook.ends[..., None]
        if in_doubt:
            more["room"] = group.mean((group.scores + action.moved > low) & (group.scores + action.moved < high))
        for g in np.unique(member):
            self.totals[g].add(group, action, member == g, **more)
        if in_doubt:
            doubted = group.doubted()
            weights = group.weights * group.coded.design.weights[group.people, None]
            apart = np.einsum("pf,pfks->pks", weights, doubted.moved(doubted.after(self.change))[0] - action.moved)
            for g in np.unique(member):
                self.wobbles[g] = self.wobbles.get(g, 0) + apart[member == g].sum(0)

    def estimate(self, g: int, name: str) -> Estimate:
        return self.totals[g].mean(name) + self._correction(g, name)

    def prevalence(self, g: int) -> Estimate:
        assert self.case
        people, scores = (np.concatenate(part) for part in zip(*self.scores, strict=True))
        own, totals = self.member[people] == g, self.totals[g]
        per_point = self.case.per_point(
            scores[own].ravel(), np.repeat(totals.design.weights[people[own]], scores.shape[1])
        )
        return totals.mean("case") + self._correction(g, "change") * per_point

    @cached_property
    def _rooms(self) -> tuple[Floats, Floats]:
        """Each group's weight, and its share of scores that lie at neither end: [group, outcome]."""
        return np.array([each.weight for each in self.totals]), np.array([t.mean("room").value for t in self.totals])

    def _correction(self, g: int, name: str) -> Estimate:
        """The remainder, and the doubt about how this group's mean differs from everyone's.

        A group that sits at an end of the scale can take less of the remainder than others.
        """
        remainder = self.totals[g].correction(name)
        if not self.wobbles or name.startswith("moved_"):
            return remainder
        sizes, room = self._rooms
        usual = sizes @ np.nan_to_num(room) / sum(sizes)
        remainder *= np.divide(room[g], usual, out=np.ones(len(usual)), where=usual > 0)
        apart = self.wobbles[g] / (sizes[g] or np.nan) - sum(self.wobbles.values()) / sum(sizes)
        return remainder + Estimate(np.zeros(1), {"weights": apart.T / np.sqrt(apart.shape[1])})
