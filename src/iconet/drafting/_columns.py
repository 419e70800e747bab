"""What a column's answers and labels show about its scale and its missing codes."""

import re
from collections import Counter

import numpy as np
import polars as pl

from iconet._errors import listing
from iconet._words import as_number, fold, show
from iconet.drafting._proposal import Proposal
from iconet.drafting._roles import MOST_WORDS
from iconet.reading import GAP_MARKS, Survey, holds_ticks
from iconet.study import FEW_LEVELS, SMALLEST_CELL, answers, is_no_answer, likely_refusals, order_in, ordered, unit_of

NAME_LENGTH = 30
OLDEST = 120  # Years.
# A value is odd if it lies so many widths of the middle 96% of the answers beyond the one before.
ODD_WIDTHS = 2
ORDER_CHECK = 'Are these codes ordered? If not, add kind = "nominal".'
_AS_TIMES = {
    "time of day": "Read as hours of the clock, which run on past 24 where the answers cross midnight.",
    "hours": "Read as a number of hours.",
    "minutes": "Read as a number of minutes.",
}


def missing_codes(survey: Survey, columns: list[str]) -> tuple[list[float | str], list[str]]:
    """What the file declares, words that mean no answer, and likely refusal codes; with a check for the last."""
    sure: dict[float | str, None] = {}
    counts: dict[float, int] = {}
    for name in columns:
        labelled = [code for code, word in survey.value_labels.get(name, {}).items() if is_no_answer(word)]
        sure |= dict.fromkeys([*survey.missing.get(name, ()), *labelled])
        for value, times in answers(survey, name).drop_nulls().rename("value").value_counts().sort("value").rows():
            if (number := as_number(str(value))) is not None:
                counts[number] = counts.get(number, 0) + times
            elif is_no_answer(str(value)) or value in GAP_MARKS:
                sure[value] = None
    labels = {code for name in columns for code in survey.value_labels.get(name, {})}
    guessed: list[float] = []
    while values := sorted(set(counts) - {*sure, *guessed}):
        found = likely_refusals(np.array(values), np.array([counts[value] for value in values]))
        if not (found := [code for code in found if code not in labels]):
            break
        guessed += found
    check = f"{listing(map(show, sorted(guessed)))}: taken for no answer. If real, take it out of `missing`."
    return [*sure, *sorted(guessed)], [check] if guessed else []


def propose_column(survey: Survey, name: str) -> Proposal:
    short = name if len(name) <= NAME_LENGTH and name == name.strip() else _slug(name)
    proposal = Proposal(short, {} if short == name else {"column": name}, aliases={name})
    if label := survey.labels.get(name, name if short != name else None):
        proposal.keys["label"] = label
    missing, proposal.checks = missing_codes(survey, [name])
    column = answers(survey, name).drop_nulls()
    values = [
        value for value in column.unique().sort() if value not in missing and as_number(str(value)) not in missing
    ]
    numbers = sorted({number for value in values if (number := as_number(str(value))) is not None})
    texts = [str(value) for value in values if as_number(str(value)) is None]
    words = {code: word for code, word in survey.value_labels.get(name, {}).items() if code not in missing}
    labels = dict(
        sorted(((w, code) for code, w in words.items() if not isinstance(code, str)), key=lambda pair: pair[1])
    )
    counts = dict(column.rename("text").value_counts().rows()) if texts else {}
    given = {words.get(value, str(value)): counts[value] for value in values} if texts else {}
    if order := [word for word in survey.orders.get(name, ()) if word not in missing and not is_no_answer(word)]:
        proposal.keys["answers"] = order
    elif timed := unit_of(given):
        proposal.checks.append(_AS_TIMES[timed[0]])
    elif holds_ticks(column):
        proposal.keys["kind"] = "nominal"
        proposal.checks.append("Taken for ticked options, of which each combination is a category.")
    elif texts and (not numbers or order_in(given) or 2 * column.cast(pl.String).is_in(texts).sum() > len(column)):
        _in_words(proposal, given)
    elif len(labels) > 1 and set(numbers) <= set(labels.values()):
        _labelled(proposal, labels, name in survey.nominal)
    else:
        _in_numbers(proposal, numbers, texts)
        _check_odd(proposal, f"{name} {label}", column.cast(pl.Float64, strict=False), numbers)
    if proposal.keys.get("kind") == "nominal" and _has_rare_answer(survey, name, values):
        # A model keeps its study whole, so a list here would name what the fit pools.
        proposal.keys.pop("answers", None)
    if missing:
        proposal.keys["missing"] = missing
    return proposal


def people_in(survey: Survey) -> pl.Series:
    """Whose each row is."""
    return survey.ids(survey.id) if survey.id else survey.row_ids


def _has_rare_answer(survey: Survey, name: str, values: list[object]) -> bool:
    held, wanted = Counter[str](), set(values)
    given = pl.DataFrame({"person": people_in(survey), "value": answers(survey, name)}).unique()
    for value, people in given["value"].value_counts().rows():
        if value in wanted:
            held[fold(str(value))] += people
    return min(held.values(), default=SMALLEST_CELL) < SMALLEST_CELL


def _in_words(proposal: Proposal, given: dict[str, int]) -> None:
    texts = list({fold(text): text for text in sorted(given)}.values())
    if order := order_in(given):
        proposal.keys["answers"] = {word: order[word] for word in {fold(word): word for word in order}.values()}
        if bare := [number for text in given if (number := as_number(text)) is not None]:
            proposal.keys["range"] = [min(*bare, *order.values()), max(*bare, *order.values())]
        _check_strays(proposal, [text for text in given if text not in order and as_number(text) is None])
        return
    proposal.keys["kind"] = "nominal"
    if 2 < len(texts) <= MOST_WORDS:
        proposal.keys["answers"] = texts
        proposal.checks.append("If these answers have an order, list them lowest first and take out `kind`.")


def _check_strays(proposal: Proposal, strays: list[str]) -> None:
    if strays:
        proposal.checks.append(f"It also holds {listing(map(show, strays), 3)}. Correct that in the file.")


def _labelled(proposal: Proposal, labels: dict[str, float], nominal: bool) -> None:
    proposal.keys["answers"] = labels
    order = ordered(labels)
    if len(labels) > 2 and not (order and list(order) in (list(labels), list(labels)[::-1])):
        if nominal:
            proposal.keys["kind"] = "nominal"
        proposal.checks.append("Taken as unordered, as the file says." if nominal else ORDER_CHECK)


def _in_numbers(proposal: Proposal, numbers: list[float], strays: list[str]) -> None:
    _check_strays(proposal, strays)
    if 1 < len(numbers) <= FEW_LEVELS and not any(number % 1 for number in numbers):
        proposal.keys["range"] = [numbers[0], numbers[-1]]
        if len(numbers) > 2:
            proposal.checks += ["The range is as seen.", ORDER_CHECK]


def _check_odd(proposal: Proposal, about: str, column: pl.Series, numbers: list[float]) -> None:
    """Likely slips, which the fit would take as they are."""
    if len(numbers) <= FEW_LEVELS:
        return
    values = np.array(numbers)
    low, high = np.quantile(column.filter(column.is_in(numbers)).to_numpy(), [0.02, 0.98], method="nearest")
    leaps = np.diff(values) > ODD_WIDTHS * (high - low)
    odd = np.r_[False, np.logical_or.accumulate(leaps & (values[1:] > high))]
    odd |= np.r_[np.logical_or.accumulate((leaps & (values[:-1] < low))[::-1])[::-1], False]
    if high < OLDEST and re.search(r"(?i)(?<![a-z])(age|alter|idade|edad)(?![a-z])|ridageyr", about):
        odd |= (values > OLDEST) | (values < 0)
    if odd.any() and high > low:
        found = listing(map(show, values[odd].tolist()), 3)
        proposal.checks.append(f"It holds {found}, far from the other answers. If that is a slip, correct the file.")


def _slug(name: str) -> str:
    """From the part that tells a grid's questions apart, which is its last."""
    part = re.split(r" - |\[", name.rstrip("] "))[-1]
    words = re.findall(r"\w+", (part if re.search(r"\w", part) else name).lower())
    slug = "_".join(words)
    return slug if len(slug) <= NAME_LENGTH else slug[-NAME_LENGTH:].partition("_")[2] or slug[:NAME_LENGTH] or "column"
