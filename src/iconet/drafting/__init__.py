"""`iconet init`: a first study file, drafted from a survey."""

from iconet.drafting._study_file import draft

__all__ = ["draft"]
