"""Results for people to read: on the terminal, as files and as charts."""

from iconet.presentation._descriptions import describe_model, describe_scores
from iconet.presentation._heatmap import IMAGE_KINDS, save_heatmap
from iconet.presentation._table_files import TABLE_KINDS, kind_of, save_table
from iconet.presentation._terminal import progress_bar, show, tell

__all__ = [
    "IMAGE_KINDS",
    "TABLE_KINDS",
    "describe_model",
    "describe_scores",
    "kind_of",
    "progress_bar",
    "save_heatmap",
    "save_table",
    "show",
    "tell",
]
