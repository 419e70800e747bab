"""`iconet.score`."""

from typing import Any

from iconet.presentation import describe_scores, tell
from iconet.reading import Data, as_survey, like
from iconet.study import StudyLike, as_study, score_all


def score(data: Data, study: StudyLike, *, quiet: bool = False, detailed: bool = False) -> Any:
    """Each person's score on every outcome and scale of the study, with its severity band where it has bands.

    Unless `quiet`, tells on standard error how many people were scored, and each scale's reliability.
    `detailed` returns those too: a record of the `table`, its `summary` and the `notes`.

    >>> import polars as pl
    >>> answers = pl.DataFrame({"a": ["Several days"], "b": ["Nearly every day"]})
    >>> score(answers, {"scales": {"phq2": {"instrument": "PHQ-2", "items": ["a", "b"]}}}, quiet=True).row(0)
    (0, 4.0, 'positive screen', '')
    """
    study = as_study(study)
    scores = score_all(as_survey(data, study.id, study.columns()), study)
    if not quiet:
        tell(*describe_scores(scores))
    return scores if detailed else like(data, scores.table)
