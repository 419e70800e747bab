"""Results for people to read: on the terminal, as files and as charts."""

from iconet.presentation._charts import IMAGE_KINDS, as_svg, save_chart, save_svg
from iconet.presentation._curves import curves
from iconet.presentation._descriptions import describe_graph, describe_model, describe_scores
from iconet.presentation._forest import forest
from iconet.presentation._graph import GRAPH_KINDS, as_dot, graph_svg, save_graph
from iconet.presentation._heatmap import heatmaps, row_names
from iconet.presentation._side_by_side import side_by_side
from iconet.presentation._table_files import PAGE_KINDS, TABLE_KINDS, kind_of, save_table
from iconet.presentation._terminal import progress_bar, show, tell

__all__ = [
    "GRAPH_KINDS",
    "IMAGE_KINDS",
    "PAGE_KINDS",
    "TABLE_KINDS",
    "as_dot",
    "as_svg",
    "curves",
    "describe_graph",
    "describe_model",
    "describe_scores",
    "forest",
    "graph_svg",
    "heatmaps",
    "kind_of",
    "progress_bar",
    "row_names",
    "save_chart",
    "save_graph",
    "save_svg",
    "save_table",
    "show",
    "side_by_side",
    "tell",
]
