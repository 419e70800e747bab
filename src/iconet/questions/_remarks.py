"""Remarks that several questions make."""

import numpy as np

from iconet._arrays import Bools
from iconet._errors import InputError, count
from iconet._notes import Notes, Remark
from iconet.fitting import Fitted
from iconet.questions._abduction import answerable
from iconet.questions._change import Change
from iconet.study import Coded, Cohort

RULED_OUT = Remark("assumed", "0 by assumption: not among this outcome's `causes`")
OUTSIDE_KEEP = Remark("sample", "the study's `keep` leaves this row out of fitting")


def ruled_out(fitted: Fitted, change: Change) -> Bools:
    """The outcomes whose change is 0 by assumption, since the study lets none of the moved causes act on them."""
    codebook, moved = fitted.codebook, sorted(change.reached(fitted.children))
    if not moved:
        return np.zeros(len(codebook.outcomes), bool)
    names = {codebook.causes[j].name for j in moved}
    splits = (codebook.splits.get(outcome.name) for outcome in codebook.outcomes)
    holds_a_moved_item = [split is not None and not names.isdisjoint(split.parts) for split in splits]
    return ~(codebook.acts_on[moved].any(0) | np.array(holds_a_moved_item))


def no_answer(fitted: Fitted) -> Remark:
    return Remark("no answer", f"no answer, since {fitted.estimator.why_no_answer}")


def rare_answer(cause: str) -> Remark:
    return Remark("answers", f"{cause} is a rare answer, pooled with others")


def note_answers(notes: Notes, fitted: Fitted, coded: Coded, need_outcomes: bool = True) -> None:
    """On each person's own row. The notes' first axis is the people."""
    codebook, answered = fitted.codebook, answerable(fitted, coded, need_outcomes)[:, None]
    notes.remark(~answered, no_answer(fitted))
    if coded.outside is not None:
        notes.remark(coded.outside[:, None], OUTSIDE_KEEP)
    for k, outcome in enumerate(codebook.outcomes if need_outcomes else ()):
        notes.add(np.isnan(coded.modelled[:, [k]]) & ~answered, f"{outcome.name} missing", "answers")
    for j, cause in enumerate(codebook.causes):
        values, pooled = coded.causes[:, [j]], coded.pooled[:, [j]]
        missing = np.isnan(values) & ~pooled
        notes.add(missing & ~answered, f"{cause.name} missing", "answers")
        notes.add(missing & answered, f"{cause.name} missing: filled from the other answers", "answers")
        notes.remark(pooled, rare_answer(cause.name))
        notes.add(cause.is_beyond(values), f"{cause.name} beyond the values seen in fitting", "support")


def on_the_sample(fitted: Fitted, cohort: Cohort, answered: int) -> list[Remark]:
    """On who is in an average, where so many could be answered for."""
    texts, reason = list(cohort.remarks), fitted.estimator.why_no_answer
    if not answered:
        raise InputError(f"There is nobody to average over: every row has a gap, and {reason}.")
    if others := cohort.survey.size - answered:
        texts.append(f"without {count(others)}, since {reason}")
    return [Remark("sample", text) for text in texts]
