"""A causal graph in Graphviz's DOT language, and as a picture."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from iconet._atomic import write_file
from iconet.presentation._charts import BLUE, IMAGE_KINDS, ORANGE, save_svg
from iconet.presentation._table_files import kind_of

if TYPE_CHECKING:
    from iconet.discovery import Found

GRAPH_KINDS = (*IMAGE_KINDS, ".dot")
LABEL_WIDTH = 22  # In letters.
TANGLED = 300  # With more edges, Graphviz's full search for a tidy layout takes many seconds and finds none.
_FONTS = "Liberation Sans, Arial, Helvetica, sans-serif"  # The converter to PNG and PDF brings the first.
_NODES = {"cause": 'fillcolor="white"', "fixed": 'fillcolor="#e6e6e6"', "outcome": 'fillcolor="#fff3c4", penwidth=2'}
_EDGES = {"discovered": "style=solid", "assumed": "style=dashed", "undecided": "style=dotted, dir=none, weight=0"}
_LEGEND = (
    "Solid arrow: discovered.  Dashed arrow: direction assumed.  Dotted line: direction undecided.\n"
    "Blue: they rise together.  Orange: one falls as the other rises.  Thicker: stronger.  Fainter: less stable.\n"
    "Yellow box: outcome.  Grey box: adjusted for."
)


def as_dot(found: "Found") -> str:
    font, strongest = f'fontname="{_FONTS}"', max(found.edges["weight"].abs(), default=0) or 1
    lines = [
        f"graph [nodesep=0.25, ranksep=0.55, pad=0.2, {font}, fontsize=11, label={_label(_LEGEND)}]",
        f'node [shape=box, style="rounded,filled", height=0.35, color="#555555", {font}, fontsize=12]',
        "edge [arrowsize=0.7]",
    ]
    if len(found.edges) > TANGLED:
        lines.append("graph [nslimit=2, mclimit=0.5]")
    for name, role in found.roles.items():
        lines.append(f"{_quoted(name)} [label={_label(textwrap.fill(name, LABEL_WIDTH))}, {_NODES[role]}]")
    for role, rank in (("fixed", "source"), ("outcome", "sink")):
        lines.append(f"{{rank={rank}; {' '.join(_quoted(name) for name in found.roles if found.roles[name] == role)}}}")
    for edge in found.edges.to_dicts():
        opacity = round(255 * (1 if edge["stability"] is None else 0.25 + 0.75 * edge["stability"]))
        colour, width = BLUE if edge["weight"] >= 0 else ORANGE, 1 + 2.5 * abs(edge["weight"]) / strongest
        style = f'{_EDGES[edge["direction"]]}, color="{colour}{opacity:02x}", penwidth={width:.2f}'
        lines.append(f"{_quoted(edge['source'])} -> {_quoted(edge['target'])} [{style}]")
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def save_graph(found: "Found", path: Path) -> None:
    if kind_of(path, GRAPH_KINDS) == ".dot":
        write_file(path, as_dot(found))
    else:
        save_svg(graph_svg(found), path)


def graph_svg(found: "Found") -> str:
    from pygraphviz import AGraph

    drawing = AGraph(string=as_dot(found)).draw(format="svg", prog="dot").decode()
    return drawing[drawing.index("<svg") :]


def _quoted(text: str) -> str:
    printable = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
    return '"' + printable.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _label(text: str) -> str:
    """Graphviz reads HTML entities in a label."""
    return _quoted(text.replace("&", "&amp;"))
