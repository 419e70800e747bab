"""Checks of a model against its data, each with a verdict in plain words."""

from iconet.checking._backtest import backtest
from iconet.checking._checks import check

__all__ = ["backtest", "check"]
