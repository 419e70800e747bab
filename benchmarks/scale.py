"""Time and peak memory of the commands that stream, on Parquet files of millions. See docs/benchmarks.md."""

import argparse
import sys
import tempfile
from contextlib import chdir

from features import SEED
from processes import ICONET, process
from tables import print_table

COMMANDS = {
    "fit": "d.parquet --study d.toml --out m.iconet",
    "whatif": "m.iconet d.parquet --set x1=0 --out r.parquet",
    "effect": "m.iconet d.parquet --set x1=0 --by x2",
    "population": "m.iconet d.parquet",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--causes", type=int, default=10)
    parser.add_argument("--skipping", type=float, default=0.02, help="the share of people with gaps")
    parser.add_argument("--questions", nargs="+", choices=[*COMMANDS][1:], default=[*COMMANDS][1:])
    options, rows = parser.parse_args(), []
    for people in options.people:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            process(sys.executable, "-m", "surveys", "d.parquet", people, options.causes, SEED, options.skipping)
            for command in ["fit", *options.questions]:
                seconds, peak, _ = process(*ICONET, command, *COMMANDS[command].split())
                rows.append({"people": people, "command": command, "seconds": seconds, "peak GB": peak})
                print(rows[-1], file=sys.stderr, flush=True)
    print_table(rows, 2)


if __name__ == "__main__":
    main()
