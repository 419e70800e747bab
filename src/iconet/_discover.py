"""`iconet.discover`, and the graph that it returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from msgspec.structs import replace

from iconet._atomic import write_file
from iconet._errors import InputError, UnusableColumnError, count, listing
from iconet.discovery import Found, find_graph, with_edges
from iconet.drafting import rewritten, why_left_out
from iconet.presentation import as_dot, describe_graph, progress_bar, save_graph, tell
from iconet.reading import Data, Survey, as_survey, find_id, like
from iconet.study import Study, StudyLike, as_study, sample_of, study_text

if TYPE_CHECKING:
    import networkx


def discover(
    data: Data,
    study: StudyLike | None = None,
    search: str = "order",
    seed: int = 0,
    *,
    causes: Sequence[str] = (),
    adjust: Sequence[str] = (),
    outcomes: Sequence[str] = (),
    bootstrap: int | None = None,
    threshold: float | None = None,
    quiet: bool = False,
) -> "Graph":
    """Search for a causal graph among the study's causes and outcomes, the columns named, or else all answers.

    `search` is "order", or "notears" for the paper's own, which keeps the weights above `threshold`. `bootstrap` is
    the number of resamples behind each edge's stability: 50 for the first and none for the second, unless it is given.
    """
    if study is None and not causes:
        survey = as_survey(data)
        some = sample_of(survey, survey.columns)
        causes, left_out = _answers(some, as_study(None, (), adjust, outcomes))
        spec = replace(as_study(None, causes, adjust, outcomes), id=find_id(some))
    else:
        spec, left_out = as_study(study, causes, adjust, outcomes), []
        survey = as_survey(data, spec.id, spec.columns())
    with progress_bar("Searching", quiet) as progress:
        found = None
        while found is None:
            try:
                found = find_graph(survey, spec, search, bootstrap, threshold, seed, progress)
            except UnusableColumnError as error:
                if study is not None or error.name not in causes:  # A study is the user's own to mend.
                    raise
                left_out.append(f"Left out {error.name}. {str(error).partition('. Leave')[0].rstrip('.')}.")
                spec = replace(spec, causes={name: cause for name, cause in spec.causes.items() if name != error.name})
    if not quiet:
        tell(*found.notes, *left_out)
    text = study_text(study) if isinstance(study, str | os.PathLike) else None
    return Graph(like(data, found.edges), found, text)


@dataclass(frozen=True, repr=False, eq=False)
class Graph:
    """A proposal: what the data suggest if nothing unmeasured drives two of the nodes."""

    #: One row per edge: source, target, weight, directed, stability, direction.
    edges: Any
    _found: Found
    _study_text: str | None = field(default=None)

    @property
    def study(self) -> Study:
        """The study with each outcome's direct causes, and with the decided and stable edges between causes."""
        return with_edges(self._found)[0]

    def write_study(self, path: str | os.PathLike[str]) -> None:
        """Write that study, with the comments of its file. Edges that are left to the user get a comment too."""
        text = rewritten(self._study_text, *with_edges(self._found))
        write_file(path, text)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Save a picture as .png, .svg or .pdf, or its source for Graphviz as .dot."""
        save_graph(self._found, Path(path))

    def to_dot(self) -> str:
        return as_dot(self._found)

    def to_networkx(self) -> "networkx.DiGraph[str]":
        """An undecided edge is there in both directions, with `directed` false. Needs the extra `networkx`."""
        try:
            import networkx
        except ModuleNotFoundError as error:
            advice = '`to_networkx` needs NetworkX. In the folder of the iconet project, run: pip install ".[networkx]"'
            raise ModuleNotFoundError(advice, name="networkx") from error

        graph = networkx.DiGraph()
        graph.add_nodes_from(self._found.roles.keys())
        networkx.set_node_attributes(graph, self._found.roles, "role")
        turned = self._found.edges.filter(~pl.col("directed")).rename({"source": "target", "target": "source"})
        for edge in self._found.edges.to_dicts() + turned.to_dicts():
            graph.add_edge(edge.pop("source"), edge.pop("target"), **edge)
        return graph

    def __repr__(self) -> str:
        return describe_graph(self._found)


def _answers(survey: Survey, named: Study) -> tuple[list[str], list[str]]:
    """The columns that hold answers, besides those `named`; and a sentence on the others."""
    taken = {survey.id, *map(survey.find, named.entries)}
    reasons = {name: why_left_out(survey, name) for name in survey.columns if name not in taken}
    if not (usable := [name for name, reason in reasons.items() if reason is None]):
        raise InputError(f"No column of {survey.source} looks like answers. Name those that you want as `causes`.")
    others = [f"{name} ({reason})" for name, reason in reasons.items() if reason]
    if not others:
        return usable, []
    return usable, [f"Left out {count(len(others), 'column', 'columns')}: {listing(others)}."]
