"""How a file numbers an instrument's answers. Where its data cannot tell, the draft leaves that to the user."""

import re
from typing import Any

import polars as pl

from iconet._errors import InputError
from iconet._toml import toml_value
from iconet.drafting._proposal import Proposal
from iconet.reading import Survey
from iconet.study import Key, Measure, Study, coding_in_labels, instruments, is_absurd, is_bare, read_entries, score_all


def settle_coding(proposal: Proposal, survey: Survey) -> bool:
    """Add the coding under which the items score without contradiction. Returns whether there is just one."""
    key, problem = next(iter(instruments()[proposal.keys["instrument"]].values())), _problem(proposal, survey, {})
    coding = {} if problem is None else _other_coding(proposal, survey, key, problem)
    if coding is None:
        proposal.checks.append(str(problem))
        return False
    proposal.keys |= coding
    if coding:
        proposal.checks.append(f"The answers fit only with {' and '.join(coding)} as below.")
    if key.reverse and "already_reversed" not in coding:
        proposal.checks.append(
            f"Items {', '.join(map(str, key.reverse))} will be reversed. If the file has done that, add "
            "already_reversed = true."
        )
    if key.highest_first and not coding and all(is_bare(item, survey) for item in _read(proposal, survey, {})[0].items):
        other = "printed_order = true" if key.is_printed_both_ways else f"codes = {toml_value(_codes(key, 0)[::-1])}"
        proposal.checks.append(f"Numbers are taken as scores. If they run down the printed page, add {other}.")
    return True


def _other_coding(proposal: Proposal, survey: Survey, key: Key, problem: str) -> dict[str, Any] | None:
    low = int(key.range[0] if key.range else 0)
    shifted = {"codes_from": 1 - low}
    for coding in ({}, shifted):
        try:
            labelled = coding_in_labels(_read(proposal, survey, coding)[0], survey)
        except InputError:
            continue
        if labelled and not _problem(proposal, survey, labelled):
            return labelled
    if "may count from 0 or from 1" in problem:
        return None
    if not key.highest_first:
        turned = {"already_reversed": True}
        return next((own for own in (shifted, turned, shifted | turned) if not _problem(proposal, survey, own)), None)
    for shift in (0, 1 - 2 * low):
        codes = _codes(key, shift)
        both: list[dict[str, Any]] = [{"codes": codes}, {"codes": codes[::-1]}]
        if key.is_printed_both_ways:
            both = [(shifted if shift else {}) | {"printed_order": is_printed} for is_printed in (False, True)]
        fitting = [own for own in both if not _problem(proposal, survey, own)]
        if plausible := [own for own in fitting if not is_absurd(*_read(proposal, survey, own))]:
            return plausible[0] if len(plausible) == 1 else None
    return None


def _codes(key: Key, shift: int) -> list[int]:
    low, high = key.range or (0, 0)
    return list(range(int(low) + shift, int(high) + shift + 1))


def _problem(proposal: Proposal, survey: Survey, coding: dict[str, Any]) -> str | None:
    try:
        score_all(survey, Study.from_dict({"scales": {proposal.name: proposal.keys | coding}}))
    except InputError as error:
        return re.sub(r"\[scales\.[^\]]*\]", "this heading", str(error))
    return None


def _read(proposal: Proposal, survey: Survey, coding: dict[str, Any]) -> tuple[Measure, list[pl.Series]]:
    """The instrument's first scale, and its items' codes."""
    entry = {"scale": next(iter(instruments()[proposal.keys["instrument"]]))} | proposal.keys | coding
    measure, scored = read_entries(survey, Study.from_dict({"scales": {"it": entry}}), ["it"])["it"]
    return measure, scored.codes
