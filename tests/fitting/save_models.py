"""Save one model of each kind, with its answers, as the fixtures of a format: `python save_models.py FOLDER`.

Run it once, with the release that wrote that format. Every later release must open the files as they are. The people
are simulated.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import iconet

PEOPLE, ASKED = 2500, 60
ITEMS = [f"q{number}" for number in range(1, 10)]
PHQ9 = {"instrument": "PHQ-9", "items": ITEMS}
ORDERED = {"sleep": {"range": [0, 4]}, "pain": {"range": [0, 3]}, "income": {}, "age": {"fixed": True}}
PLAIN = {"id": "id", "outcomes": {"phq9": PHQ9, "strain": {}, "cost": {}}, "causes": ORDERED}
STUDIES = {
    "plain": PLAIN,
    "weighted-with-gaps": PLAIN | {"weight": "weight", "strata": "stratum", "clusters": "cluster"},
    "edges": PLAIN | {"edges": [["pain", "sleep"], ["income", "pain"]]},
    "overlap": PLAIN | {"outcomes": {"phq9": PHQ9 | {"overlap": [3, 4]}, "ease": {"range": [0, 100]}}},
    "nominal": PLAIN | {"outcomes": {"phq9": PHQ9}, "causes": ORDERED | {"region": {}, "smokes": {}}},
    "paper": PLAIN,
}
SMALL_NETWORKS = {"method": "paper", "base_layers": (12, 12), "base_epochs": 30, "decoder_layers": (20, 20)}


def simulated(rng):
    """With curves, products, a factor that scales effects, and noise that is skewed or depends on the causes."""
    income, factor, age = rng.normal(size=PEOPLE), rng.normal(size=PEOPLE), rng.integers(18, 80, PEOPLE)
    pain = np.digitize(rng.normal(size=PEOPLE) - 0.5 * income, [0, 0.8, 1.5])
    sleep = np.digitize(rng.normal(size=PEOPLE) + 0.4 * pain, [-0.3, 0.4, 1.1, 1.8])
    region = rng.choice(["north", "south", "west", "island"], PEOPLE, p=[0.4, 0.3, 0.299, 0.001])
    smokes = rng.integers(0, 2, PEOPLE)
    effect = 0.12 * sleep**2 + 0.2 * sleep * pain - 0.3 * income + np.tanh(income - 0.8 * pain + (age - 50) / 20)
    burden = (effect - 1) * np.exp(0.3 * factor) + 0.5 * (region == "south") + 0.3 * smokes + factor
    items = (0.6 * burden[:, None, None] + rng.normal(size=(PEOPLE, 9, 1)) > [0.3, 1.2, 2]).sum(-1)
    return pl.DataFrame(
        {
            "id": [f"P{number}" for number in range(PEOPLE)],
            **{"sleep": sleep, "pain": pain, "income": income.round(3), "age": age, "region": region},
            **{"smokes": smokes, **dict(zip(ITEMS, items.T, strict=True))},
            "strain": (2 * burden + rng.gamma(2, 1, PEOPLE) * np.exp(0.2 * income)).round(3),
            "cost": np.exp(3 + 0.4 * burden + 0.3 * rng.normal(size=PEOPLE)).round(3),
            "ease": (70 - 10 * burden + 10 * rng.normal(size=PEOPLE)).clip(0, 100).round(2),
            "weight": rng.gamma(4, 1, PEOPLE).round(2),
            **{"stratum": rng.integers(0, 8, PEOPLE), "cluster": rng.integers(0, 6, PEOPLE)},
        }
    )


def save(folder):
    rng = np.random.default_rng(0)
    whole = simulated(rng)
    blanked = ["sleep", "pain", "income", "region", "q1", "strain"]
    with_gaps = whole.with_columns(whole[name].set(pl.Series(rng.random(PEOPLE) < 0.08), None) for name in blanked)
    (asked := with_gaps.head(ASKED)).write_csv(folder / "people.csv")
    for name, study in STUDIES.items():
        options = SMALL_NETWORKS if name == "paper" else {}
        model = iconet.fit(with_gaps if "gaps" in name else whole, study, quiet=True, **options)
        model.save(folder / f"{name}.iconet")
        change = {"set": {"pain": 0}, "shift": {"income": 1}}
        answers = {"what_if": model.what_if(asked, **change), "effect": model.effect(asked, **change)}
        answers |= {"predict": model.predict(asked), "factor": model.factor(asked)}
        (folder / name).mkdir()
        for question, table in answers.items():
            table.drop("note").write_csv(folder / name / f"{question}.csv", float_precision=4)
        print(name, model.form)


if __name__ == "__main__":
    save(Path(sys.argv[1]))
