"""From files and tables to a `Survey`."""

from iconet.reading._files import read
from iconet.reading._ids import find_id, holds_contacts, is_named_as_id, mostly_matches
from iconet.reading._numbers import whole_if_possible
from iconet.reading._survey import PART, Survey
from iconet.reading._tables import Data, as_survey, like

__all__ = [
    "PART",
    "Data",
    "Survey",
    "as_survey",
    "find_id",
    "holds_contacts",
    "is_named_as_id",
    "like",
    "mostly_matches",
    "read",
    "whole_if_possible",
]
