"""The model of repeated waves. docs/waves-method.md gives its formulas."""

from iconet.model.waves._panel import History, Panel, PanelSample
from iconet.model.waves._waves_model import WavesModel

__all__ = ["History", "Panel", "PanelSample", "WavesModel"]
