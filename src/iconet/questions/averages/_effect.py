"""The mean effect of a change, over everyone or in groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._notes import Notes, Remark
from iconet._work import Progress, stage
from iconet.fitting import Fitted
from iconet.inference import Estimate
from iconet.questions._change import Change
from iconet.questions._confounding import Yardstick, stopped_at_zero, yardstick
from iconet.questions._figures import CHANGE, downstream, further_figures, moved_columns
from iconet.questions._prediction import Counterfactuals
from iconet.questions._result import Asked, Result
from iconet.questions.averages._benefit import Benefits, allowing_for_folds
from iconet.questions.averages._comparison import Comparison, Means
from iconet.questions.averages._grouping import By, Groups
from iconet.questions.averages._means import further_means, is_unsupported, means, on_support
from iconet.questions.averages._people import Census, People
from iconet.questions.averages._risks import Cases, risks
from iconet.questions.averages._sensitivity import moves_with_ties
from iconet.study import Cohort

FEW_CLUSTERS = Remark("support", "no interval, since these people are in no more clusters than strata")


def effect(
    fitted: Fitted,
    cohort: Cohort,
    change: Change,
    versus: Change,
    by: By,
    cases: Cases | None,
    level: float,
    progress: Progress,
) -> Result:
    """The mean of `change` less that of `versus`. With groups, also each one's difference from the first."""
    if cases and fitted.estimator.scenario_count == 1:
        title = fitted.estimator.title.capitalize()
        raise InputError(f"{title} gives one score and no chances, so it has no prevalence. Use the default.")
    comparison, outcomes = Comparison(change, versus), range(len(fitted.codebook.outcomes))
    if by.means("benefit", cohort):  # Each outcome has thirds of its own.
        people = People(fitted, cohort, stage(progress, 1, 2))
        benefits = Benefits.of(people, comparison, by, stage(progress, 0, 2))
        effects = [_Effects(people, comparison, benefits.groups(k), cases, level, cross_fitted=True) for k in outcomes]
    else:
        people, groups = People(fitted, cohort, progress), Groups.of(by, fitted, cohort, comparison)
        effects = [_Effects(people, comparison, groups, cases, level, is_grouped=bool(by.names))] * len(outcomes)

    tables, remarks = zip(*(own.of_outcome(k) for k, own in enumerate(effects)), strict=True)
    notes, tie = Notes.of_rows(row for own in remarks for row in own), effects[0].tie
    table = pl.concat(tables).with_columns(downstream(fitted, change.propagate), notes.series())
    intervals = {name: (f"{name}_low", f"{name}_high") for name in table.columns if f"{name}_low" in table}
    figures = [figure for figure in further_figures(fitted, change, versus) if figure.cause not in comparison.named]
    progress(1)
    asked, moved = Asked.of(fitted, change, versus), moved_columns(fitted, figures)
    return Result(table, notes, asked, moved, intervals, yardstick=tie if isinstance(tie, Yardstick) else None)


@dataclass(frozen=True)
class _Effects:
    """For one way to group the people. A column of the table is [group, outcome] here."""

    people: People
    comparison: Comparison
    groups: Groups
    cases: Cases | None
    level: float
    is_grouped: bool = True
    cross_fitted: bool = False

    def of_outcome(self, k: int) -> tuple[pl.DataFrame, list[list[Remark]]]:
        """Its rows, and the remarks on each."""
        outcomes, is_counted = self.people.fitted.codebook.outcomes, self.cases and self.cases.case.outcome == k
        shape = len(self.groups.labels), len(outcomes)
        columns = {name: np.broadcast_to(values, shape)[self._shown, k] for name, values in self._columns.items()}
        columns |= {name: own[self._shown, 0] * (1 if is_counted else np.nan) for name, own in self._of_risks.items()}
        table = self.groups.labels[self._shown].hstack(pl.DataFrame(columns, nan_to_null=True))

        shared = self.comparison.both.cautions() + self._census.remarks
        shared += [self.tie] if isinstance(self.tie, Remark) and self.comparison.named else []
        means, risks = on_support(self._means, self._modelled[:, 0]), self._risks if is_counted else None
        means = means.with_remark(FEW_CLUSTERS, np.less_equal(means.change.df, 0))
        remarks = [means.remarks_on(g, k) + (risks.remarks_on(g, 0) if risks else []) + shared for g in self._shown]
        named = table.select(pl.lit(outcomes[k].name).alias("outcome"), pl.all())
        return named, [list(dict.fromkeys(own)) for own in remarks]

    @cached_property
    def tie(self) -> Yardstick | Remark:
        return yardstick(self.people.fitted, self.comparison.change, self.comparison.versus)

    @cached_property
    def _census(self) -> Census:
        return self.people.census([self.comparison], self.groups.member)

    @cached_property
    def _shown(self) -> Ints:
        return np.flatnonzero(self._census.people)

    @cached_property
    def _means(self) -> Means:
        return self._estimated(None)

    @cached_property
    def _risks(self) -> Means | None:
        return self._estimated(self.cases) if self.cases else None

    def _estimated(self, cases: Cases | None) -> Means:
        (found,) = means(self.people, [self.comparison], self.groups, cases)
        return allowing_for_folds(found) if self.cross_fitted else found

    @cached_property
    def _modelled(self) -> Floats:
        """[group; the share unsupported, and then what the yardstick tie adds with either sign; outcome]."""
        slopes = [-self.tie.slope, self.tie.slope] if isinstance(self.tie, Yardstick) else []

        def measure(some: Counterfactuals, places: Ints) -> Floats:
            comparison = self.comparison.at(places)
            found = np.empty((len(some.group.people), 1 + len(slopes), len(self._census.sds)))
            found[:, 0] = is_unsupported(some, comparison)[:, None]
            if slopes:
                found[:, 1:] = moves_with_ties(some, comparison, slopes)
            return found

        return self.people.posterior_means(measure, self.groups)

    @cached_property
    def _columns(self) -> dict[str, Any]:
        census, change, tied = self._census, self._means.change, self._modelled[:, 1:].swapaxes(0, 1)
        (further,) = further_means(self.people, [self.comparison], self.groups, [self._means])
        columns: dict[str, Any] = {"people": census.people[:, None], "people_changed": census.changed.T}
        columns |= zip((CHANGE.mean_column, "low", "high"), change.with_interval(self.level), strict=True)
        columns |= {
            "se": np.where(np.greater(change.df, 0), change.se, np.nan),
            "df": np.where(change.se > 0, change.df, np.nan),
            "p": change.p,
        }
        columns["standardised"] = change.value / np.where(census.sds > 0, census.sds, np.nan)
        columns["mean_confounded"] = stopped_at_zero(change.value, *(change.value + tied)) if len(tied) else np.nan
        columns["people_with_outcome"] = census.with_outcome
        columns |= {figure.mean_column: values for figure, values in further.items()}
        if self.is_grouped:
            columns |= _with_ends("difference", self._from_first(change))
            columns["p_groups"] = change[self._shown].p_all_equal(self.people.cohort.design.degrees_of_freedom()[0])
        return columns

    @cached_property
    def _of_risks(self) -> dict[str, Floats]:
        if not self._risks:
            return {}
        before, difference, columns = self._risks.before, self._risks.change, dict[str, Floats]()
        for name, values in risks(before, difference, self.level).items():
            columns |= _with_ends(name, values)
        columns["prevalence_df"] = np.broadcast_to(before.df, before.value.shape)
        if self.is_grouped:
            columns |= _with_ends("difference_in_risk_difference", self._from_first(difference))
        return columns

    def _from_first(self, change: Estimate) -> Floats:
        """Each group's difference from the first, which has none itself."""
        found = (change - change[self._shown[:1]]).with_interval(self.level)
        found[:, self._shown[0]] = np.nan
        return found


def _with_ends(name: str, values: Floats) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high", f"{name}_se"), values, strict=False))
