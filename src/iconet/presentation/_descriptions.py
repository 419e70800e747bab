"""A model and a set of scores, in plain words."""

from typing import TYPE_CHECKING

import polars as pl

from iconet._errors import count
from iconet.presentation._side_by_side import describe_side_by_side
from iconet.study import Scores, Tally, Variable

if TYPE_CHECKING:  # Scoring need not wait for these.
    from iconet.discovery import Found
    from iconet.fitting import Fitted


def describe_model(fitted: "Fitted") -> str:
    codebook, estimator = fitted.codebook, fitted.estimator
    width = min(max(len(variable.name) for variable in codebook.outcomes + codebook.causes), 30)

    def section(title: str, variables: list[Variable]) -> list[str]:
        lines = [f"  {v.name:{width}}  {v.describe()}{_counts(v, codebook.tallies[v.name])}" for v in variables]
        return [title, *lines] if lines else []

    lines = [f"A model of {count(codebook.people)}."]
    if codebook.clock:
        tally = codebook.tallies[codebook.outcomes[0].name]
        rows = tally.complete + tally.prorated + tally.unscored
        lines = [f"A model of {count(codebook.people)} in {rows:,} rows, ordered by {', '.join(codebook.clock.names)}."]
    if codebook.sampling.weight:
        lines.append(f"Weighted by {codebook.sampling.weight}.")
    if codebook.incomplete:
        lines.append(f"Left out {count(codebook.incomplete)} with gaps: {estimator.why_no_answer}.")
    lines += section("Outcomes", list(codebook.outcomes))
    lines += section("Causes", [cause for cause in codebook.causes if not cause.fixed])
    lines += section("Adjusted for", [cause for cause in codebook.causes if cause.fixed])
    if randomised := [cause.name for cause in codebook.causes if cause.randomised]:
        lines.append(f"Randomised: {', '.join(randomised)}.")
    for name, split in codebook.splits.items():
        lines.append(f"Part of the score {name}, and so split off from it: {', '.join(split.parts)}.")
    for outcome in (outcome for outcome in codebook.outcomes if outcome.causes is not None):
        lines.append(f"Causes of {outcome.name}: {', '.join(outcome.causes or ['none'])}.")
    if fitted.children:
        lines.append(f"Changes flow along: {', '.join(' → '.join(edge) for edge in fitted.study.edges)}.")
    lines += estimator.summary([outcome.name for outcome in codebook.outcomes])
    if fitted.waves:
        lines.append(
            f"A person's factor is their stable level. A higher one means a higher {codebook.outcomes[0].name}."
        )
        lines += describe_side_by_side(fitted)
    elif estimator.factor_width:
        lines.append(f"The outcomes share a factor. A higher one means a higher {codebook.outcomes[0].name}.")
    else:
        lines.append(f"No factor: {codebook.why_no_factor}. What-ifs keep each person's rank instead.")
    return "\n".join(lines)


def describe_graph(found: "Found") -> str:
    kinds = found.edges["direction"]
    numbers = ", ".join(f"{(kinds == kind).sum()} {kind}" for kind in ("discovered", "assumed", "undecided"))
    caveat = (
        "NOTEARS takes its directions from the columns' variances, and on Likert items about half are wrong."
        if found.search == "notears"
        else "It holds only if nothing unmeasured drives two of the nodes."
    )
    return (
        f"A graph of {len(found.roles)} nodes and {count(len(kinds), 'edge', 'edges')}, from {count(found.people)}. "
        f"Directions: {numbers}.\n{caveat}"
    )


def describe_scores(scores: Scores) -> list[str | pl.DataFrame]:
    scored = (pl.col("complete") + pl.col("prorated")).alias("scored")
    summary = scores.summary.select(
        "scale", "items", scored, "prorated", "unscored", "mean", pl.col("alpha").alias("reliability (alpha)")
    )
    parts: list[str | pl.DataFrame] = [*scores.notes, f"Scores of {count(len(scores.table))}.", summary]
    if "self_harm" in scores.table and (raised := int(scores.table["self_harm"].sum())):
        parts.append(f"{count(raised)} answered a self-harm item above its lowest level: see the column self_harm.")
    return parts


def _counts(variable: Variable, tally: Tally) -> str:
    if len(variable.measure.items) > 1:
        return (
            f"; {tally.complete + tally.prorated:,} scored ({tally.prorated:,} prorated), {tally.unscored:,} unscored"
        )
    return f"; {tally.unscored:,} missing" if tally.unscored else ""
