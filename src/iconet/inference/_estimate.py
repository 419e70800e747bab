"""Numbers with their errors, which stay right through sums, differences and ratios (the delta method)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from iconet._arrays import Bools, Floats


@dataclass(frozen=True)
class Estimate:
    value: Floats  # [..., outcome]
    #: For each kind of error, [source, ..., outcome]: independent standard errors. Estimates of one outcome that share
    #: a kind share its sources.
    errors: dict[str, Floats] = field(default_factory=dict)
    df: Floats | float = np.inf  # Student's degrees of freedom. NaN gives no error and no interval.

    def __add__(self, other: "Estimate") -> "Estimate":
        value = self.value + other.value
        mine, theirs = (each._spread_over(value.shape) for each in (self, other))
        shared = {kind: errors + theirs[kind] for kind, errors in mine.items() if kind in theirs}
        return Estimate(value, mine | theirs | shared, np.minimum(self.df, other.df))

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def __mul__(self, factor: Floats | float) -> "Estimate":
        value = self.value * factor
        errors = {kind: errors * factor for kind, errors in self._spread_over(value.shape).items()}
        return Estimate(value, errors, self.df)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        """NaN where the divisor is 0."""
        inverse = 1 / np.where(other.value == 0, np.nan, other.value)
        ratio = self.value * inverse
        return replace((self - other * ratio) * inverse, value=ratio)

    def __getitem__(self, index: Any) -> "Estimate":
        errors = {kind: errors[(slice(None), *np.index_exp[index])] for kind, errors in self.errors.items()}
        return Estimate(self.value[index], errors, np.broadcast_to(self.df, self.value.shape)[index])

    def columns(self, index: Any) -> "Estimate":
        """Along the last axis."""
        errors = {kind: errors[..., index] for kind, errors in self.errors.items()}
        return Estimate(self.value[..., index], errors, np.broadcast_to(self.df, self.value.shape)[..., index])

    def total(self) -> "Estimate":
        """Over the first axis, which is kept with length 1."""
        errors = {kind: errors.sum(1, keepdims=True) for kind, errors in self.errors.items()}
        return Estimate(self.value.sum(0, keepdims=True), errors)

    def where(self, chosen: Bools, other: "Estimate") -> "Estimate":
        """This estimate in the chosen cells, and the other elsewhere."""
        value = np.where(chosen, self.value, other.value)
        mine, theirs = (each._spread_over(value.shape) for each in (self, other))
        errors = {kind: np.where(chosen, mine.get(kind, 0), theirs.get(kind, 0)) for kind in mine | theirs}
        return Estimate(value, errors, np.where(chosen, self.df, other.df))

    def through(self, function: Callable[[Floats], Floats], slope: Callable[[Floats], Floats]) -> "Estimate":
        """A smooth function of it. NaN where that is not finite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            value, slopes = function(self.value), slope(self.value)
        is_finite = np.isfinite(value) & np.isfinite(slopes)
        return replace(self * np.where(is_finite, slopes, np.nan), value=np.where(is_finite, value, np.nan))

    @property
    def se(self) -> Floats:
        variance = sum(((errors**2).sum(0) for errors in self.errors.values()), 0 * self.value)
        return np.where(np.isnan(self.df), np.nan, np.sqrt(variance))

    @property
    def p(self) -> Floats:
        """Two-sided, for the hypothesis that it is 0. NaN where it has no error."""
        se = self.se
        return 2 * stdtr(self._usable_df, -np.abs(self.value) / np.where(se > 0, se, np.nan))

    def with_interval(self, level: float) -> Floats:
        """[value, low, high; ..., outcome]."""
        se = self.se
        reach = np.where(se == 0, 0, stdtrit(self._usable_df, (1 + level) / 2) * se)
        return np.array([self.value, self.value - reach, self.value + reach])

    def p_all_equal(self, df: float) -> Floats:
        """Wald's F test that each outcome's values, [group, outcome], are the same. Unknown ones are left out.

        It allows for a covariance that rests on few clusters (Korn and Graubard 1990) or on small groups (Welch 1951),
        whichever gives the larger p value.
        """
        found = np.full(self.value.shape[1], np.nan)
        for k, is_known in enumerate((np.isfinite(self.se) & np.greater(self.df, 0)).T):
            if is_known.sum() < 2 or not self.errors:
                continue
            own = self[is_known].columns(k)
            differences = own[1:] - own[:1]
            errors = np.concatenate(list(differences.errors.values()))
            variances, axes = np.linalg.eigh(errors.T @ errors)
            varies = variances > 1e-12 * variances.max()
            statistic, rank = ((differences.value @ axes[:, varies]) ** 2 / variances[varies]).sum(), varies.sum()
            if 0 < rank <= df:
                for_few_clusters = fdtrc(rank, df - rank + 1, statistic * (df - rank + 1) / (df * rank))
                found[k] = max(for_few_clusters, own._welch(statistic, rank))
        return found

    def _welch(self, statistic: float, rank: int) -> float:
        """The p value of a Wald statistic of groups, each of whose variances has its own degrees of freedom."""
        precisions, df = self.se[self.se > 0] ** -2, np.broadcast_to(self.df, self.value.shape)[self.se > 0]
        noise = max(((1 - precisions / precisions.sum()) ** 2 / df.clip(1)).sum() / (rank * (rank + 2)), 1e-12)
        return float(fdtrc(rank, 1 / (3 * noise), statistic / rank / (1 + 2 * (rank - 1) * noise)))

    @property
    def _usable_df(self) -> Floats:
        return np.where(np.greater(self.df, 0), self.df, np.nan)

    def _spread_over(self, shape: tuple[int, ...]) -> dict[str, Floats]:
        new_axes = tuple(range(1, 1 + len(shape) - self.value.ndim))
        return {
            kind: np.broadcast_to(np.expand_dims(errors, new_axes), (len(errors), *shape))
            for kind, errors in self.errors.items()
        }


def holm(p: Floats) -> Floats:
    """Holm's (1979) adjusted p values, which hold however the tests depend on each other. NaN counts as no test."""
    tests = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[tests] = np.maximum.accumulate(p[tests] * np.arange(len(tests), 0, -1)).clip(None, 1)
    return adjusted
