"""Phase one of the paper (section 5.2): each score's inputs, from NOTEARS on the raw items."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from iconet._errors import InputError
from iconet.graph import Knowledge, covariance, notears
from iconet.reading import Survey
from iconet.study import Cause, Entry, Study, kept, read_entries, sample_of


class Rule(NamedTuple):
    threshold: float  # the weight above which a direct cause of one of the score's items is an input
    top_items: int  # the items most correlated with the score, which are inputs too
    skip_hub: bool = False  # whether the item with the most causes brings none, as in the paper's psychological domain


def with_inputs(survey: Survey, study: Study, rules: Mapping[str, Rule]) -> Study:
    """The study with each outcome's inputs as its `causes`. Causes that are no input any more become scales."""
    if not study.outcomes:
        raise InputError("Inputs are chosen for outcomes, but none is named. Give a study, or name them.")
    everything, items = _with_items(survey, study)
    survey = sample_of(kept(survey, study), everything.answer_columns())
    read = read_entries(survey, everything, [*everything.outcomes, *everything.causes])
    values = {name: scored.scores.cast(float).to_numpy() for name, (_, scored) in read.items()}
    changeable = [name for name, cause in study.causes.items() if not cause.fixed]
    unordered = {name for name in changeable if read[name][0].nominal and np.nanmax(values[name]) > 1}
    outcomes = {}
    for name, outcome in study.outcomes.items():
        own = [items[survey.find(item.column)] for item in read[name][0].items] if outcome.items else [name]
        form = [items[survey.find(column)] for column in outcome.items]
        offered = outcome.causes if outcome.causes is not None else changeable or form
        others = sorted(each for each in offered if each not in own and not everything.causes[each].fixed)
        table = {each: values[each] for each in [*own, *others] if each not in unordered}
        chosen = _inputs(table, len(own), values[name], rules[name]) + [each for each in others if each in unordered]
        if not chosen:
            raise InputError(f"No input was found for {name}. List more causes, or lower the threshold.")
        outcomes[name] = replace(outcome, causes=tuple(chosen))

    used = {each for outcome in outcomes.values() for each in outcome.causes or ()}
    known = study.discovery
    used |= {each for names in study.edges + known.tiers + known.required + known.forbidden for each in names}
    causes = {name: cause for name, cause in everything.causes.items() if name in used or cause.fixed}
    idle = {name: _as_scale(cause) for name, cause in study.causes.items() if name not in causes}
    return replace(study, outcomes=outcomes, causes=causes, scales=study.scales | idle)


def _inputs(table: dict[str, np.ndarray], items: int, score: np.ndarray, rule: Rule) -> list[str]:
    """The first `items` of the table make up the score. The most correlated items come last."""
    names, both = np.array(list(table)), covariance(np.column_stack([*table.values(), score]))
    into = notears(both[:-1, :-1], Knowledge.none(len(names)), rule.threshold)[0][:, :items]
    if rule.skip_hub:
        into[:, into.sum(0).argmax()] = False
    direct = items + np.flatnonzero(into[items:].any(1))
    # A score of one column has no items to offer, and one item of any other is left for the model to explain.
    among = np.arange(items) if items > 1 else np.arange(1, len(names))
    strength = np.abs(both[among, -1]) / np.sqrt(np.diag(both)[among]).clip(1e-12)
    top = among[np.argsort(-strength, kind="stable")][: min(rule.top_items, len(among) - (items > 1))]
    return names[[*np.setdiff1d(direct, top), *top]].tolist()


def _with_items(survey: Survey, study: Study) -> tuple[Study, dict[str, str]]:
    """The study with a cause for each of the outcomes' items, and the name of that cause for each column."""
    causes = dict(study.causes)
    items = {survey.find(cause.column or name): name for name, cause in causes.items() if not cause.items}
    for column in (survey.find(item) for outcome in study.outcomes.values() for item in outcome.items):
        if column not in items:
            items[column] = name = f"{column}_item" if column in study.entries else column
            causes[name] = Cause(column=None if name == column else column)
    return replace(study, causes=causes), items


def _as_scale(cause: Cause) -> Entry:
    return Entry(**{field: getattr(cause, field) for field in Entry.__struct_fields__})
