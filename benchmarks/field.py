"""Error of each person's expected effect (root PEHE, in sample), and of its mean, on IHDP and ACIC 2016.

See docs/benchmarks.md. Each set and each fit's result is kept under results/, so an interrupted run resumes, and once
the sets are there `--methods iconet` needs none of the peers' libraries. `--again iconet` measures a method afresh.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from peers import effects
from tables import print_table

import iconet

RESULTS = Path(__file__).parent / "results" / "field"
SUITES = {
    "development": [*(f"IHDP {n}" for n in (1, 2, 3, 4, 9)), *(f"ACIC {n}" for n in range(1, 6))],
    "holdout": [f"ACIC {n}" for n in range(6, 11)],
}
PEERS = {"ridge": effects.ridge, "causal forest": effects.causal_forest, "BART": effects.bart}
PEERS_OF_MEAN = {"AIPW": effects.aipw}
METHODS = [*PEERS, *PEERS_OF_MEAN, "iconet"]


class Sample(NamedTuple):
    numbers: np.ndarray  # [person, covariate]
    groups: np.ndarray  # [person, nominal covariate], as words
    treated: np.ndarray
    outcome: np.ndarray
    effect: np.ndarray  # The truth: E[y(1) − y(0) | covariates]


def read_ihdp(path: Path) -> Sample:
    table = np.loadtxt(path, delimiter=",")
    treated, outcome, _, mean_untreated, mean_treated = table[:, :5].T
    return Sample(table[:, 5:], np.empty((len(table), 0), str), treated, outcome, mean_treated - mean_untreated)


def read_acic(number: int) -> Sample:
    from causallib.datasets import load_acic16

    x, truth = load_acic16(number, raw=True)
    numbers, groups = x.select_dtypes("number").to_numpy(float), x.select_dtypes(exclude="number").to_numpy(str)
    treated, effect = truth["z"].to_numpy(float), (truth["mu1"] - truth["mu0"]).to_numpy()
    return Sample(numbers, groups, treated, np.where(treated, truth["y1"], truth["y0"]), effect)


def load(name: str, ihdp: Path | None) -> Sample:
    path = RESULTS / f"{name}.npz"
    if not path.exists():
        source, number = name.split()
        if source == "ACIC":
            sample = read_acic(int(number))
        elif ihdp:
            sample = read_ihdp(ihdp / f"ihdp_npci_{number}.csv")
        else:
            raise SystemExit(f"Give --ihdp, the folder that holds ihdp_npci_{number}.csv.")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(path, **sample._asdict())
    with np.load(path) as arrays:
        return Sample(**arrays)


def errors(each: np.ndarray, mean: float, sample: Sample) -> dict[str, float]:
    return {"error": np.sqrt(np.mean((each - sample.effect) ** 2)), "error of mean": mean - sample.effect.mean()}


def measure_peer(method: str, sample: Sample) -> dict[str, float]:
    indicators = [column[:, None] == np.unique(column) for column in sample.groups.T]
    given = np.hstack([sample.numbers, *indicators]), sample.treated, sample.outcome
    if method in PEERS_OF_MEAN:
        return {"error of mean": PEERS_OF_MEAN[method](*given) - sample.effect.mean()}
    each = PEERS[method](*given)
    return errors(each, each.mean(), sample)


def measure_iconet(sample: Sample) -> dict[str, float]:
    covariates = {f"x{i}": column for i, column in enumerate([*sample.numbers.T, *sample.groups.T])}
    table = pl.DataFrame({**covariates, "treated": sample.treated, "y": sample.outcome})
    model = iconet.fit(table, causes=["treated"], adjust=list(covariates), outcomes=["y"], quiet=True)
    nobody, everyone = (model.predict(table.with_columns(treated=arm))["predicted"].to_numpy() for arm in (0, 1))

    # Each person is moved to the other arm and keeps their own noise, so their true change is ± their expected effect.
    covered = []
    for arm, sign in ((0, 1), (1, -1)):
        held = sample.treated == arm
        answers = model.what_if(table.filter(held), set={"treated": 1 - arm})
        truth = sample.outcome[held] + sign * sample.effect[held]
        covered.append((answers["low"].to_numpy() <= truth) & (truth <= answers["high"].to_numpy()))

    mean = model.effect(table, set={"treated": 1}, versus={"treated": 0}).row(0, named=True)
    return errors(everyone - nobody, mean["mean_change"], sample) | {
        "covered": np.concatenate(covered).mean(),
        "mean covered": float(mean["low"] <= sample.effect.mean() <= mean["high"]),
    }


def result_path(label: str, name: str) -> Path:
    return RESULTS / label / f"{name}.json"


def print_means(results: pl.DataFrame, samples: dict[str, Sample]) -> None:
    print("\nError of the mean effect")
    print_table(results.pivot("method", index="set", values="error of mean"), 3)

    # The sets' scales differ widely, so the error is also given in standard deviations of the outcome.
    spread = pl.col("set").replace_strict({name: sample.outcome.std() for name, sample in samples.items()})
    error, source = pl.col("error of mean").abs(), pl.col("set").str.split(" ").list.first().alias("source")
    means = results.group_by(source, "method").agg(
        pl.len().alias("sets"),
        error.mean().alias("mean absolute error"),
        (error / spread).mean().alias("in SDs"),
        pl.col("^mean covered$").mean(),
    )
    print("\nOn average over the sets")
    print_table(means.sort("source", "mean absolute error"), 4)


def print_summary(samples: dict[str, Sample]) -> None:
    paths = [path for name in samples for path in sorted(RESULTS.glob(f"*/{name}.json"))]
    if not paths:
        return
    results = pl.DataFrame([json.loads(p.read_text()) | {"set": p.stem, "method": p.parent.name} for p in paths])
    versions = sorted(set(results["method"]) - set(PEERS) - set(PEERS_OF_MEAN))
    peers = [peer for peer in PEERS if peer in results["method"]]

    print_means(results, samples)
    if not peers and not versions:
        return
    if versions:
        print("\nShare of people whose 95% interval covers their true change")
        print_table(results.pivot("method", index="set", values="covered").select("set", *versions), 2)

    print("\nRoot mean square error of each person's expected effect")
    table = results.pivot("method", index="set", values="error").select("set", *peers, *versions)
    if peers != list(PEERS):
        print_table(table, 3)
        return
    # A share is given only where every peer has finished, or it would flatter.
    best = table.select(peers).to_numpy().min(1)
    shares = {f"{version} / best peer": table[version].to_numpy() / best for version in versions}
    print_table(table.with_columns(**shares), 3)
    for title, share in shares.items():
        print(f"{title}: geometric mean {np.exp(np.log(share).mean()):.2f}, maximum {share.max():.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--ihdp", type=Path, help="the folder of ihdp_npci_N.csv, needed on the first run")
    parser.add_argument("--sets", nargs="+", help='only these of the suite, such as "IHDP 9"')
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--again", nargs="*", choices=METHODS, default=[])
    parser.add_argument("--label", default="iconet", help="the name to keep iconet's results under, such as a version")
    options = parser.parse_args()
    names = options.sets or SUITES[options.suite]
    if not set(names) <= set(SUITES[options.suite]):
        parser.error(f"The sets of {options.suite} are {', '.join(SUITES[options.suite])}.")
    samples = {name: load(name, options.ihdp) for name in names}
    labels = {method: options.label if method == "iconet" else method for method in METHODS}
    for method in options.again:
        for name in names:
            result_path(labels[method], name).unlink(missing_ok=True)
    for method in options.methods:
        for name, sample in samples.items():
            path = result_path(labels[method], name)
            if path.exists():
                continue
            result = measure_iconet(sample) if method == "iconet" else measure_peer(method, sample)
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(result))
            print(f"{name}, {labels[method]}: {result}", flush=True)
    print_summary(samples)


if __name__ == "__main__":
    main()
