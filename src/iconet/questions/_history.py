"""With waves, the one row of each person that a question starts from: their latest, or their next."""

from dataclasses import replace

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._errors import InputError
from iconet._notes import Remark
from iconet.fitting import Fitted
from iconet.model.waves import WavesModel
from iconet.questions._change import Change
from iconet.study import Coded


def model_of_waves(fitted: Fitted, question: str) -> WavesModel:
    if fitted.waves is None:
        raise InputError(f"`{question}` needs repeated waves. Give the study an `id` and a `time`, and fit again.")
    return fitted.waves


def latest(coded: Coded) -> Coded:
    """Each person's latest row with a score. A cause that it lacks is as they gave it last before then, if they did."""
    if not coded.waves:
        return coded
    panel = coded.panel
    rows = panel.latest(np.asarray(~np.isnan(coded.observed).all(1)))
    people, person = np.unique(panel.person, return_inverse=True)
    until = np.empty(len(people))
    until[person[rows]] = panel.time[rows]
    causes = panel.last_given(np.where((panel.time <= until[person])[:, None], coded.causes, np.nan))
    # A self-harm item counts as it was last answered, even in a row without a score.
    return replace(coded.take(rows), causes=causes, self_harm=panel.last_given(coded.self_harm[:, None])[:, 0])


def upcoming(fitted: Fitted, coded: Coded, ahead: float) -> Coded:
    """A row for each person, so long after their last, with no scores and with the causes as last given."""
    panel = coded.panel
    last = coded.take(panel.latest())
    assert coded.waves
    assert last.waves
    waves = last.waves._replace(history=last.waves.history.followed_by(ahead), time=last.waves.time + ahead)
    return unscored(fitted, replace(last, causes=panel.last_given(coded.waves.next_causes), waves=waves))


def unscored(fitted: Fitted, coded: Coded) -> Coded:
    """These rows with nothing known of their outcomes. Their history stays as it is."""
    codebook, unknown = fitted.codebook, np.full_like(coded.observed, np.nan)
    slopes = {
        (j, k): np.full(len(unknown), codebook.splits[codebook.outcomes[k].name].slopes[codebook.causes[j].name])
        for j, k in coded.part_counts
    }
    return replace(
        coded,
        observed=unknown,
        modelled=unknown,
        prorated=np.zeros(unknown.shape, bool),
        rest_counts=np.ones(unknown.shape),
        part_counts=slopes,
        without_overlap=None,
    )


def last_scores(coded: Coded) -> Floats:
    """[person, outcome]."""
    return coded.panel.last_given(coded.observed)


def kinds_of_comparison(fitted: Fitted, *changes: Change) -> list[Remark]:
    """With waves, where the effect of each changed cause comes from."""
    if fitted.waves is None:
        return []
    texts, clock = [], fitted.codebook.clock
    for j in sorted({step.position for change in changes for step in change.steps}):
        name = fitted.codebook.causes[j].name
        if clock and name in clock.starts:
            texts.append(f"{name} is compared between people, and acts from {clock.shown(clock.starts[name])}")
        elif fitted.waves.followed[j]:
            texts.append(f"{name} is compared within people")
        else:
            texts.append(f"{name} is compared between people, since it does not change within them")
    return [Remark("comparison", text) for text in texts]


def first_places(coded: Coded) -> Ints:
    """[person]: where their first row lies among all the rows asked about."""
    return coded.places[np.sort(np.unique(coded.waves.person, return_index=True)[1])] if coded.waves else coded.places
