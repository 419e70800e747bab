"""The time of a fit, beside the paper's recipe in Keras. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import ICONET, process
from tables import print_table
from worlds import SEEDS, SUITES

from iconet._toml import toml_value

# Keras runs in full up to this many people. Beyond, a line is drawn through runs with these shares of its epochs.
KERAS_IN_FULL, SHARES = 7000, (0.004, 0.016)
KERAS = """
import sys, numpy as np
from peers import keras_recipe
table, causes = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), int(sys.argv[2])
keras_recipe.fit(table[:, :causes], table[:, causes:], 0, float(sys.argv[3]), "plain" not in sys.argv)
"""


def keras_seconds(data: Path, causes: int, people: int) -> float:
    if people <= KERAS_IN_FULL:
        return process(sys.executable, "-c", KERAS, data, causes, 1).seconds
    short, longer = (process(sys.executable, "-c", KERAS, data, causes, share).seconds for share in SHARES)
    return short + (longer - short) * (1 - SHARES[0]) / (SHARES[1] - SHARES[0])


def files(name: str, people: int, seed: int, folder: Path) -> tuple[Path, Path, Path, int]:
    """The data and the study, written; where the model goes; and the number of causes."""
    world = SUITES["holdout"][name].world(seed)
    data, study, model = folder / "people.csv", folder / "study.toml", folder / "model.iconet"
    world.table(world.draw(people, seed)).write_csv(data)
    study.write_text("\n".join(f"{section} = {toml_value(entries)}" for section, entries in world.study.items()))
    return data, study, model, len(world.cause_names)


def measure(name: str, people: int, seed: int, folder: Path, with_keras: bool) -> dict[str, float]:
    data, study, model, causes = files(name, people, seed, folder)
    fit = process(*ICONET, "fit", data, "--study", study, "--out", model)
    return {"fit s": fit.seconds, "Keras s": keras_seconds(data, causes, people) if with_keras else np.nan}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", choices=SUITES["holdout"], default="Likert, 7000")
    parser.add_argument("--people", type=int, nargs="*", default=[7000, 100_000])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-keras", action="store_true")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for people in options.people:
            seeds = SEEDS["holdout"][: options.seeds]
            runs = [measure(options.world, people, seed, Path(folder), not options.no_keras) for seed in seeds]
            means = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
            rows.append({"people": people} | means | {"times faster": means["Keras s"] / means["fit s"]})
            print(*runs, sep="\n", file=sys.stderr, flush=True)
    print_table(rows, 2)


if __name__ == "__main__":
    main()
