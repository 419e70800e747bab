"""The paper's experiments. Each writes its tables and figures to a folder, and returns a summary to print."""

from iconet.reproduction._case_study import case_study
from iconet.reproduction._synthetic import synthetic

__all__ = ["case_study", "synthetic"]
