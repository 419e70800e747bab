"""The same people, asked again and again."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

from iconet._arrays import Floats, Ints

TOPS = (27, 21)  # of the two scores, which start at 0
LEVELS = 5  # of each cause
_SLOPES = np.array([[0.30, 0.20], [0.20, 0.25], [0.12, 0.0], [0.0, 0.10]])  # [cause, outcome], for each step
_BEND = 0.15  # The first cause's steps grow by this share each.
_FADING = 0.3  # The drift's rate of decay, for each wave.


class Visits(NamedTuple):
    """Simulated rows, by person and then by time. A survey would show only the first three and the outcomes."""

    person: Ints  # [row]
    time: Floats  # [row]
    causes: Floats  # [row, cause], as they were reported
    true_causes: Floats
    gain: Floats  # [row]: the person's
    rest: Floats  # [row, outcome]: all of the latent score but the causes' effects


@dataclass(frozen=True)
class PanelWorld:
    """Four Likert causes and two whole-number scores, over `waves` uneven waves that are about 1 apart.

    A latent score is the causes' effect times the person's gain, plus their stable level, a drift, a trend and noise.
    The gain and the size of the noise are log-normal, and both correlate 0.3 with the level. The last four options
    break what a model of change within people assumes, or come near to it.

    >>> world = PanelWorld(waves=3)
    >>> world.table(world.draw(100, seed=1)).shape
    (300, 8)
    """

    waves: int
    tie: float = 0.5  # the correlation of the stable level with the trait behind each cause
    floor: float = 0.25  # about the share of scores that are 0
    drift: float = 0.45  # its SD, beside 0.8 for the level and 0.45 for the noise
    gains: float = 0.4  # the SD of their logarithm
    dropout: float = 0.0  # the chance of leaving after a middling first score. It rises with the score.
    feedback: float = 0.0  # of the last wave's first latent score, less the person's level, on every cause
    misreporting: float = 0.0  # the SD of the error in answers about causes, in steps
    bad_days: float = 0.0  # the loading of all causes and outcomes on a confounder of the same day

    def draw(self, people: int, seed: int) -> Visits:
        rng, (causes, outcomes) = np.random.default_rng(seed), _SLOPES.shape

        def correlated(common: Floats, correlation: float, count: int) -> Floats:
            return correlation * common + np.sqrt(1 - correlation**2) * rng.normal(size=(people, count))

        def alike(count: int, correlation: float) -> Floats:
            return correlated(rng.normal(size=(people, 1)), np.sqrt(correlation), count)

        trait = rng.normal(size=(people, 1))
        level, habit = 0.8 * np.c_[trait, correlated(trait, 0.7, outcomes - 1)], correlated(trait, self.tie, causes)
        gain = np.exp(self.gains * correlated(trait, 0.3, 1) - self.gains**2 / 2)
        size = np.exp(0.25 * correlated(trait, 0.3, 1))
        time = np.arange(self.waves)[:, None] + rng.uniform(-0.3, 0.3, (self.waves, people)).round(2)
        drift, swing, last = alike(outcomes, 0.5), alike(causes, 0.2), np.zeros((people, 1))
        present, waves = np.ones(people, bool), []
        for wave, now in enumerate(time):
            kept = np.exp(-_FADING * abs(now - time[wave - 1]))[:, None] if wave else 1
            drift = kept * drift + np.sqrt(1 - kept**2) * alike(outcomes, 0.5)
            swing = 0.3 * swing + np.sqrt(1 - 0.3**2) * alike(causes, 0.2)
            day = self.bad_days * rng.normal(size=(people, 1))
            felt = 2 + 0.8 * habit + 0.8 * swing + self.feedback * last + day
            true, told = (_answer(felt + error * rng.normal(size=felt.shape)) for error in (0, self.misreporting))
            trend = 0.3 * np.exp(-3 * now / self.waves)[:, None]
            rest = level + size * (self.drift * drift + 0.45 * alike(outcomes, 0.3)) + trend + day
            visits = Visits(np.arange(people), now, told, true, gain[:, 0], rest)
            waves.append([part[present] for part in visits])
            last = _latent(visits, true)[:, :1] - level[:, :1]
            score = self.outcomes(visits, told)[:, 0]
            present = present & (rng.random(people) >= 2 * self.dropout * expit((score - 7) / 2))
        rows = Visits._make(map(np.concatenate, zip(*waves, strict=True)))
        return Visits._make(part[np.argsort(rows.person, kind="stable")] for part in rows)

    def outcomes(self, visits: Visits, causes: Floats) -> Floats:
        """What each row truly scores, [row, outcome], if its causes move from those reported to these."""
        latent = _latent(visits, visits.true_causes + causes - visits.causes)
        above = (latent - 1.5 * ndtri(self.floor)).clip(0)  # The latent score's SD is about 1.5.
        return np.ceil(np.array(TOPS) * (above / 5.5) ** 1.2).clip(0, TOPS)

    @property
    def study(self) -> dict[str, Any]:
        """The study that describes `table`."""
        return {
            "id": "person",
            "time": "time",
            "causes": {f"x{j + 1}": {"range": (0, LEVELS - 1)} for j in range(len(_SLOPES))},
            "outcomes": {f"y{k + 1}": {"range": (0, top)} for k, top in enumerate(TOPS)},
        }

    def table(self, visits: Visits) -> pl.DataFrame:
        """What a survey of these people would record."""
        values = np.c_[visits.time, visits.causes, self.outcomes(visits, visits.causes)]
        table = pl.DataFrame(values, ["time", *self.study["causes"], *self.study["outcomes"]], orient="row")
        return table.insert_column(0, pl.Series("person", visits.person))


def _answer(felt: Floats) -> Floats:
    return felt.round().clip(0, LEVELS - 1)


def _latent(visits: Visits, causes: Floats) -> Floats:
    steps = causes - (LEVELS - 1) / 2
    steps[:, 0] += _BEND / 2 * steps[:, 0] ** 2
    return visits.rest + visits.gain[:, None] * (steps @ _SLOPES)
