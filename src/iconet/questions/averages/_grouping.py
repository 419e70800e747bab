"""The groups that `effect` compares."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl

from iconet._arguments import checked_names
from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._limits import GROUPS
from iconet._work import unwatched
from iconet.fitting import Fitted
from iconet.questions._people import factor
from iconet.questions.averages._columns import Column
from iconet.questions.averages._comparison import Comparison
from iconet.study import FEW_LEVELS, Cohort

#: The values at which the next group begins: for the one column, or for each column by its name.
Cuts: TypeAlias = Sequence[float] | Mapping[str, Sequence[float]] | None


class By(NamedTuple):
    """The grouping as the user asked for it."""

    names: tuple[str, ...]
    cuts: Mapping[str, Floats]

    @classmethod
    def of(cls, by: str | Sequence[str] | None, cuts: Cuts) -> Self:
        names = checked_names(by, "by")
        if cuts is not None and not isinstance(cuts, Mapping):
            if len(names) != 1:
                raise InputError('`cuts` needs one column in `by`, or else says which, as in {"age": [40, 60]}.')
            cuts = {names[0]: cuts}
        if stray := [name for name in cuts or {} if name not in names]:
            raise InputError(f"`cuts` names {stray[0]!r}, which is not in `by`.")
        return cls(names, {name: _checked(own) for name, own in (cuts or {}).items()})

    def means(self, word: str, cohort: Cohort) -> bool:
        """Whether it has this word of ours, which a column or a score of the same name would hide."""
        variables = cohort.codebook.causes + cohort.codebook.outcomes
        is_ours = word in self.names and word not in cohort.survey.columns
        if (is_ours := is_ours and cohort.codebook.find(word, variables) is None) and word in self.cuts:
            raise InputError(f'by="{word}" always gives thirds, so it takes no `cuts`.')
        return is_ours


class Groups(NamedTuple):
    labels: pl.DataFrame  # [group]: its name and, where that is a code, the answer's words
    member: Ints  # [person]
    #: [person]: the groups whose effects the regression estimates apart. They leave out a changed cause, whose own
    #: groups its terms tell apart already.
    strata: Ints | None = None
    follow_scores: bool = False  # Then only the model can say how they differ.
    outside: bool = False  # whether a column that the model lacks helps to define them

    @classmethod
    def everyone(cls, people: int) -> Self:
        return cls(pl.DataFrame({"group": ["all"]}), np.zeros(people, np.int16))

    @classmethod
    def of(cls, by: By, fitted: Fitted, cohort: Cohort, comparison: Comparison) -> Self:
        if not by.names:
            return cls.everyone(cohort.survey.size)
        followers, columns = comparison.followers(fitted), list[Column]()
        for name in by.names:
            if name == "factor" and by.means(name, cohort):
                columns.append(Column(name, factor_bands(fitted, cohort), None, frozenset(), is_of_an_outcome=True))
            elif (column := Column.named(name, cohort)).causes.isdisjoint(followers):
                columns.append(column)
            else:
                raise InputError(
                    f"{name!r} lies downstream of the change, which would move people between its groups. Group by "
                    "something that comes before the change, or ask `mediation` how much passes through it."
                )
        values, words = zip(*(_values(column, by.cuts.get(column.name), cohort) for column in columns), strict=True)
        labels, member = numbered(values)
        apart = [own for column, own in zip(columns, values, strict=True) if column.causes.isdisjoint(comparison.named)]
        times = fitted.codebook.clock.names if fitted.codebook.clock else []
        if {*by.names} <= {*times} and np.isfinite(fitted.codebook.starts[list(comparison.named)]).all():
            apart = []  # The model of waves has an arm's effect at each time.
        return cls(
            _named(labels, by.names, words),
            member,
            numbered(apart)[1] if apart else None,
            any(column.is_of_an_outcome for column in columns),
            any(not (column.causes or column.is_of_an_outcome or column.name in times) for column in columns),
        )


def numbered(columns: Sequence[pl.Series]) -> tuple[pl.DataFrame, Ints]:
    """Their distinct rows in order, with gaps last, and each row's number among them. The first is called `group`."""
    table = pl.DataFrame({f"group {at}" if at else "group": own for at, own in enumerate(columns)})
    labels = table.unique().sort(pl.all(), nulls_last=True)
    GROUPS.check(len(labels), "`by` makes")
    joined = table.join(labels.with_row_index(), table.columns, "left", nulls_equal=True, maintain_order="left")
    return labels, joined["index"].cast(pl.Int16).to_numpy()


def factor_bands(fitted: Fitted, cohort: Cohort) -> pl.Series:
    """Thirds of the scale of percentiles. Few scores leave most people near its middle."""
    if not fitted.estimator.factor_width:
        raise InputError(f"This model has no factor to group by: {fitted.codebook.why_no_factor}.")
    percentiles = pl.zeros(cohort.survey.size, eager=True)
    for coded in cohort:
        own = factor(fitted, coded, 0.5, unwatched).table["percentile"]
        percentiles.scatter(coded.places, own.gather(coded.panel.by_appearance) if coded.waves else own)
    return thirds("factor").gather((percentiles * 3 // 100).clip(0, 2).cast(pl.UInt32))


def thirds(of: str) -> pl.Series:
    names = [f"{third} {of}" for third in ("low", "middle", "high")]
    return pl.Series(names, dtype=pl.Enum(names))


def _checked(cuts: Any) -> Floats:
    values = [cuts] if isinstance(cuts, Real) else list(cuts)
    if not values or not all(isinstance(value, Real) and np.isfinite(float(value)) for value in values):
        raise InputError(f"`cuts` are numbers, as in [40, 60], but got {cuts!r}.")
    return np.unique(np.array(values, float))


def _values(column: Column, cuts: Floats | None, cohort: Cohort) -> tuple[pl.Series, Mapping[Any, str]]:
    """Each person's answer or band, and the words of any codes."""
    if isinstance(column.values.dtype, pl.Enum):
        return column.values, {}
    distinct = column.values.drop_nulls().unique()
    if cuts is None and column.is_numeric and len(distinct) > FEW_LEVELS:
        is_cause = column.variable is not None and not column.is_of_an_outcome
        cuts = _tertiles(column.numbers("`by`")) if is_cause or (distinct % 1 != 0).any() else None
    if cuts is None:
        GROUPS.check(len(distinct), "`by` makes")
        return column.as_given(cohort)
    numbers, ends = column.numbers("`cuts`"), [np.format_float_positional(cut, trim="-") for cut in cuts]
    names = [f"under {ends[0]}", *(f"{low} to under {high}" for low, high in pairwise(ends)), f"{ends[-1]} or more"]
    band = pl.Series(np.digitize(numbers, cuts)).set(pl.Series(np.isnan(numbers)), None)
    return pl.Series(names, dtype=pl.Enum(names)).gather(band), {}


def _tertiles(numbers: Floats) -> Floats:
    """Rounded to a hundredth of the spread or less, so that their names say exactly who is in each third."""
    known = numbers[np.isfinite(numbers)]
    cuts = np.quantile(known, [1 / 3, 2 / 3], method="higher")
    # Where a third of people share the lowest value, they are a group, and the next begins just above it.
    cuts = np.maximum(cuts, known[known > known.min()].min())
    return np.unique(cuts.round(2 - int(np.floor(np.log10(np.ptp(cuts) or cuts[0] - known.min())))))


def _named(labels: pl.DataFrame, names: Sequence[str], words: Sequence[Mapping[Any, str]]) -> pl.DataFrame:
    if labels.width > 1:
        parts = [
            [f"{name}: {'no answer' if value is None else own.get(value, value)}" for value in column]
            for column, name, own in zip(labels, names, words, strict=True)
        ]
        return pl.DataFrame({"group": [", ".join(own) for own in zip(*parts, strict=True)]})
    group = labels["group"]
    return pl.DataFrame([group, *([pl.Series("answer", map(words[0].get, group), pl.String)] if words[0] else [])])
