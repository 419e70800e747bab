"""From a cohort to the weighted, complete rows on which the doubly robust estimator works."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from iconet._arrays import Floats, Ints
from iconet._design import Design
from iconet._work import Progress, Result, on_all_cores
from iconet.fitting import Fitted
from iconet.inference import Rows, Table, donations
from iconet.questions._imputations import Imputations
from iconet.study import Coded, Cohort, drawn

CHUNK = 4096  # People who are worked on at once, and among whom donors are found.
BATCH = 200_000  # People who are dealt into chunks at once.
SAMPLE = 20_000  # People on whom the regression's terms are chosen, and the outcomes' covariance is estimated.
IMPUTATIONS, DONOR_IMPUTATIONS = 8, 2  # Several donors stand for one person, so each needs fewer.
KEPT_ANSWERS = 2_000_000  # The rows of a cohort with no more stay in memory between passes.


class _Answers(NamedTuple):
    """Of some people, each [person, ...]."""

    places: Ints
    causes: Floats
    scores: Floats
    modelled: Floats
    weights: Floats

    @classmethod
    def of(cls, coded: Coded, places: Ints, design: Design) -> "_Answers":
        return cls(places, coded.causes, coded.observed, coded.modelled, design.weights[places])

    def take(self, people: Ints | slice) -> "_Answers":
        return _Answers._make(part[people] for part in self)

    def ordered(self) -> "_Answers":
        """By their answers, so that the donors and the draws for gaps do not depend on the order of the file."""
        if not np.isnan(self.causes).any():
            return self
        columns = np.nan_to_num([*self.causes.T, *self.scores.T, self.weights], nan=np.pi)
        return self.take(np.argsort((columns.T * np.log(np.pi + np.arange(len(columns)))).sum(1), kind="stable"))


def table_of(fitted: Fitted, cohort: Cohort, progress: Progress) -> Table:
    """The number of passes is not known ahead, so each takes the progress half of the way that is left."""
    design, size, passes = cohort.design._replace(weights=cohort.design.counts), cohort.survey.size, itertools.count()

    @cache
    def kept() -> list[Rows]:
        return list(on_all_cores(partial(_rows, fitted), _chunks(cohort, design)))

    def each(work: Callable[[Rows], Result]) -> Iterator[Result]:
        def counted(chunk: Rows | _Answers) -> tuple[int, Result]:
            return len(chunk.places), work(chunk if isinstance(chunk, Rows) else _rows(fitted, chunk))

        is_kept, left, done = size * len(fitted.codebook.causes) <= KEPT_ANSWERS, 0.5 ** next(passes), 0
        chunks: Iterable[Rows | _Answers] = kept() if is_kept else _chunks(cohort, design)
        for people, result in on_all_cores(counted, chunks):
            yield result
            done += people
            progress(1 - left + left / 2 * done / size)

    sample = _Answers.of(cohort.some(SAMPLE), np.flatnonzero(drawn(size, SAMPLE).to_numpy()), design)
    return Table(design, each, _sample(fitted, sample.ordered()))


def _chunks(cohort: Cohort, design: Design) -> Iterator[_Answers]:
    """People are dealt into chunks in turn, so that each chunk is like its whole batch even where a file is sorted."""
    waiting: list[_Answers] = []
    for coded in cohort:
        waiting.append(_Answers.of(coded, coded.start + np.arange(len(coded.ids)), design))
        size = sum(len(each.places) for each in waiting)
        if size >= BATCH or coded.start + len(coded.ids) == cohort.survey.size:
            batch, waiting = _Answers._make(map(np.concatenate, zip(*waiting, strict=True))).ordered(), []
            count = -(-size // CHUNK)
            yield from (batch.take(np.arange(first, size, count)) for first in range(count))


def _rows(fitted: Fitted, people: _Answers) -> Rows:
    places, answers, scores, modelled, weights = people
    if not (has_gap := np.isnan(answers).any(1)).any():
        return Rows(places, answers, np.arange(len(places)), answers, scores, weights, weights)

    complete, incomplete = np.flatnonzero(~has_gap), np.flatnonzero(has_gap)
    values, shares = _imputed(fitted, answers[incomplete], modelled[incomplete])
    owners = np.r_[complete, np.repeat(incomplete, IMPUTATIONS)]
    shares, causes = np.r_[np.ones(len(complete)), shares.ravel()], [answers[complete], np.concatenate(values)]

    # Each donor counts once more as they are, and once against that with the answers hidden and imputed.
    donors, hidden, stood_for = donations(answers, scores, weights)
    causes.append(_drawn(fitted, np.where(hidden, np.nan, answers[donors]), modelled[donors], DONOR_IMPUTATIONS))
    own, against = shares * weights[owners], -np.repeat(stood_for, DONOR_IMPUTATIONS) / DONOR_IMPUTATIONS
    corrected = np.r_[own + shares * np.bincount(donors, stood_for, len(places))[owners], against]
    owners = np.r_[owners, np.repeat(donors, DONOR_IMPUTATIONS)]
    return Rows(places, answers, owners, np.vstack(causes), scores[owners], np.r_[own, 0 * against], corrected)


def _sample(fitted: Fitted, people: _Answers) -> Rows:
    places, answers, scores, modelled, weights = people
    causes, has_gap = answers.copy(), np.isnan(answers).any(1)
    causes[has_gap] = _drawn(fitted, answers[has_gap], modelled[has_gap], 1)
    return Rows(places, answers, np.arange(len(places)), causes, scores, weights, weights)


def _imputed(fitted: Fitted, answers: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
    """Complete causes, [person, imputation, cause], and their chances given the person's outcomes too."""
    imputations = Imputations(*fitted.imputer.impute(answers, IMPUTATIONS))
    log_evidence = fitted.estimator.log_evidence(imputations.rows, np.repeat(outcomes, IMPUTATIONS, 0))
    return imputations.values, imputations.weights(log_evidence)


def _drawn(fitted: Fitted, answers: Floats, outcomes: Floats, count: int) -> Floats:
    """So many equally likely rows of complete causes for each person in turn, by systematic resampling."""
    if not len(answers):
        return answers
    values, chances = _imputed(fitted, answers, outcomes)
    levels = (np.random.default_rng(0).random((len(answers), 1)) + np.arange(count)) / count
    chosen = (chances.cumsum(1)[:, None, :-1] < levels[..., None]).sum(2)
    return np.concatenate(np.take_along_axis(values, chosen[..., None], 1))
