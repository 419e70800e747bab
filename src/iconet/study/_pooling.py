"""Pooling the nominal levels that few people hold, so that a model neither names them nor gives their scores away."""

import msgspec
import numpy as np

from iconet._arrays import Bools, Floats
from iconet._errors import UnusableColumnError
from iconet.study._item import Item, Pool
from iconet.study._measure import Measure
from iconet.study._sampling import Sampling
from iconet.study._scores import Scorer
from iconet.study._spec import Study
from iconet.study._thresholds import LEAST_PEOPLE, SMALLEST_CELL
from iconet.study._timeline import Timeline

# A level that 4 people held in fitting may be this many times as common as SMALLEST_CELL of them among new people:
# the Poisson mean's upper 99.9% limit for a count of 4 is 14.8.
CHANCE = 3


def with_pools(
    found: dict[str, Measure], scorer: Scorer, study: Study, timeline: Timeline | None, as_published: bool
) -> dict[str, Measure]:
    """The measures, with the rare levels of each nominal one pooled.

    Only people who bear on a level's effect count as its holders. If one of six has a score, the effect is that one's.
    """
    nominal = [name for name in study.causes if found[name].nominal]
    if not nominal:
        return found
    known = {name: scorer(measure).scores.is_not_null().to_numpy() for name, measure in found.items()}
    if as_published:
        fitted = np.all(list(known.values()), 0)
        if fitted.sum() < LEAST_PEOPLE:  # The lack of complete rows is then the fault to report.
            return found
    else:
        sampling, fitted = Sampling(study.weight), np.any([known[name] for name in study.outcomes], 0)
        if timeline:
            fitted = timeline.with_others(timeline.person[fitted])
        design = (
            timeline.for_rows(timeline.design(sampling, scorer.survey)) if timeline else sampling.read(scorer.survey)
        )
        fitted &= design.weights > 0
    # The paper's method cannot fill a gap, and promises no privacy, so there even a small pool is a level.
    smallest_pool = 1 if as_published else SMALLEST_CELL

    pooled = dict(found)
    for name in nominal:
        item = _pooled(found[name].items[0], scorer(found[name]).scores.to_numpy(), fitted, timeline, smallest_pool)
        if item.pool and item.pool.code + (not item.pool.is_gap) < 2:
            raise UnusableColumnError(
                f"In {scorer.survey.source}, {name} has no two answers that were each given by {SMALLEST_CELL} of the "
                "people to fit, and a model names no rarer answer. Leave it out of the study, or group its answers.",
                name,
            )
        pooled[name] = msgspec.structs.replace(found[name], items=(item,))
    return pooled


def _pooled(item: Item, levels: Floats, fitted: Bools, timeline: Timeline | None, smallest_pool: int) -> Item:
    """`levels` is each row's, with NaN for a gap."""
    numbers, answered = dict(item.numbers or ()), ~np.isnan(levels)
    size = int(max([*item.words.values(), *numbers.values()], default=-1)) + 1
    person = timeline.person if timeline else np.arange(len(levels))
    # Each pair of a person and a level that they hold, once.
    holders, held = np.divmod(
        np.unique(person[answered & fitted] * size + levels[answered & fitted].astype(int)), size or 1
    )
    given, rare = (
        np.bincount(levels[answered].astype(int), minlength=size),
        np.bincount(held, minlength=size) < SMALLEST_CELL,
    )
    # Levels that are listed but that nobody gave reveal nobody. Beside a rare one they go too, or it would stand out.
    if not given[rare].any():
        return item
    # Numbered afresh, since a hole in the numbers would show where a name belongs in the alphabet.
    codes = {float(old): float(new) for new, old in enumerate(np.flatnonzero(~rare))}
    named = msgspec.structs.replace(
        item,
        words={word: codes[level] for word, level in item.words.items() if level in codes},
        numbers=tuple((number, codes[level]) for number, level in numbers.items() if level in codes),
    )
    names = [name for name, level in (*item.words.items(), *numbers.items()) if level not in codes]
    pool = Pool(
        code=float(len(codes)),
        is_gap=len(np.unique(holders[rare[held]])) < smallest_pool,
        kinds=tuple(sorted({named.kind_of(name) for name in names})),
        largest_share=CHANCE * max(SMALLEST_CELL, int(given[rare].max())) / int(answered.sum()),
    )
    return msgspec.structs.replace(named, pool=pool)
