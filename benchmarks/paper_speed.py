"""The paper's method beside the same recipe in Keras, as whole processes taken in turn. See docs/benchmarks.md."""

import sys
import tempfile
from pathlib import Path

import polars as pl
from processes import ICONET, process
from speed import KERAS, files
from tables import print_table
from worlds import SEEDS


def measure(seed: int, folder: Path) -> dict[str, float]:
    data, study, model, causes = files("paper α=0.9 β=0.9", 7000, seed, folder)
    keras = [sys.executable, "-c", KERAS, data, causes, 1]
    return {
        "iconet": process(*ICONET, "fit", data, "--study", study, "--method", "paper", "--out", model)[0],
        "Keras on TensorFlow, all epochs in one call": process(*keras, KERAS_BACKEND="tensorflow")[0],
        "Keras on TensorFlow": process(*keras, "plain", KERAS_BACKEND="tensorflow")[0],
        "Keras on JAX": process(*keras, "plain", KERAS_BACKEND="jax")[0],
    }


def main() -> None:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in SEEDS["holdout"][:3]:
            runs.append(measure(seed, Path(folder)))
            print(runs[-1], file=sys.stderr, flush=True)
    seconds = pl.DataFrame(runs).mean().unpivot(variable_name="trainer", value_name="seconds")
    print_table(seconds.with_columns(ratio=pl.col("seconds") / pl.col("seconds").first()), 1)


if __name__ == "__main__":
    main()
