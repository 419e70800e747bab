"""The peers for repeated waves, one outcome at a time. Each gives a `Mixed` model, or its slopes alone.

lme4 runs in R, through the `Rscript` on the path or in the variable RSCRIPT.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl


class Rows(NamedTuple):
    """By person and then by time. Causes are complete, and an outcome that is NaN is not known."""

    person: np.ndarray
    time: np.ndarray
    causes: np.ndarray
    outcomes: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows._make(part[rows] for part in self)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each row, its person's mean."""
        _, person, counts = np.unique(self.person, return_inverse=True, return_counts=True)
        return np.column_stack([np.bincount(person, own) / counts for own in values.T])[person]


class Mixed(NamedTuple):
    fixed: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # of the causes, their means and the time
    covariance: np.ndarray  # of a person's intercept and slopes
    noise: float  # its variance

    def answer(self, rows: Rows, k: int, causes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and SD of outcome k in each row at these causes, given all of the person's known scores."""
        usual = rows.means(rows.causes)
        residuals = rows.outcomes[:, k] - self.fixed(rows.causes, usual, rows.time)
        before, after = (np.c_[np.ones(len(each)), each - usual] for each in (rows.causes, causes))
        mean, variance = self.fixed(causes, usual, rows.time), np.full(len(causes), self.noise)
        for own in np.split(np.arange(len(causes)), 1 + np.flatnonzero(np.diff(rows.person))):
            known = own[~np.isnan(residuals[own])]
            design = before[known]
            spread = np.eye(len(self.covariance)) + self.covariance @ design.T @ design / self.noise
            posterior = np.linalg.solve(spread, self.covariance)
            mean[own] += after[own] @ posterior @ design.T @ residuals[known] / self.noise
            variance[own] += (after[own] @ posterior * after[own]).sum(1)
        return mean, np.sqrt(variance)


def _slopes_alone(design: np.ndarray, scores: np.ndarray) -> Mixed:
    """The design's last column is the time."""
    slopes = np.linalg.lstsq(design, scores)[0]
    return Mixed(lambda causes, usual, time: np.c_[causes, time] @ slopes, np.zeros((len(slopes), len(slopes))), 1.0)


def fixed_effects(rows: Rows, k: int) -> Mixed:
    table = np.c_[rows.causes, rows.time, rows.outcomes[:, k]]
    table = table - rows.means(table)
    return _slopes_alone(table[:, :-1], table[:, -1])


def first_differences(rows: Rows, k: int) -> Mixed:
    table = np.diff(np.c_[rows.causes, rows.time, rows.outcomes[:, k]], axis=0)[np.diff(rows.person) == 0]
    return _slopes_alone(table[:, :-1], table[:, -1])


LME4 = """
suppressMessages(library(lme4))
rows <- read.csv(commandArgs(TRUE)[1])
named <- function(start) grep(paste0("^", start), names(rows), value = TRUE)
within <- paste(named("within"), collapse = " + ")
usual <- paste(named("usual"), collapse = " + ")
for (outcome in named("score")) {
  formula <- paste(outcome, "~", within, "+", usual, "+ time + (", within, "|| person)")
  control <- lmerControl(calc.derivs = FALSE, check.nobs.vs.nRE = "ignore")
  fit <- suppressMessages(lmer(as.formula(formula), rows, control = control))
  cat("[", paste(c(fixef(fit), as.data.frame(VarCorr(fit))$vcov), collapse = ","), "]\\n")
}
"""


def lme4_command(rows: Rows, outcomes: list[int], folder: Path) -> list[str]:
    """Person means, a trend, and a random intercept and slopes."""
    usual, count = rows.means(rows.causes), range(rows.causes.shape[1])
    names = ["person", "time", *(f"{part}{j}" for part in ("within", "usual") for j in count)]
    table = np.c_[rows.person, rows.time, rows.causes - usual, usual, rows.outcomes[:, outcomes]]
    pl.DataFrame(table, [*names, *(f"score{k}" for k in outcomes)], orient="row").write_csv(folder / "rows.csv")
    (folder / "fit.R").write_text(LME4)
    return [os.environ.get("RSCRIPT", "Rscript"), str(folder / "fit.R"), str(folder / "rows.csv")]


def lme4(rows: Rows, k: int) -> Mixed:
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.run(lme4_command(rows, [k], Path(folder)), capture_output=True, check=True).stdout
    slopes, variances = np.split(np.array(json.loads(output)), [2 * rows.causes.shape[1] + 2])

    def fixed(causes: np.ndarray, usual: np.ndarray, time: np.ndarray) -> np.ndarray:
        return np.c_[np.ones(len(time)), causes - usual, usual, time] @ slopes

    return Mixed(fixed, np.diag(variances[:-1]), variances[-1])


def gpboost(rows: Rows, k: int) -> Mixed:
    """Trees on the causes, their means and the time, with lme4's random effects. They start from the linear model,
    which suits these data better than a constant. A fifth of the people choose the number of trees."""
    import gpboost as gpb

    def trained(own: Rows, rounds: int) -> Callable[[int], Mixed]:
        usual, scores = own.means(own.causes), own.outcomes[:, k].copy()  # GPBoost misreads an array with strides.
        linear, effects = (
            gpb.GPModel(
                group_data=own.person,
                group_rand_coef_data=own.causes - usual,
                ind_effect_group_rand_coef=[1] * usual.shape[1],
                matrix_inversion_method="cholesky",
            )
            for _ in range(2)
        )
        columns = np.c_[np.ones(len(usual)), own.causes, usual, own.time]
        linear.fit(scores, columns)
        slopes = np.ravel(linear.get_coef(std_err=False, format_pandas=False))
        start = np.ravel(linear.get_cov_pars(std_err=False, format_pandas=False))
        effects.set_optim_params({"init_cov_pars": start})
        rate = 0.05 * start[0]  # Its gradients are divided by the noise's variance.
        settings = {"learning_rate": rate, "max_depth": 3, "min_data_in_leaf": 20, "verbose": -1}
        trees = gpb.train(settings, gpb.Dataset(columns[:, 1:], scores - columns @ slopes), rounds, effects)
        noise, *variances = np.ravel(effects.get_cov_pars(std_err=False, format_pandas=False))

        def first(so_many: int) -> Mixed:
            def fixed(*parts: np.ndarray) -> np.ndarray:
                table = np.column_stack(parts)
                return (
                    slopes[0] + table @ slopes[1:] + trees.predict(table, num_iteration=so_many, ignore_gp_model=True)
                )

            return Mixed(fixed, np.diag(variances), noise)

        return first

    held = np.isin(rows.person, np.unique(rows.person)[::5])
    first, tried = trained(rows.take(~held), 80), rows.take(held)

    def misfit(rounds: int) -> float:
        errors = tried.outcomes[:, k] - first(rounds).fixed(tried.causes, tried.means(tried.causes), tried.time)
        return float(np.mean((errors - tried.means(errors[:, None])[:, 0]) ** 2))

    best = min((1, 5, 10, 20, 40, 80), key=misfit)
    return trained(rows, best)(best)


PEERS = {"fixed effects": fixed_effects, "first differences": first_differences, "lme4": lme4, "GPBoost": gpboost}
