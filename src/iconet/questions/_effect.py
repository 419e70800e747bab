"""The mean effect of a change, over everyone or in groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._work import Progress
from iconet.fitting import Fitted
from iconet.questions._case import Case, risks
from iconet.questions._change import Change
from iconet.questions._counterfactual import Group, answerable, groups
from iconet.questions._estimate import Estimate
from iconet.questions._grouping import Grouping
from iconet.questions._labels import RULED_OUT, averaged, downstream, figures, ruled_out
from iconet.questions._totals import Totals, freedom, left_out
from iconet.study import Coded

MOST_GROUPS = 200
KEPT_SCENARIOS = slice(None, None, 8)  # Enough of each person's to show how the scores are spread.
OUTSIDE = "the model does not know these groups, so they differ only through their causes and scores"


def effect(
    fitted: Fitted,
    coded: Coded,
    change: Change,
    versus: Change,
    by: Grouping | None,
    case: Case | None,
    level: float,
    progress: Progress,
) -> pl.DataFrame:
    """The mean of `change` less that of `versus`. With groups, also each one's difference from the first."""
    if case and fitted.method.remainder is None:
        raise InputError("The paper's method gives one score and no chances, so it has no prevalence. Use the default.")
    both = Change(change.steps + versus.steps, change.propagate)
    remarks = change.cautions() + versus.cautions() + left_out(fitted, coded) + [OUTSIDE] * bool(by and by.outside)
    values = by.values if by else pl.repeat("all", len(coded.ids), eager=True)
    labels = values.filter(answerable(fitted, coded)).unique().sort(nulls_last=True).rename("group")
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"`by` makes {len(labels):,} groups, and {MOST_GROUPS} is the most. Cut the column into bands."
        )
    places = values.to_frame("group").join(
        labels.to_frame().with_row_index(), "group", "left", nulls_equal=True, maintain_order="left"
    )
    member = places["index"].fill_null(len(labels)).to_numpy()
    moved = {step.position for step in both.steps} | {child.position for child in both.followers(fitted.children)}
    within = by.cause if by and by.cause not in moved else None
    # A regression within the groups tells how sure their differences are. Without one, the model's own doubt must.
    in_doubt = bool(by) and within is None
    new, old = (_Side.of(fitted, coded, each, member, len(labels), within, case, in_doubt) for each in (change, versus))
    for group in groups(fitted, coded, progress):
        for side in (new, old):
            side.add(group)

    named = {f"moved_{step.cause.name}" for step in both.steps}
    names, changed = (
        [n for n in figures(fitted, change, versus) if n not in named],
        change.differs(versus, coded.causes),
    )
    degrees, firsts, rows = freedom(fitted), dict[str, Estimate](), []
    for g in range(len(labels)):
        compared = {"difference": new.estimate(g, "change") - old.estimate(g, "change")}
        row: dict[str, Any] = {
            "people": new.totals[g].people,
            "people_changed": (changed & (member == g) & answerable(fitted, coded)).sum(),
        }
        row |= zip(("mean_change", "low", "high"), compared["difference"].with_interval(level, degrees), strict=True)
        row |= {averaged(name): (new.estimate(g, name) - old.estimate(g, name)).value for name in names[1:]}
        found = {}
        if case:
            before, after = old.prevalence(g), new.prevalence(g)
            compared["difference_in_risk_difference"], found = after - before, risks(before, after, level, degrees)
        for name, estimate in compared.items() if by else ():
            found[name] = (estimate - firsts.setdefault(name, estimate)).with_interval(level, degrees) * (
                1 if g else np.nan
            )
        for name, interval in found.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), interval, strict=True)
        rows.append(row)

    outcomes, assumed = fitted.codebook.outcomes, ruled_out(fitted, both)
    columns = {
        name: np.array([np.broadcast_to(row[name], len(outcomes)) for row in rows]).T.ravel() for name in rows[0]
    }
    outcome, place = np.divmod(np.arange(len(outcomes) * len(labels)), len(labels))
    notes = pl.Series("note", ["; ".join(remarks + [RULED_OUT] * bool(each)) for each in assumed])
    return pl.DataFrame(columns, nan_to_null=True).select(
        pl.Series("outcome", [each.name for each in outcomes]).gather(outcome),
        labels.gather(place),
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
    scores: list[tuple[Ints, Floats]]  # of the case's outcome: some people, and some scenarios of each
    #: For each group, the weighted sum of how far each draw of the weights moves its changes: [outcome, scenario].
    wobbles: dict[int, Floats] | None

    @classmethod
    def of(
        cls,
        fitted: Fitted,
        coded: Coded,
        change: Change,
        member: Ints,
        size: int,
        within: int | None,
        case: Case | None,
        in_doubt: bool,
    ) -> "_Side":
        units = coded.design.units()
        totals = [Totals(fitted, coded.design, units, within) for _ in range(size)]
        return cls(change, member, totals, case, [], {} if in_doubt and change.steps else None)

    def add(self, group: Group) -> None:
        action, more, member = group.act(self.change), {}, self.member[group.people]
        if self.case:
            scores = (group.scores + action.moved)[:, :, [self.case.outcome]]
            others = np.arange(action.moved.shape[2]) != self.case.outcome
            more["case"] = np.where(others, np.nan, group.mean(self.case.holds(scores)))
            self.scores.append((group.people, scores[:, 0, 0, KEPT_SCENARIOS]))
        low, high = group.fitted.codebook.ends[..., None]
        if self.wobbles is not None:
            more["room"] = group.mean((group.scores + action.moved > low) & (group.scores + action.moved < high))
        for g in np.unique(member):
            self.totals[g].add(group, action, member == g, **more)
        if self.wobbles is not None and (doubted := group.doubted()):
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

    def _correction(self, g: int, name: str) -> Estimate:
        """The remainder, and the doubt about how this group's mean differs from everyone's.

        A group that sits at an end of the scale can take less of the remainder than others.
        """
        remainder = self.totals[g].remainder(name)
        if not self.wobbles or name.startswith("moved_"):
            return remainder
        sizes, room = [totals.weight for totals in self.totals], [totals.mean("room").value for totals in self.totals]
        usual = sizes @ np.nan_to_num(room) / sum(sizes)
        remainder *= np.divide(room[g], usual, out=np.ones(len(usual)), where=usual > 0)
        apart = self.wobbles[g] / (sizes[g] or np.nan) - sum(self.wobbles.values()) / sum(sizes)
        return remainder + Estimate(np.zeros(1), {"weights": apart.T / np.sqrt(apart.shape[1])})
