"""What the columns mean: the study, the instruments, and from a survey's answers to scores and arrays."""

from iconet.study._codebook import Codebook, Coded, prepare
from iconet.study._instruments import Key, instruments, squeeze
from iconet.study._item import answers
from iconet.study._rows import require_one_row_each, with_ids
from iconet.study._scores import Scores, Tally, score_all
from iconet.study._spec import Study, StudyLike, as_study
from iconet.study._suspects import likely_refusals
from iconet.study._variable import FEW_LEVELS, FEWEST, Variable
from iconet.study._vocabulary import is_no_answer, order_in, ordered

__all__ = [
    "FEWEST",
    "FEW_LEVELS",
    "Codebook",
    "Coded",
    "Key",
    "Scores",
    "Study",
    "StudyLike",
    "Tally",
    "Variable",
    "answers",
    "as_study",
    "instruments",
    "is_no_answer",
    "likely_refusals",
    "order_in",
    "ordered",
    "prepare",
    "require_one_row_each",
    "score_all",
    "squeeze",
    "with_ids",
]
