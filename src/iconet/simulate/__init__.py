"""Simulated worlds whose counterfactuals are known, for testing a method or planning a study.

>>> world = LikertWorld(seed=1)
>>> people = world.draw(100, seed=2)
>>> world.table(people).shape
(100, 10)
"""

from iconet.simulate._demo import DemoStudy
from iconet.simulate._demo_waves import DemoWaves
from iconet.simulate._flows import FlowWorld
from iconet.simulate._graphs import GraphWorld
from iconet.simulate._item_sums import ItemSumWorld
from iconet.simulate._likert import LikertWorld
from iconet.simulate._linear import LinearWorld
from iconet.simulate._panel import PanelWorld
from iconet.simulate._paper import PaperWorld
from iconet.simulate._skewed import SkewedWorld
from iconet.simulate._surprise import SurpriseWorld
from iconet.simulate._world import People, World

__all__ = [
    "DemoStudy",
    "DemoWaves",
    "FlowWorld",
    "GraphWorld",
    "ItemSumWorld",
    "LikertWorld",
    "LinearWorld",
    "PanelWorld",
    "PaperWorld",
    "People",
    "SkewedWorld",
    "SurpriseWorld",
    "World",
]
