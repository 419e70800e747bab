"""A model and a set of scores, in plain words."""

import polars as pl

from iconet._errors import count
from iconet.study import Codebook, Scores, Tally, Variable


def describe_model(codebook: Codebook, form: tuple[str, ...], has_factor: bool) -> str:
    width = min(max(len(variable.name) for variable in codebook.outcomes + codebook.causes), 30)

    def section(title: str, variables: list[Variable]) -> list[str]:
        lines = [f"  {v.name:{width}}  {v.describe()}{_counts(v, codebook.tallies[v.name])}" for v in variables]
        return [title, *lines] if lines else []

    lines = [f"A model of {count(codebook.people)}."]
    lines += section("Outcomes", list(codebook.outcomes))
    lines += section("Causes", [cause for cause in codebook.causes if not cause.fixed])
    lines += section("Adjusted for", [cause for cause in codebook.causes if cause.fixed])
    for name, split in codebook.splits.items():
        lines.append(f"Part of the score {name}, and so split off from it: {', '.join(split.parts)}.")
    lines.append(f"Form chosen: {', '.join(form)}.")
    if has_factor:
        lines.append(f"The outcomes share a factor. A higher one means a higher {codebook.outcomes[0].name}.")
    else:
        lines.append(f"No factor: {codebook.why_no_factor}. What-ifs keep each person's rank instead.")
    return "\n".join(lines)


def describe_scores(scores: Scores) -> list[str | pl.DataFrame]:
    scored = (pl.col("complete") + pl.col("prorated")).alias("scored")
    summary = scores.summary.select(
        "scale", "items", scored, "prorated", "unscored", "mean", pl.col("alpha").alias("reliability (alpha)")
    )
    raised = scores.table["self_harm"].sum() if "self_harm" in scores.table else 0
    warning = [f"{count(int(raised))} answered a self-harm item above its lowest level: see the column self_harm."]
    return [*scores.notes, f"Scores of {count(len(scores.table))}.", summary, *warning * bool(raised)]


def _counts(variable: Variable, tally: Tally) -> str:
    if len(variable.measure.items) > 1:
        return (
            f"; {tally.complete + tally.prorated:,} scored ({tally.prorated:,} prorated), {tally.unscored:,} unscored"
        )
    return f"; {tally.unscored:,} missing" if tally.unscored else ""
