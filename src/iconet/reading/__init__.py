"""From files and tables to a `Survey`."""

from iconet.reading._files import read
from iconet.reading._ids import find_id, holds_contacts, is_named_as_id, mostly_matches
from iconet.reading._numbers import GAP_MARKS, whole_if_possible
from iconet.reading._redcap import RedcapColumns
from iconet.reading._survey import PART, Survey
from iconet.reading._tables import Data, as_survey, like
from iconet.reading._ticks import holds_ticks

__all__ = [
    "GAP_MARKS",
    "PART",
    "Data",
    "RedcapColumns",
    "Survey",
    "as_survey",
    "find_id",
    "holds_contacts",
    "holds_ticks",
    "is_named_as_id",
    "like",
    "mostly_matches",
    "read",
    "whole_if_possible",
]
