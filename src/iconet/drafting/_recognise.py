"""Finding instruments, and other families of items, among a survey's columns."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from iconet._errors import InputError
from iconet._words import fold, squeeze
from iconet.drafting._columns import missing_codes
from iconet.drafting._proposal import Proposal
from iconet.reading import Survey
from iconet.study import Key, Study, instruments, score_all

# A telling phrase of each item, for the two instruments whose wording is free to use.
_PHRASES = {
    "PHQ-9": "little interest|depressed or hopeless|sleeping too much|little energy|appetite|bad about yourself"
    "|concentrating|speaking s|better off dead",
    "GAD-7": "on edge|control worrying|worrying too much|trouble relaxing|sit still"
    "|annoyed or irritable|something awful",
}
_NUMBERED = re.compile(r"(.*?)[\W_]*(?:SQ)?(\d+)\]?")
_ISI_NUMBERS = ["1a", "1b", "1c", "2", "3", "4", "5"]


def families(survey: Survey) -> dict[str, list[str]]:
    """Columns that share a name and are numbered from 1 with no holes, in that order."""
    numbered: dict[str, dict[int, str]] = {}
    for name in survey.columns:
        if match := _NUMBERED.fullmatch(name):
            numbered.setdefault(match[1], {})[int(match[2])] = name
    found = {}
    for prefix, columns in numbered.items():
        for step in (1, 10):  # NHANES counts in tens.
            if prefix and len(columns) > 1 and sorted(columns) == [step * (n + 1) for n in range(len(columns))]:
                found[prefix] = [columns[number] for number in sorted(columns)]
    isi = {squeeze(name).removeprefix("isi"): name for name in survey.columns if squeeze(name).startswith("isi")}
    return found | ({"isi": [isi[number] for number in _ISI_NUMBERS]} if set(_ISI_NUMBERS) <= set(isi) else {})


def recognise(survey: Survey) -> list[Proposal]:
    """One proposal for each instrument found, with no `scale` yet."""
    found: list[Proposal] = []
    for instrument, prefix, items, caveat in _candidates(survey):
        if {*items} & {item for other in found for item in other.keys["items"]}:
            continue
        missing, checks = missing_codes(survey, items)
        keys = {"instrument": instrument, "items": items} | ({"missing": missing} if missing else {})
        repeated = any(other.keys["instrument"] == instrument for other in found)
        name = squeeze(prefix if repeated else instrument)
        proposal = Proposal(name, keys, [caveat, *checks] if caveat else checks, {instrument, prefix})
        if _settle_coding(proposal, survey) or not caveat:
            found.append(proposal)
    return found


def _candidates(survey: Survey) -> Iterator[tuple[str, str, list[str], str]]:
    """Instrument, name prefix, item columns, and what the user must check. The surest come first."""
    keys = {name: next(iter(scales.values())) for name, scales in instruments().items()}
    numbered = families(survey)
    for prefix, columns in numbered.items():
        for name, key in keys.items():
            # The question on difficulty follows these two, and is not summed.
            sizes = (key.form, key.form + 1) if name in _PHRASES else (key.form,)
            names = {squeeze(prefix), squeeze(re.split(r"[\W_]", prefix)[0])}
            if names & {*key.names, *(f"{each}q" for each in key.names)} and len(columns) in sizes:
                caveat = 'If this is the second edition, write "BDI-II": its bands differ.' if name == "BDI" else ""
                yield name, prefix, columns[: key.form], caveat
    texts = {column: fold(f"{column} {survey.labels.get(column, '')}") for column in survey.columns}
    for name, phrases in _PHRASES.items():
        holders = [[column for column, text in texts.items() if fold(phrase) in text] for phrase in phrases.split("|")]
        if all(len(columns) == 1 for columns in holders) and len({columns[0] for columns in holders}) == len(holders):
            yield name, name, [columns[0] for columns in holders], ""
    for prefix, columns in numbered.items():
        for name, key in keys.items():
            if key.reverse and len(columns) == key.form and _runs_as(key, columns, survey):
                yield name, prefix, columns, f"Taken for {name} by its number of items and by which are reversed."


def _runs_as(key: Key, columns: list[str], survey: Survey) -> bool:
    """Whether just the key's reversed items clearly run against the others."""
    table = survey.table.select(pl.col(name).cast(pl.Float64, strict=False) for name in columns).drop_nulls().head(5000)
    values, reverse = table.to_numpy(), np.isin(np.arange(1, key.form + 1), key.reverse)
    if len(values) < 50 or not values.std(0).all():
        return False
    correlations = np.corrcoef(values.T, values[:, ~reverse].sum(1))[-1, :-1]
    return bool((np.where(reverse, -correlations, correlations) > 0.2).all())


def _settle_coding(proposal: Proposal, survey: Survey) -> bool:
    """Find the coding under which the items score without contradiction. Returns whether there is one."""
    key = next(iter(instruments()[proposal.keys["instrument"]].values()))
    other = 1 - int(key.range[0] if key.range else 0)
    problems = []
    for coding in (
        {},
        {"codes_from": other},
        {"already_reversed": True},
        {"codes_from": other, "already_reversed": True},
    ):
        try:
            score_all(survey, Study.from_dict({"scales": {"it": proposal.keys | coding}}))
        except InputError as error:
            problems.append(str(error).replace("[scales.it]", "this heading"))
            if "may count from 0 or from 1" in problems[-1]:
                break
        else:
            proposal.keys |= coding
            if coding:
                proposal.checks.append(f"The answers fit only with {' and '.join(coding)} as below.")
            if key.reverse and "already_reversed" not in coding:
                proposal.checks.append(
                    f"Items {', '.join(map(str, key.reverse))} will be reversed. If the file has done that, add "
                    "already_reversed = true."
                )
            return True
    proposal.checks.append(problems[0])
    return False
