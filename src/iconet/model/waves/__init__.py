"""The model of repeated waves. docs/waves-method.md gives its formulas."""

from iconet.model.waves._sample import PanelSample
from iconet.model.waves._waves_model import Comparison, WavesModel, WavesScenarios

__all__ = ["Comparison", "PanelSample", "WavesModel", "WavesScenarios"]
