"""Whether answers from 250 real people point the way that linear regression's do. See docs/benchmarks.md."""

import argparse

import numpy as np
from tables import print_table

import iconet

PEOPLE, SAMPLES = 250, 20
# Sets of six WHOQOL-BREF items on which higher is better. The method was developed on the first two.
ITEMS = [(5, 10, 12, 16, 20, 22), (6, 7, 11, 14, 19, 21), (2, 8, 13, 16, 17, 23), (9, 10, 14, 18, 20, 24)]
SCORES = {
    name: {"instrument": name, "items": [f"{p}{n + 1}" for n in range(21)]}
    for name, p in (("BDI", "IDB"), ("BAI", "IAB"))
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the survey of Rogers and colleagues, doi 10.17632/xvzsd8gk63.2")
    table = iconet.read(parser.parse_args().file).table
    table = table.with_columns(iconet.score(table, {"scales": SCORES}, quiet=True)[list(SCORES)])
    rows = []
    for numbers in ITEMS:
        causes, agreed, harmed = [f"Q{n}" for n in numbers], [], []
        for seed in range(SAMPLES):
            sample = table.drop_nulls([*causes, *SCORES]).sample(PEOPLE, seed=seed)
            study = {"outcomes": SCORES, "causes": {name: {"range": [1, 5]} for name in causes}}
            model, x = (
                iconet.fit(sample, study, seed=seed, quiet=True),
                np.c_[sample[causes].to_numpy(), np.ones(PEOPLE)],
            )
            slopes, squares = np.linalg.lstsq(x, sample[list(SCORES)].to_numpy())[:2]
            t = slopes / np.sqrt(np.outer(np.diag(np.linalg.inv(x.T @ x)), squares / (PEOPLE - x.shape[1])))
            for j, k in np.argwhere(np.abs(t[:-1]) > 2):
                for change in ({"shift": {causes[j]: 1}}, {"set": {causes[j]: 5}}):
                    along = np.sign(t[j, k]) * model.what_if(sample, **change)["change"].to_numpy()[k :: len(SCORES)]
                    agreed.append(along.mean() > 0)
                    harmed += [(along < 0).mean()] * bool(t[j, k] < 0)
        rows.append(
            {
                "items": ", ".join(map(str, numbers)),
                "clear averages": len(agreed),
                "same direction": sum(agreed),
                "told of harm, mean": np.mean(harmed),
                "told of harm, worst": max(harmed),
            }
        )
    print_table(rows, 3)


if __name__ == "__main__":
    main()
