"""The simulated study behind `iconet demo`, written as a survey tool would export it."""

import numpy as np
import polars as pl

from iconet.simulate._item_sums import ItemSumWorld

PEOPLE = 3000
_ANSWERS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
_DECLINED = "Prefer not to say"
# Each cause's question, and its effect on depression and on anxiety.
_CAUSES = {
    "poor_sleep": ("How often do you sleep poorly?", 1.0, 0.7),
    "lonely": ("How often do you feel lonely?", 0.7, 0.4),
    "money_worries": ("How often do you worry about money?", 0.4, 0.7),
    "late_screens": ("How often do you use a screen late at night?", 0.0, 0.0),
}


class DemoStudy:
    """PHQ-9 and GAD-7 items, and four causes in words. Poor sleep weighs most on people prone to low mood."""

    causes = tuple(_CAUSES)

    def __init__(self, seed: int) -> None:
        world = ItemSumWorld(seed=3, causes=len(_CAUSES), correlation=0.75, gain=0.4)
        world.questions.weights[:] = 0
        world.questions.weights[: len(_CAUSES), :2] = [effects for _, *effects in _CAUSES.values()]
        people, rng = world.draw(PEOPLE, seed), np.random.default_rng([seed, 1])
        rested = people.causes * [0, 1, 1, 1]
        self.phq9_without_poor_sleep = world.outcomes(people, rested)[:, 0]

        words = np.where(
            rng.random(people.causes.shape) < 0.01, _DECLINED, np.array(_ANSWERS)[people.causes.astype(int)]
        )
        names = [f"phq{n}" for n in range(1, 10)] + [f"gad{n}" for n in range(1, 8)]
        items = world.items(people, people.causes)[:, : len(names)]
        items[rng.random(items.shape) < 0.005] = np.nan
        self.table = pl.DataFrame(
            {
                "id": [f"P{n:04}" for n in range(1, PEOPLE + 1)],
                **dict(zip(_CAUSES, words.T.tolist(), strict=True)),
                **{
                    name: pl.Series(item, nan_to_null=True).cast(int) for name, item in zip(names, items.T, strict=True)
                },
            }
        )

    @property
    def study_file(self) -> str:
        def quoted(words: list[str]) -> str:
            return "[" + ", ".join(f'"{word}"' for word in words) + "]"

        parts = ['# The study for survey.csv. Its people are simulated.\npopulation = "simulated adults"\nid = "id"\n']
        for prefix, instrument, size in (("phq", "PHQ-9", 9), ("gad", "GAD-7", 7)):
            items = quoted([f"{prefix}{n + 1}" for n in range(size)])
            parts.append(f'[outcomes.{prefix}{size}]\ninstrument = "{instrument}"\nitems = {items}\n')
        for name, (question, *_) in _CAUSES.items():
            answers = f'answers = {quoted(_ANSWERS)}\nmissing = ["{_DECLINED}"]'
            parts.append(f'[causes.{name}]\nlabel = "{question}"\n{answers}\nbetter = "lower"\n')
        return "\n".join(parts)

    def twins(self) -> list[int]:
        """Rows of two poor sleepers with the same causes, and a lowish and a highish PHQ-9. The truth plays no part."""
        rows = self.table.with_row_index().drop_nulls().filter(pl.col("poor_sleep").is_in(_ANSWERS[-2:]))
        rows = rows.filter(pl.sum_horizontal(pl.col("^phq.*$")) > 0)
        alike = max((group for _, group in rows.group_by(*_CAUSES, maintain_order=True)), key=len)
        ranked = alike.sort(pl.sum_horizontal(pl.col("^phq.*$")), "index")["index"]
        return [ranked[len(ranked) // 5], ranked[len(ranked) * 4 // 5]]
