"""Error of each person's expected effect (root PEHE, in sample) on IHDP and ACIC 2016. See docs/benchmarks.md.

Each set and each fit's result is kept under results/, so an interrupted run resumes, and once the sets are there
`--methods iconet` needs none of the peers' libraries. `--again iconet` measures a method afresh.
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
METHODS = [*PEERS, "iconet"]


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


def errors(estimate: np.ndarray, sample: Sample) -> dict[str, float]:
    error = estimate - sample.effect
    return {"error": np.sqrt(np.mean(error**2)), "error of mean": error.mean()}


def measure_peer(method: str, sample: Sample) -> dict[str, float]:
    indicators = [column[:, None] == np.unique(column) for column in sample.groups.T]
    return errors(PEERS[method](np.hstack([sample.numbers, *indicators]), sample.treated, sample.outcome), sample)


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
    return errors(everyone - nobody, sample) | {"covered": np.concatenate(covered).mean()}


def result_path(label: str, name: str) -> Path:
    return RESULTS / label / f"{name}.json"


def print_summary(names: list[str]) -> None:
    paths = [path for name in names for path in sorted(RESULTS.glob(f"*/{name}.json"))]
    if not paths:
        return
    results = pl.DataFrame([json.loads(p.read_text()) | {"set": p.stem, "method": p.parent.name} for p in paths])
    versions = sorted(set(results["method"]) - set(PEERS))
    peers = [peer for peer in PEERS if peer in results["method"]]

    print("\nError of the mean effect")
    print_table(results.pivot("method", index="set", values="error of mean").select("set", *peers, *versions), 3)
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
    labels = {method: method if method in PEERS else options.label for method in METHODS}
    for method in options.again:
        for name in names:
            result_path(labels[method], name).unlink(missing_ok=True)
    for method in options.methods:
        for name, sample in samples.items():
            path = result_path(labels[method], name)
            if path.exists():
                continue
            result = measure_peer(method, sample) if method in PEERS else measure_iconet(sample)
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(result))
            print(f"{name}, {labels[method]}: {result['error']:.3f}", flush=True)
    print_summary(names)


if __name__ == "__main__":
    main()
