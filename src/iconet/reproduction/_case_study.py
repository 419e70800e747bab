"""The paper's section 5.2, on a user's survey or on a simulated stand-in."""

from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from iconet._arguments import checked_seed
from iconet._arrays import Ints
from iconet._errors import InputError, count
from iconet._model import Model
from iconet._work import Progress
from iconet.presentation import heatmaps, save_chart, save_table
from iconet.reading import Survey
from iconet.reproduction import _stand_in
from iconet.reproduction._fitting import METHODS, QUICK_NOTE, TRAINING, factual_errors, fitted
from iconet.reproduction._jobs import Job, Tables, run_jobs
from iconet.reproduction._pairs import DOMAINS, pairs, whole_design
from iconet.reproduction._stand_in import StandIn
from iconet.study import Study, kept, read_entries

QUICK_PEOPLE = 2_000
ASKED = 5_000  # Held-out people whose true answers are worked out.
TWINS = 2  # Pairs in Table 3 for each score of each model.


def case_study(
    survey: Survey | None, given: Study | None, out: Path, quick: bool, seed: int
) -> list[str | pl.DataFrame]:
    rng, world = np.random.default_rng(checked_seed(seed)), None
    if survey is None:
        if given:
            raise InputError("A study describes a file of yours. Name that file too.")
        world = StandIn(QUICK_PEOPLE if quick else _stand_in.PEOPLE, seed)
        survey = Survey(world.table, "the simulated stand-in")
    design = whole_design(survey, given)
    survey, design = kept(survey, design), msgspec.structs.replace(design, keep={})
    order = rng.permutation(survey.size)[: QUICK_PEOPLE if quick else None]
    training, held_out = np.split(order, [round(TRAINING * len(order))])
    studies = pairs(_rows(survey, training), design)

    jobs: dict[str, Job] = {
        f"{method}-{domain}": partial(_analyse, survey, training, held_out, study, method, world, quick, seed)
        for method in METHODS
        for domain, study in studies.items()
    }
    name = "case-study-simulated" if world else "case-study"
    folder = out / (f"{name}-quick" if quick else name)
    answers = survey.table.select(sorted(map(survey.find, design.columns()))).write_csv().encode()
    tables = run_jobs(jobs, folder, {"seed": seed, "data": sha256(answers + msgspec.json.encode(design)).hexdigest()})
    source = "simulated" if world else survey.source
    for name, table in tables.items():
        save_table(table.with_columns(data=pl.lit(source)), folder / f"{name}.csv")
    caption = "simulated data" if world else source
    _draw(tables["table-6"], folder, f"{caption}, quick mode" if quick else caption)

    parts: list[str | pl.DataFrame] = [
        *survey.notes,
        f"{count(len(order))} from {survey.source}. Table 2: mean absolute errors, on scores from 0 to 1.",
        tables["table-2"].drop("inputs"),
    ]
    if world:
        means = (
            tables["errors"]
            .group_by("method", "pair", "outcome", maintain_order=True)
            .agg(pl.mean("error", "baseline"))
        )
        parts += [
            "Counterfactual error in SD on held-out people, beside the baseline of answering with no change:",
            means,
        ]
    parts.append(f"Tables 2, 3 and 6 and Figures 7 and 8 are in {folder}.")
    return [*parts, QUICK_NOTE] if quick else parts


def _analyse(
    survey: Survey,
    training: Ints,
    held_out: Ints,
    study: Study,
    method: str,
    world: StandIn | None,
    quick: bool,
    seed: int,
    progress: Progress,
) -> Tables:
    halves = {"training": _rows(survey, training), "test": _rows(survey, held_out)}
    model = fitted(halves["training"], study, method, quick, seed, progress)
    everyone = _rows(survey, np.r_[training, held_out])
    codebook, keys = model.fitted.codebook, {"method": method, "pair": [*study.outcomes][-1]}
    errors = {rows: factual_errors(model, people) for rows, people in halves.items()}
    population = model.population(everyone).drop("downstream", "mean_arithmetic", "mean_modelled", strict=False)
    tables: Tables = {"table-2": [], "table-3": [], "table-6": []}
    for k, outcome in enumerate(codebook.outcomes):
        inputs = outcome.causes or ()
        table2 = {
            f"{kind}_{rows}": errors[rows][k][kind] / outcome.span
            for kind in ("association", "factual")
            for rows in halves
        }
        about = {
            "outcome": outcome.name,
            "fitted": codebook.people,
            "input_count": len(inputs),
            "inputs": " ".join(inputs),
        }
        tables["table-2"].append(keys | about | table2)
        # The paper raises one of the score's own inputs to its highest answer, as far as it says.
        cause = codebook.causes[codebook.changeable(inputs[0])]
        twins = model.twins(everyone, set={cause.name: cause.high}).filter(
            pl.col("pair") <= TWINS, outcome=outcome.name
        )
        twins = twins.rename({"pair": "twins"}).select(
            "twins", pl.col("id").cast(str), "outcome", "observed", "counterfactual", "change", "answers"
        )
        asked = {"what_if": f"{cause.name}={cause.high:g}"}
        tables["table-3"] += [
            keys | asked | row | {"factual": row["counterfactual"] - row["change"]} for row in twins.to_dicts()
        ]
        tables["table-6"] += [
            keys | row for row in population.filter(pl.col("cause").is_in(inputs), outcome=outcome.name).to_dicts()
        ]
    return tables | ({"errors": [keys | row for row in _true_errors(model, world, held_out[:ASKED])]} if world else {})


def _true_errors(model: Model, world: StandIn, people: Ints) -> list[dict[str, Any]]:
    """Each input goes to each end. The other inputs stay as they are, and every other item follows."""
    codebook, study, rows = model.fitted.codebook, model.study, []
    for outcome in codebook.outcomes:
        for cause in (codebook.causes[codebook.changeable(name)] for name in outcome.causes or ()):
            for value in (cause.scale.low, cause.scale.high):
                true = Survey(world.answers(people, {cause.name: value}, study.causes))
                answers = model.what_if(world.table[people], set={cause.name: value}).filter(outcome=outcome.name)
                truth = read_entries(true, study, [outcome.name])[outcome.name][1].scores
                misses = {"error": "counterfactual", "baseline": "observed"}
                errors = answers.select(
                    **{name: (pl.col(of) - truth).abs().mean() / pl.std("observed") for name, of in misses.items()}
                )
                rows.append({"outcome": outcome.name, "cause": cause.name, "value": value} | errors.row(0, named=True))
    return rows


def _rows(survey: Survey, rows: Ints) -> Survey:
    return survey.only(pl.int_range(survey.size, eager=True).is_in(rows))


def _draw(table: pl.DataFrame, folder: Path, source: str) -> None:
    panels = {
        outcome if outcome == pair else f"{outcome}, fitted beside {pair}": rows.with_columns(outcome="method")
        for (outcome, pair), rows in table.group_by("outcome", "pair", maintain_order=True)
    }
    first, *others = DOMAINS
    figures = {7: [*(name for name in panels if name not in DOMAINS), first], 8: others}
    for number, names in figures.items():
        title = f"Figure {number}: whose score would fall or rise, under each method ({source})"
        save_chart(heatmaps({name: panels[name] for name in names}, title), folder / f"figure-{number}.png")
