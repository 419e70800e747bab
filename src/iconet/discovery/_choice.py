"""What a graph proposes for the study."""

import polars as pl
from msgspec.structs import replace

from iconet.discovery._search import STABLE, Found
from iconet.study import Study


def with_causes(found: Found) -> Study:
    """Each outcome gets its direct causes, and those that are its own items. What is adjusted for acts on all."""
    study, into = found.study, {*found.edges.select("source", "target").rows(), *found.parts}
    changeable = [name for name, cause in study.causes.items() if not cause.fixed]
    outcomes = {
        name: replace(outcome, causes=tuple(cause for cause in changeable if (cause, name) in into))
        for name, outcome in study.outcomes.items()
    }
    return replace(study, outcomes=outcomes)


def with_edges(found: Found) -> tuple[Study, list[str]]:
    """The edges between causes too, as far as they are decided and stable. Also returns remarks on the others."""
    study = with_causes(found)
    changeable = [name for name, cause in study.causes.items() if not cause.fixed]
    between = found.edges.filter(pl.col("source").is_in(changeable), pl.col("target").is_in(changeable))
    edges, remarks = list(study.edges), []
    for source, target, directed, stability in between.select("source", "target", "directed", "stability").rows():
        is_unstable = stability is not None and stability < STABLE
        if not directed or is_unstable:
            why = f"found in {stability:.0%} of resamples" if is_unstable else "direction undecided"
            remarks.append(f"CHECK: {source} {'→' if directed else '—'} {target} is not in `edges` ({why}).")
        elif (source, target) not in edges:
            edges.append((source, target))
    return replace(study, edges=tuple(edges)), remarks
