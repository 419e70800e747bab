"""`iconet.draft`."""

from collections.abc import Sequence

from iconet import drafting
from iconet.reading import Data, as_survey


def draft(
    data: Data,
    *,
    outcomes: Sequence[str] = (),
    causes: Sequence[str] = (),
    adjust: Sequence[str] = (),
    id: str | None = None,
) -> str:
    """The text of a study file for the data. Read it, and settle the lines marked CHECK before you fit.

    >>> import polars as pl
    >>> answers = pl.DataFrame({"sleep": [0, 1, 2] * 10, "mood": [3, 5, 4, 8, 9] * 6})
    >>> "[causes.sleep]" in draft(answers, outcomes=["mood"], causes=["sleep"])
    True
    """
    roles = ([names] if isinstance(names, str) else names for names in (outcomes, causes, adjust))
    return drafting.draft(as_survey(data, id), id, *roles)
