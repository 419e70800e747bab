"""Writing study files: a first draft from a survey, and later changes to it."""

from iconet.drafting._recognise import recognise
from iconet.drafting._rewrite import rewritten
from iconet.drafting._roles import why_left_out
from iconet.drafting._study_file import draft

__all__ = ["draft", "recognise", "rewritten", "why_left_out"]
