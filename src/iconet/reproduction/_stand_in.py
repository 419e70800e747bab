"""A simulated stand-in for the paper's private survey: answers to the BSI-53 and the WHOQOL-BREF."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from iconet._arrays import Floats, Ints
from iconet.study import instruments

PEOPLE = 153_514
PREFIXES = {"BSI-53": "BSI", "WHOQOL-BREF": "WHOQOL"}
# The share of people at each answer, from the fewest symptoms up and from the worst quality of life up.
SHARES = {"BSI-53": (0.45, 0.25, 0.14, 0.1, 0.06), "WHOQOL-BREF": (0.05, 0.13, 0.3, 0.35, 0.17)}
# The factor raises somatization and lowers the three domains that the paper uses.
LOADINGS = {"somatization": 0.6, "physical": -0.5, "psychological": -0.5, "environment": -0.5}
GAIN = 0.25  # On those items it also multiplies the effects of other answers, by exp(GAIN × factor).
FIRST = ("depression", "anxiety", "somatization")  # In the paper, the first two bring about the third.


class _Item(NamedTuple):
    name: str
    parents: Ints
    weights: Floats
    loading: float
    codes: Floats  # of its levels, from the lowest trait up
    shares: Floats


class StandIn:
    """Each item is a trait cut into five answers. The trait follows up to three earlier answers, and noise."""

    def __init__(self, people: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._items: list[_Item] = []
        for instrument in PREFIXES:
            self._items += _items(instrument, len(self._items), rng)
        self._factor, self._noise = rng.normal(size=people), rng.normal(size=(len(self._items), people))
        self._cuts: dict[str, Floats] = {}
        self.table = self.answers(np.arange(people), {}, ())

    def answers(self, people: Ints, set: Mapping[str, float], held: Collection[str]) -> pl.DataFrame:
        """What these people would truly answer with some items `set`, and those `held` as they were."""
        factor, standardised = self._factor[people], np.empty((len(self._items), len(people)))
        columns = {}
        for j, item in enumerate(self._items):
            if item.name in set:
                codes = np.full(len(people), set[item.name])
            elif item.name in held:
                codes = self.table[item.name].to_numpy()[people]
            else:
                gain = np.exp(GAIN * factor) if item.loading else 1
                pushed = item.weights @ standardised[item.parents] * gain
                trait = pushed + item.loading * factor + self._noise[j, people]
                if item.name not in self._cuts:
                    self._cuts[item.name] = np.quantile(trait, item.shares.cumsum()[:-1])
                codes = item.codes[np.searchsorted(self._cuts[item.name], trait)]
            away = item.codes - item.shares @ item.codes
            standardised[j] = (codes - item.shares @ item.codes) * np.sign(away[-1]) / np.sqrt(item.shares @ away**2)
            columns[item.name] = codes.astype(int)
        return pl.DataFrame(columns)


def _items(instrument: str, start: int, rng: np.random.Generator) -> list[_Item]:
    """In causal order, counted from `start`. An item's parents are mostly of its own scale."""
    scales = instruments()[instrument]
    form, codes = next(iter(scales.values())), np.arange(5.0)
    # An item's scale is the first that has it. The BSI's last ones take in every item.
    scale = {number: name for name, key in reversed(scales.items()) for number in key.items}
    numbers = sorted(rng.permutation(form.form) + 1, key=lambda n: (*FIRST, scale.get(n)).index(scale.get(n)))
    items = []
    for at, number in enumerate(numbers):
        odds = np.array([6.0 if scale.get(earlier) == scale.get(number) else 1.0 for earlier in numbers[:at]])
        parents = rng.choice(at, min(at, 3), replace=False, p=odds / odds.sum()) if at else np.zeros(0, int)
        own = (form.range or (0,))[0] + (codes[::-1] if number in form.reverse else codes)
        name, loading = f"{PREFIXES[instrument]}{number}", LOADINGS.get(scale.get(number, ""), 0.0)
        weights = rng.uniform(0.15, 0.45, len(parents))
        items.append(_Item(name, start + parents, weights, loading, own, np.array(SHARES[instrument])))
    return items
