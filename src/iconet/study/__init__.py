"""What the columns mean: the study, the instruments, and from a survey's answers to scores and arrays."""

from iconet.study._amounts import unit_of
from iconet.study._clock import Clock
from iconet.study._codebook import Codebook, Coded, Waves
from iconet.study._cohort import Cohort
from iconet.study._contradictions import coding_in_labels, is_absurd, is_bare
from iconet.study._instruments import Key, instruments
from iconet.study._item import Item, answers
from iconet.study._measure import Measure
from iconet.study._prepare import Prepared, prepare, settle
from iconet.study._reshape import arranged
from iconet.study._rows import ids, kept, passing, repeats, require_one_row_each, telling_apart, with_ids
from iconet.study._sample import drawn, sample_of
from iconet.study._scores import Scorer, Scores, Tally, read_entries, score_all
from iconet.study._spec import Cause, Entry, Outcome, Study, StudyLike, as_study, in_order, study_text, with_waves
from iconet.study._suspects import likely_refusals
from iconet.study._thresholds import FEW_LEVELS, FEWEST, LEAST_PEOPLE, SMALLEST_CELL
from iconet.study._timeline import Timeline
from iconet.study._times import in_time_order, without_arm
from iconet.study._typed import Answers, asked_items
from iconet.study._variable import Variable
from iconet.study._visits import coded_visits, read_visits
from iconet.study._vocabulary import is_no_answer, order_in, ordered
from iconet.study._wide import lengthened, wide_columns

__all__ = [
    "FEWEST",
    "FEW_LEVELS",
    "LEAST_PEOPLE",
    "SMALLEST_CELL",
    "Answers",
    "Cause",
    "Clock",
    "Codebook",
    "Coded",
    "Cohort",
    "Entry",
    "Item",
    "Key",
    "Measure",
    "Outcome",
    "Prepared",
    "Scorer",
    "Scores",
    "Study",
    "StudyLike",
    "Tally",
    "Timeline",
    "Variable",
    "Waves",
    "answers",
    "arranged",
    "as_study",
    "asked_items",
    "coded_visits",
    "coding_in_labels",
    "drawn",
    "ids",
    "in_order",
    "in_time_order",
    "instruments",
    "is_absurd",
    "is_bare",
    "is_no_answer",
    "kept",
    "lengthened",
    "likely_refusals",
    "order_in",
    "ordered",
    "passing",
    "prepare",
    "read_entries",
    "read_visits",
    "repeats",
    "require_one_row_each",
    "sample_of",
    "score_all",
    "settle",
    "study_text",
    "telling_apart",
    "unit_of",
    "wide_columns",
    "with_ids",
    "with_waves",
    "without_arm",
]
