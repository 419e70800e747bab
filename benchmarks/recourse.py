"""Plans beside DiCE's, judged by the simulated truth; and the page's speed. See docs/benchmarks.md."""

import argparse
import contextlib
import io
import shutil
import threading
import time
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
import polars as pl
from tables import print_table
from worlds import SEEDS

import iconet
from iconet.questions import _search
from iconet.simulate import LikertWorld, People

FITTED, CHANGES, CAUSES, GOAL = 7000, 2, 12, 10
ASKED, DICE_ASKED = 4000, 40  # For each seed: new people, and those of them who miss the goal that DiCE is asked about.


def levered(world: LikertWorld) -> dict:
    """Each cause's `better` is the way in which it truly lowers the first outcome. The second outcome is guarded."""
    study, lower = world.study, world.questions.weights[: len(world.cause_names), 0] >= 0
    for entry, down in zip(study["causes"].values(), lower, strict=True):
        entry["better"] = "lower" if down else "higher"
    for entry in study["outcomes"].values():
        entry["better"] = "lower"
    return study


def judged(world: LikertWorld, people: People, changed: np.ndarray) -> dict[str, np.ndarray]:
    """A person with no plan keeps their causes, and so misses."""
    cost = np.abs(changed - people.causes).sum(1)
    return {"missed": world.outcomes(people, changed)[:, 0] >= GOAL, "cost": np.where(cost > 0, cost, np.nan)}


def ours(model: iconet.Model, world: LikertWorld, people: People) -> tuple[np.ndarray, np.ndarray]:
    first = model.recourse(world.table(people), f"y1<{GOAL}", CHANGES).filter(rank=1)
    changed, chance = people.causes.copy(), first["chance"].to_numpy()
    for row, plan in zip(changed, first["plan"], strict=True):
        for name, value in (step.split("=") for step in plan.split(", ") if step):
            row[world.cause_names.index(name)] = float(value)
    return np.where(chance[:, None] > 0.5, changed, people.causes), chance


def dice(world: LikertWorld, fitted: People, study: dict, seed: int) -> Callable[[People], np.ndarray]:
    """On gradient boosting, with the same directions. Of 10 proposals, the cheapest within the limit is its plan."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException
    from sklearn.ensemble import HistGradientBoostingRegressor

    names = world.cause_names
    table = world.table(fitted).select(pl.col(names).cast(int), "y1").to_pandas()
    learner = HistGradientBoostingRegressor(random_state=seed).fit(table[names], table["y1"])
    data = dice_ml.Data(dataframe=table, continuous_features=names, outcome_name="y1")
    explainer = dice_ml.Dice(data, dice_ml.Model(learner, backend="sklearn", model_type="regressor"), "random")
    down = np.array([study["causes"][name]["better"] == "lower" for name in names])

    def plan(row: np.ndarray) -> np.ndarray:
        ranges = {name: [0, int(x)] if low else [int(x), 4] for name, x, low in zip(names, row, down, strict=True)}
        query = pl.DataFrame(row[None].astype(int), names, orient="row").to_pandas()
        try:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                found = explainer.generate_counterfactuals(
                    query, 10, desired_range=[-99, GOAL - 0.5], permitted_range=ranges, random_seed=seed
                )
        except UserConfigValidationException:  # It found none.
            return row
        proposals = found.cf_examples_list[0].final_cfs_df[names].to_numpy(float)
        moves = (proposals != row).sum(1)
        return min(proposals[(moves > 0) & (moves <= CHANGES)], key=lambda each: np.abs(each - row).sum(), default=row)

    return lambda people: np.array([plan(row) for row in people.causes])


def plans(seeds: range) -> None:
    rows, stated = [], []
    for seed in seeds:
        world = LikertWorld(seed, causes=CAUSES)
        study, fitted, crowd = levered(world), world.draw(FITTED, seed), world.draw(ASKED, seed + 1000)
        model, missing = (
            iconet.fit(world.table(fitted), study, seed=seed, quiet=True),
            world.outcomes(crowd, crowd.causes)[:, 0] >= GOAL,
        )
        asked, some = (People(*(part[missing][:most] for part in vars(crowd).values())) for most in (None, DICE_ASKED))
        changed, chance = ours(model, world, asked)
        stated.append(pl.DataFrame({"chance": chance} | judged(world, asked, changed)).filter(pl.col("chance") > 0.5))
        searches = {
            "iconet": lambda people, model=model, world=world: ours(model, world, people)[0],
            "DiCE": dice(world, fitted, study, seed),
        }
        for name, search in searches.items():
            started = time.perf_counter()
            found = judged(world, some, search(some))
            rows.append(
                pl.DataFrame(found, nan_to_null=True).with_columns(
                    method=pl.lit(name), seconds=(time.perf_counter() - started) / DICE_ASKED
                )
            )
    bands = (pl.col("chance") > 0.7).cast(int) + (pl.col("chance") > 0.9)
    figures = pl.len().alias("plans"), pl.mean("chance"), (1 - pl.mean("missed")).alias("succeeded")
    print_table(pl.concat(stated).select(figures), 3)
    print_table(pl.concat(stated).group_by(band=bands).agg(figures).sort("chance"), 3)
    means = (
        pl.mean("missed", "cost"),
        pl.col("cost").is_null().mean().alias("no plan"),
        (1 / pl.mean("seconds")).alias("people per second"),
    )
    print_table(pl.concat(rows).group_by("method", maintain_order=True).agg(pl.len(), *means), 3)


def page() -> None:
    """From a control's input event until the page has changed, in the browser's own clock."""
    from playwright.sync_api import sync_playwright

    world = LikertWorld(0, causes=CAUSES)
    table = world.table(world.draw(FITTED, 0))
    server = iconet.fit(table, levered(world), quiet=True).server(table)
    threading.Thread(target=server.run, daemon=True).start()
    move = """([part, place, value]) => new Promise((done) => {
        const field = document.querySelector(`[data-part=${part}]`), started = performance.now();
        const watcher = new MutationObserver(() => done(performance.now() - started));
        watcher.observe(document.getElementById(place), {childList: true});
        field.value = value;
        field.dispatchEvent(new Event("input", {bubbles: true}));
    })"""
    with sync_playwright() as playwright:
        tab, rows = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        tab.goto(f"{server.address}&id={table['y1'].arg_max()}")
        tab.wait_for_selector("#advice h2")
        for what, part, place in (("a what-if", "set", "outlook"), ("an answer, until the plans", "values", "advice")):
            times = [tab.evaluate(move, [part, place, str(number % 5)]) for number in range(40)]
            rows.append({"moved": what, "median ms": np.median(times), "slowest ms": max(times)})
    print_table(rows, 0)


def shortlists(seeds: range) -> list[dict[str, float]]:
    """With 100 levers, the top plans from each person's shortlist beside those from every plan."""
    rows = []
    for seed in seeds:
        world = LikertWorld(seed, causes=100)
        model = iconet.fit(table := world.table(world.draw(FITTED, seed)), levered(world), quiet=True)
        cases, found, seconds = table.filter(pl.col("y1") >= 10).head(100), [], []
        for most in (_search.ALL_LEVERS, 100):
            with patch.object(_search, "ALL_LEVERS", most):
                started = time.perf_counter()
                found.append(model.recourse(cases, "y1<10").filter(rank=1))
                seconds.append(time.perf_counter() - started)
        (short, every), helped = found, found[1]["chance"] > 0.5
        same = (short["cost"] == every["cost"]) & (short["chance"] > 0.5)
        rows.append(
            {
                "helped": helped.sum(),
                "by the shortlist": (short["chance"] > 0.5).sum(),
                "at the same cost": same.filter(helped).sum(),
            }
            | {"times faster": seconds[1] / seconds[0]}
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SEEDS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--shortlists", action="store_true", help="try those, in place of the rest")
    options = parser.parse_args()
    if options.shortlists:
        print_table(shortlists(SEEDS[options.suite][: options.seeds]), 1)
        return
    plans(SEEDS[options.suite][: options.seeds])
    page()


if __name__ == "__main__":
    main()
