"""Filling the templates. Every value is escaped, so that a label or an id from a file stays text."""

import math
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from iconet._words import show
from iconet.questions import IF_ASSUMED
from iconet.study import FEWEST, Variable


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("iconet.pages")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"number": _number, "people": _people, "answer": _answer, "plain": _plain}
    environment.globals |= {"if_assumed": IF_ASSUMED, "fewest": FEWEST}
    return environment


def _number(value: float | None, span: float = 10, signed: bool = False) -> str:
    """To about a hundredth of the `span`, with a true minus sign."""
    if value is None:
        return "–"
    decimals = max(0, 2 - math.floor(math.log10(span)))
    return format(value, f"{'+' if signed and round(value, decimals) else ''}z,.{decimals}f").replace("-", "−")


def _people(number: int) -> str:
    return f"under {FEWEST}" if 0 < number < FEWEST else f"{number:,}"


def _answer(value: float | None, variable: Variable) -> str:
    if value is None or math.isnan(value):
        return "not answered"
    given = variable.as_given(value)
    return variable.words_for(value) or (given if isinstance(given, str) else show(float(f"{given:.4g}")))


def _plain(value: float | str | None) -> str:
    """As a form field holds it."""
    return "" if value is None else value if isinstance(value, str) else show(float(value))
