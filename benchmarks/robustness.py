"""Answers under gaps, under confounding, in a real trial, and across halves of real surveys. See docs/benchmarks.md."""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from tables import print_table
from worlds import SEEDS, SUITES, questions

import iconet
from iconet.simulate import LinearWorld
from iconet.study import prepare

NHANES = Path(__file__).parent.parent / "examples/nhanes/study.toml"
BLANKED, TIE = 0.2, 0.25


def gaps(_: Path) -> pl.DataFrame:
    rows = []
    for name, seed in ((name, seed) for name in ("Likert, 7000", "Likert, 700") for seed in SEEDS["holdout"]):
        case, rng = SUITES["holdout"][name], np.random.default_rng(seed)
        world = case.world(seed)
        asked = world.draw(1000, seed + 1000)
        whole = world.table(world.draw(case.fitted, seed)), world.table(asked)
        blanked = [
            t.with_columns(t[x].set(pl.Series(rng.random(len(t)) < BLANKED), None) for x in world.cause_names)
            for t in whole
        ]
        filled = [
            table.with_columns(pl.col(x).fill_null(blanked[0][x].mean()) for x in world.cause_names)
            for table in blanked
        ]
        complete, gappy, mean_filled = (
            iconet.fit(each[0], world.study, seed=seed, quiet=True) for each in (whole, blanked, filled)
        )
        runs = {
            "complete fit": (complete, whole[1]),
            "blanked fit, complete rows": (gappy, whole[1]),
            "blanked fit, blanked rows": (gappy, blanked[1]),
            "mean-filled fit and rows": (mean_filled, filled[1]),
            "blanked fit, mean-filled rows": (gappy, filled[1]),
        }
        spread = world.outcomes(asked, asked.causes).std(0)
        for question in questions(world):
            best = world.best_answer(asked, question.apply(world, asked.causes))
            answers = {
                run: model.what_if(table, **{question.verb: question.values})["counterfactual"]
                for run, (model, table) in runs.items()
            }
            rows.append(
                {"world": name}
                | {
                    run: np.mean(np.abs(each.reshape(best.shape).to_numpy() - best) / spread)
                    for run, each in answers.items()
                }
            )
    return pl.DataFrame(rows).group_by("world", maintain_order=True).mean()


def confounding(_: Path) -> pl.DataFrame:
    tables = []
    for outcomes, seed in ((outcomes, seed) for outcomes in (3, 2) for seed in range(100, 110)):
        world = LinearWorld(seed, outcomes=outcomes, tie=TIE)
        table = world.table(people := world.draw(10_000, seed))
        high, low = (world.outcomes(people, np.c_[np.full(10_000, value), people.causes[:, 1:]]) for value in (4, 0))
        truth = pl.Series((high - low).mean(0))
        found = iconet.fit(table, world.study, seed=seed, quiet=True).sensitivity(
            table, {"x1": 4}, versus={"x1": 0}, tie=TIE
        )
        tables.append(
            found.select(
                outcomes=outcomes,
                effect_in_sd=truth / table[world.outcome_names].to_numpy().std(0),
                naive_error=(pl.col("mean_change") / truth - 1).abs(),
                tied_error=(pl.col("tied_change") / truth - 1).abs(),
                range_holds_truth=pl.lit(truth).is_between("tied_low", "tied_high"),
                range_width=(pl.col("tied_high") - pl.col("tied_low")) / truth,
            )
        )
    return pl.concat(tables).group_by("outcomes", maintain_order=True).mean()


def trial(data: Path) -> pl.DataFrame:
    table, adjust, rows = (
        pl.read_csv(data / "panel/jobs2.csv"),
        ["depress1", "econ_hard", "sex", "age", "educ", "income"],
        [],
    )
    x = (
        table.select("treat", *adjust)
        .to_dummies(["educ", "income"], drop_first=True)
        .with_columns(constant=1)
        .to_numpy()
    )
    slopes, squares = np.linalg.lstsq(x, table["depress2"].to_numpy())[:2]
    width = 2 * 1.963 * np.sqrt(squares[0] / (len(x) - x.shape[1]) * np.linalg.inv(x.T @ x)[0, 0])
    for outcomes, seed in (
        (outcomes, seed) for outcomes in (["depress2"], ["depress2", "job_seek"]) for seed in range(5)
    ):
        model = iconet.fit(table, causes=["treat"], adjust=adjust, outcomes=outcomes, seed=seed, quiet=True)
        effect = model.effect(table, {"treat": 1}, versus={"treat": 0}).row(0, named=True)
        on, off = (model.what_if(table, {"treat": value}).filter(outcome="depress2")["change"] for value in (1, 0))
        found = {
            "effect": effect["mean_change"],
            "regression": slopes[0],
            "width ratio": (effect["high"] - effect["low"]) / width,
        }
        rows.append({"outcomes": len(outcomes), "seed": seed} | found | {"SD of effects": (on - off).std()})
    return pl.DataFrame(rows)


def nhanes_effects(data: Path) -> pl.DataFrame:
    """The example's causes and outcomes among people who have them all, unweighted, since the peers take no weights."""
    from msgspec.structs import replace
    from peers import gcm_auto, linear

    study = replace(iconet.Study.load(NHANES), weight=None, strata=None, clusters=None)
    study = replace(study, outcomes={name: replace(outcome, overlap=()) for name, outcome in study.outcomes.items()})
    survey = iconet.read(data / "nhanes/nhanes_2005_2008.csv")
    codebook, coded, *_ = prepare(survey, study)
    table, coded, rows = survey.table.filter(coded.complete), coded.only(coded.complete), []
    x = np.hstack(
        [
            own[:, None] == np.unique(own)[1:] if cause.unordered else own[:, None]
            for cause, own in zip(codebook.causes, coded.causes.T, strict=True)
        ]
    )
    y = coded.observed
    for seed in range(3):
        asked, *halves = np.split(np.random.default_rng(seed).permutation(len(x)), [1500, (1500 + len(x)) // 2])
        models = [iconet.fit(table[half], study, seed=seed, quiet=True) for half in halves]
        peers = {
            name: [peer.fit(x[half], y[half], seed) for half in halves]
            for name, peer in (("gcm", gcm_auto), ("linear", linear))
        }
        for j, cause in ((j, cause) for j, cause in enumerate(codebook.causes) if not cause.fixed):
            for end, value in zip(
                ("best", "worst"), (cause.low, cause.high)[:: 1 if cause.measure.better == "lower" else -1], strict=True
            ):
                changed = np.where(np.arange(x.shape[1]) == j, value, x[asked])
                found = {
                    name: [each(x[asked], y[asked], changed) - y[asked] for each in both]
                    for name, both in peers.items()
                }
                found["iconet"] = [
                    m.what_if(table[asked], {cause.name: value})["change"].to_numpy().reshape(-1, 3) for m in models
                ]
                rows += [
                    {
                        "end": end,
                        "method": name,
                        "apart": np.mean(np.abs(a - b) / y.std(0)),
                        "size": np.mean(np.abs([a, b]) / y.std(0)),
                    }
                    for name, (a, b) in found.items()
                ]
    return pl.DataFrame(rows).group_by("end", "method", maintain_order=True).mean()


def graph_halves(data: Path) -> pl.DataFrame:
    surveys = {
        "WHOQOL-BREF": ("whoqol/rogers_whoqol_bai_bdi.csv", {"causes": {f"Q{n}": {} for n in range(1, 27)}}),
        "NHANES": ("nhanes/nhanes_2005_2008.csv", NHANES),
    }
    rows = []
    for (name, (path, study)), seed in ((each, seed) for each in surveys.items() for seed in range(5)):
        table = iconet.read(data / path).table.sample(fraction=1, shuffle=True, seed=seed)
        halves = [iconet.discover(table.gather_every(2, start), study, seed=seed, quiet=True).edges for start in (0, 1)]
        links, stable, arrows = (
            [set(map(kind, half.filter(chosen).select("source", "target").rows())) for half in halves]
            for kind, chosen in (
                (frozenset, True),
                (frozenset, pl.col("stability") >= 0.8),
                (tuple, pl.col("direction") == "discovered"),
            )
        )
        rows.append(
            {
                "survey": name,
                "links": sum(map(len, links)) / 2,
                "in the other half": 2 * len(links[0] & links[1]) / sum(map(len, links)),
                "if stable": (len(stable[0] & links[1]) + len(stable[1] & links[0])) / sum(map(len, stable)),
                "discovered arrows": sum(map(len, arrows)) / 2,
                "same in both": len(arrows[0] & arrows[1]),
                "opposite": len(arrows[0] & {arrow[::-1] for arrow in arrows[1]}),
            }
        )
    return pl.DataFrame(rows).group_by("survey", maintain_order=True).mean()


def main() -> None:
    parts = {part.__name__: part for part in (gaps, confounding, trial, nhanes_effects, graph_halves)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with nhanes/, whoqol/ and panel/")
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    options = parser.parse_args()
    for part in options.parts:
        print_table(parts[part](options.data), 3)


if __name__ == "__main__":
    main()
