"""The paper's section 5.1: 53 simulated data sets, on which the true counterfactuals and the factor are known."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression

from iconet._arguments import checked_seed
from iconet._arrays import Floats
from iconet._design import Design
from iconet._scale import Scale
from iconet._work import Progress
from iconet.model import Sample
from iconet.paper.fitting import train_bases
from iconet.presentation import curves, save_chart, save_table
from iconet.reading import Survey
from iconet.reproduction._fitting import METHODS, QUICK_NOTE, TRAINING, factual_errors, fitted, recipe
from iconet.reproduction._jobs import Job, Tables, run_jobs
from iconet.simulate import PaperWorld, People
from iconet.study import Study

PEOPLE, QUICK_PEOPLE = 10_000, 1_500
SHIFTS = [step / 10 for step in range(-5, 6) if step]
PUBLISHED_FACTOR_ERROR = 0.05
# The paper skips the graph here, since each outcome has one known cause.
STUDY = Study.from_dict(
    {"causes": {"x1": {}, "x2": {}}, "outcomes": {"y1": {"causes": ["x1"]}, "y2": {"causes": ["x2"]}}}
)


class DataSet(NamedTuple):
    series: str
    alpha: float
    beta: float


SETS = [
    *(DataSet("β = 0, α varies", step / 10, 0.0) for step in range(11)),
    *(DataSet("α = 0, β varies", 0.0, step / 10) for step in range(-10, 11)),
    *(DataSet("α = β varies", step / 10, step / 10) for step in range(-10, 11)),
]
ENDS = [0, 10, 11, 31, 32, 52]  # The sets of the quick mode, and of Figure 5: both ends of each series.


def synthetic(out: Path, quick: bool, seed: int) -> list[str | pl.DataFrame]:
    folder, numbers = out / ("synthetic-quick" if quick else "synthetic"), ENDS if quick else range(len(SETS))
    jobs: dict[str, Job] = {f"{m}-{n}": partial(_errors, m, n, quick, seed) for m in METHODS for n in numbers}
    jobs |= {f"base-{n}": partial(_base_losses, n, quick, seed) for n in ENDS}
    tables = run_jobs(jobs, folder, {"seed": checked_seed(seed)})
    tables["summary"] = summary = _summary(tables)
    for name, table in tables.items():
        save_table(table, folder / f"{name}.csv")
    _draw(tables, folder, QUICK_NOTE if quick else "Simulated data.")
    by_set = tables["counterfactual"].pivot(
        "method", index=[*DataSet._fields, "rows"], values="error", aggregate_function="mean"
    )
    lower = by_set.group_by(*DataSet._fields).agg((pl.col("factor") < pl.col("paper")).all())["factor"].sum()
    return [
        f"{len(numbers)} simulated data sets. Errors are mean absolute ones, in standard deviations of the outcome.",
        summary,
        "`worst` is over sets, outcomes and shifts; the paper gives up to 0.35. The factor's error is in its units.",
        f"The default method has the lower counterfactual error on {lower} of the {len(numbers)} sets, and is "
        f"{by_set.select(pl.sum('paper') / pl.sum('factor')).item():.0f} times lower on average.",
        f"Figures 4 to 6 and their tables are in {folder}.",
        *([QUICK_NOTE] if quick else []),
    ]


def _draw_people(number: int, quick: bool, seed: int) -> tuple[PaperWorld, dict[str, People]]:
    world, size = PaperWorld(*SETS[number][1:]), QUICK_PEOPLE if quick else PEOPLE
    everyone, cut = world.draw(size, seed * len(SETS) + number), round(TRAINING * size)
    halves = {"training": slice(cut), "held out": slice(cut, None)}
    return world, {
        rows: People(everyone.causes[some], everyone.factor[some], everyone.noise[some])
        for rows, some in halves.items()
    }


def _errors(method: str, number: int, quick: bool, seed: int, progress: Progress) -> Tables:
    world, halves = _draw_people(number, quick, seed)
    surveys = {rows: Survey(world.table(people)) for rows, people in halves.items()}
    model = fitted(surveys["training"], STUDY, method, quick, seed, progress)
    found = {rows: model.factor(survey)["factor"].fill_null(0).to_numpy() for rows, survey in surveys.items()}
    aligned = _alignment(found["training"], halves["training"].factor[:, 0])
    tables: Tables = {"factual": [], "counterfactual": [], "factor": []}
    for rows, people in halves.items():
        keys = {**SETS[number]._asdict(), "method": method, "rows": rows}
        spread = world.outcomes(people, people.causes).std(0)
        for errors, unit in zip(factual_errors(model, surveys[rows]), spread.tolist(), strict=True):
            tables["factual"].append(keys | errors | {name: errors[name] / unit for name in ("association", "factual")})
        for shift in SHIFTS:
            answers = model.what_if(surveys[rows], shift={"x1": shift, "x2": shift})["counterfactual"].to_numpy()
            misses = np.abs(answers.reshape(-1, 2) - world.outcomes(people, people.causes + shift)).mean(0) / spread
            pairs = zip(world.outcome_names, misses.tolist(), strict=True)
            tables["counterfactual"] += [keys | {"outcome": y, "shift": shift, "error": error} for y, error in pairs]
        error = np.abs(np.interp(found[rows], *aligned) - people.factor[:, 0]).mean()
        tables["factor"].append(keys | {"error": float(error)})
    return tables


def _alignment(found: Floats, true: Floats) -> tuple[Floats, Floats]:
    """The rising or falling curve from the found factor that comes closest to the true one, as its points."""
    values, which, counts = np.unique(found, return_inverse=True, return_counts=True)
    means = np.bincount(which, true) / counts
    tried = [isotonic_regression(means, weights=counts, increasing=rising).x for rising in (True, False)]
    return values, min(tried, key=lambda curve: float(np.abs(curve[which] - true).sum()))


def _base_losses(number: int, quick: bool, seed: int, progress: Progress) -> Tables:
    world, halves = _draw_people(number, quick, seed)
    scores = {rows: world.outcomes(people, people.causes) for rows, people in halves.items()}
    sample = Sample(
        halves["training"].causes,
        scores["training"],
        [Scale()] * 2,
        [Scale()] * 2,
        np.eye(2, dtype=bool),
        np.ones(2, bool),
        Design.simple(len(scores["training"])),
    )
    losses = []
    for done, bases in train_bases(sample, recipe(quick), np.random.default_rng(seed)):
        progress(done)
        for rows, people in halves.items():
            error = (np.abs(bases.predict(people.causes) - scores[rows]).mean(0) / scores[rows].std(0)).mean()
            epoch = done * recipe(quick).base_epochs
            losses.append({**SETS[number]._asdict(), "rows": rows, "epoch": epoch, "error": float(error)})
    return {"base": losses}


def _summary(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    error = pl.col("error")
    columns = {
        "factual": [pl.mean("association", "factual")],
        "counterfactual": [error.mean().alias("counterfactual"), error.max().alias("worst")],
        "factor": [error.mean().alias("factor"), (error < PUBLISHED_FACTOR_ERROR).sum().alias("sets under 0.05")],
    }
    parts = (tables[name].group_by("method", "rows", maintain_order=True).agg(each) for name, each in columns.items())
    return pl.concat(parts, how="align_left")


def _draw(tables: dict[str, pl.DataFrame], folder: Path, subtitle: str) -> None:
    place: dict[str, pl.Expr | str] = {
        "x": pl.when(pl.col("beta") == 0).then("alpha").otherwise("beta"),
        "column": "series",
    }
    x_title, y_title = "α or β", "Error in SD"
    factual = tables["factual"].unpivot(["association", "factual"], index=[*DataSet._fields, "method", "rows"])
    factual = factual.group_by(pl.exclude("value"), maintain_order=True).mean()
    figure4 = factual.select(**place, y="value", row=pl.format("{} error", "variable"), colour="method", dash="rows")
    figure5 = tables["base"].select(
        x="epoch",
        y="error",
        row=pl.when(pl.col("alpha") + pl.col("beta") > 0).then(pl.lit("at its end")).otherwise(pl.lit("at its start")),
        column="series",
        colour="rows",
    )
    figure6 = tables["counterfactual"].select(
        **place, y=pl.col("error").clip(1e-5), row=pl.format("{}, {}", "method", "outcome"), colour="shift", rows="rows"
    )
    charts = {
        "figure-4": curves(figure4, "Figure 4: error with nothing changed", subtitle, x_title, y_title),
        "figure-5": curves(figure5, "Figure 5: the base models' error in each series", subtitle, "Epoch", y_title),
    }
    for name, rows in (("figure-6", "training"), ("figure-6-held-out", "held out")):
        title = f"Figure 6: counterfactual error for each shift of x, on the {rows} rows"
        charts[name] = curves(figure6.filter(rows=rows), title, subtitle, x_title, y_title, log=True)
    for name, chart in charts.items():
        save_chart(chart, folder / f"{name}.png")
