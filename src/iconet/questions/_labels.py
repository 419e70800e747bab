"""What every kind of result says about itself."""

import polars as pl

from iconet._arrays import Bools
from iconet.fitting import Fitted
from iconet.questions._change import Change

RULED_OUT = "0 by assumption: not among this outcome's `causes`"
OUTSIDE_KEEP = "the study's `keep` leaves this row out of fitting"


def figures(fitted: Fitted, *changes: Change) -> list[str]:
    """The change in each score, its parts, and how far each cause downstream moves."""
    codebook = fitted.codebook
    followers = {child.position for change in changes for child in change.followers(fitted.children)}
    return [
        "change",
        *["change_arithmetic", "change_modelled"] * bool(codebook.splits),
        *["change_without_overlap"] * bool(codebook.without_overlap),
        *(f"moved_{codebook.causes[j].name}" for j in sorted(followers)),
    ]


def averaged(figure: str) -> str:
    """A figure's name in an average."""
    return f"mean_{figure.removeprefix('change_')}" if figure.startswith("change") else figure


def downstream(fitted: Fitted, propagate: bool) -> pl.Expr:
    """The column that says whether an answer is a total effect or a direct one."""
    return pl.lit("follows" if propagate and fitted.children else "held fixed").alias("downstream")


def ruled_out(fitted: Fitted, change: Change) -> Bools:
    """The outcomes whose change is 0 by assumption, since the study lets none of the moved causes act on them."""
    codebook = fitted.codebook
    moved = sorted(change.reached(fitted.children))
    names = {codebook.causes[j].name for j in moved}
    own = [y.name in codebook.splits and bool(names & {*codebook.splits[y.name].parts}) for y in codebook.outcomes]
    return (codebook.acts_on[moved].sum(0) + own == 0) & bool(moved)
