"""The simulated cohort behind `iconet demo --waves` and `iconet.example(waves=True)`."""

import numpy as np
import polars as pl

from iconet.simulate._panel import LEVELS, TOPS, PanelWorld

_CAUSES = {
    "poor_sleep": "How often do you sleep poorly?",
    "lonely": "How often do you feel lonely?",
    "money_worries": "How often do you worry about money?",
    "late_screens": "How often do you use a screen late at night?",
}
_OUTCOMES = dict(zip(("depression", "anxiety"), TOPS, strict=True))


class DemoWaves:
    """People who are prone to low mood also tend to sleep poorly, so one wave overstates what sleep does."""

    def __init__(self, seed: int, people: int = 500, waves: int = 6) -> None:
        world = PanelWorld(waves, dropout=0.08)
        visits = world.draw(people, seed)
        scores, rested = world.outcomes(visits, visits.causes), (visits.causes - [1, 0, 0, 0]).clip(0)
        #: [row, outcome], had each row's sleep been a step better.
        self.true_changes = world.outcomes(visits, rested) - scores
        answers = pl.DataFrame(np.c_[visits.causes, scores].astype(int), [*_CAUSES, *_OUTCOMES], orient="row")
        ids = pl.Series([f"P{number + 1}" for number in visits.person])
        self.table = answers.select(ids.alias("id"), pl.Series("wave", visits.time.round().astype(int) + 1), pl.all())

    @property
    def study_file(self) -> str:
        parts = [
            "# The study for survey.csv. Its people are simulated.\n"
            'population = "simulated adults"\nid = "id"\ntime = "wave"\n'
        ]
        parts += [f'[outcomes.{name}]\nrange = [0, {top}]\nbetter = "lower"\n' for name, top in _OUTCOMES.items()]
        for name, question in _CAUSES.items():
            parts.append(f'[causes.{name}]\nlabel = "{question}"\nrange = [0, {LEVELS - 1}]\nbetter = "lower"\n')
        return "\n".join(parts)
