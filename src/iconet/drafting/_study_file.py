"""Putting a drafted study together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from iconet._errors import InputError, listing, suggest
from iconet._toml import toml_value
from iconet._words import squeeze
from iconet.drafting._columns import ORDER_CHECK, missing_codes, propose_column
from iconet.drafting._families import families
from iconet.drafting._overlap import with_overlap
from iconet.drafting._proposal import Proposal, assignment, check, comment
from iconet.drafting._recognise import near_misses, recognise, totals
from iconet.drafting._roles import find_sampling, why_left_out
from iconet.drafting._waves import Timing, for_long, for_wide, id_beside_time
from iconet.drafting._wide import find_wide
from iconet.reading import Survey, find_id
from iconet.study import Cause, Outcome, Study, instruments, lengthened, repeats, sample_of, wide_columns

LEAST_ITEMS = 4  # Numbered columns that are offered as a scale.
_LEVERS = """\
# `iconet recourse` moves a cause only if you add better = "lower" or "higher", or a range such as target = [7, 9].
# Never add one for treatment or service use: people get those because they are ill, so it would advise stopping.
# An outcome that is no instrument takes `better` too, so that no plan makes it worse."""


class _Roles(NamedTuple):
    found: list[Proposal]  # instruments
    scores: list[Proposal]
    levers: list[Proposal]
    fixed: list[Proposal]

    @classmethod
    def of(cls, survey: Survey, *asked: Sequence[str]) -> Self:
        """`asked` are the names given for the outcomes, the causes, and what is adjusted for."""
        found = recognise(survey)
        found += totals(survey, found)
        scores, levers, fixed = ([each for name in names for each in _asked(name, found, survey)] for names in asked)
        scores = scores or [each for instrument in found for each in _usual(instrument) if each not in levers + fixed]
        everything = scores + levers + fixed
        for position, each in enumerate(everything):
            if each in everything[:position]:
                raise InputError(f"{each.name!r} is named twice. Give it one role.")
        _make_distinct(everything)
        return cls(found, scores, levers, fixed)

    def study(self, id: str) -> Study:
        """Enough of one to say which columns it uses."""
        outcomes = {each.name: Outcome(items=tuple(each.columns)) for each in self.scores}
        causes = {each.name: Cause(items=tuple(each.columns)) for each in self.levers + self.fixed}
        return Study(id=id, outcomes=outcomes, causes=causes)


def _as_wide(survey: Survey, *asked: Sequence[str]) -> tuple[Survey, _Roles, Timing] | None:
    """Unless the user names one wave's outcome, or only outcomes that were asked once."""
    wide, names = find_wide(survey.columns), [name for names in asked for name in names]
    is_long = survey.id and len(repeats(survey.ids(survey.id)))
    if not wide or is_long or wide_columns(asked[0] or names, wide.keys() - {"*"}):
        return None
    repeated = wide_columns(survey.columns, wide)
    time = next(name for name in ("wave", "occasion", "wave of the study") if not survey.lookup(name))
    try:
        long = lengthened(survey, wide, time, [*repeated, *names])
    except InputError:
        return None
    roles = _Roles.of(long, *asked)
    is_followed = not roles.scores or any(each.columns[0] in repeated for each in roles.scores)
    return (long, roles, for_wide(wide, time)) if is_followed else None


def draft(survey: Survey, id: str | None, outcomes: Sequence[str], causes: Sequence[str], adjust: Sequence[str]) -> str:
    """The text of a study file. Roles come from the user alone: without `causes`, candidates are commented out."""
    survey = sample_of(survey, survey.columns)
    survey = replace(survey, id=(id := survey.find(id) if id else find_id(survey) or id_beside_time(survey)))
    if as_wide := _as_wide(survey, outcomes, causes, adjust):
        survey, roles, timing = as_wide
    else:
        roles = _Roles.of(survey, outcomes, causes, adjust)
        timing = for_long(survey, roles.study(id)) if id else Timing([])
    found, scores, levers, fixed = roles
    everything, levers = scores + levers + fixed, [timing.checked(each, survey) for each in levers]

    title = comment(f"A study of {survey.source}. Lines marked CHECK are what the data cannot tell.")
    who = assignment("id", id) if id else '# id = "…"  # No id column was found, so people are numbered from 0.'
    parts = [
        "\n".join([title, who, *timing.lines, *_sampling(survey)]),
        *(with_overlap(_as_outcome(each), levers).as_table("outcomes") for each in scores),
    ]
    if levers:
        parts.append(_LEVERS)
    parts += [each.as_table("causes") for each in levers] + [each.as_table("causes", fixed=True) for each in fixed]
    used = {each.keys.get("instrument") for each in everything}
    if unused := [each.keys["instrument"] for each in found if each.keys["instrument"] not in used]:
        parts.append(comment(f"Also recognised: {listing(unused)}."))
    parts += ["\n".join(check(miss)) for miss in near_misses(survey, found)]
    if not scores:
        parts.append('# CHECK: no instrument was recognised. Add an outcome:\n# [outcomes.mood]\n# column = "…"')
    if not causes:
        taken = {id, *timing.columns, *(column for each in everything + found for column in each.columns)}
        parts += _candidates(survey, [name for name in survey.columns if name not in taken])
    return "\n\n".join(parts) + "\n"


def _as_outcome(proposal: Proposal) -> Proposal:
    """Whoever names an outcome has said that it is ordered."""
    if proposal.keys.get("kind") == "nominal":
        raise InputError(
            f"The order of the answers of {proposal.name!r} is unknown, so it cannot be an outcome yet. Leave it out "
            "here, and then list its `answers` in the study, lowest first."
        )
    return replace(proposal, checks=[check for check in proposal.checks if check != ORDER_CHECK])


def _sampling(survey: Survey) -> list[str]:
    lines = [comment(f"{key} = {toml_value(column)}") for key, column in find_sampling(survey).items()]
    if not lines:
        return []
    return ["# CHECK: these look like the survey's design. To describe its population, take the # off.", *lines]


def _asked(name: str, found: list[Proposal], survey: Survey) -> list[Proposal]:
    """What the user means by a name: a column, an instrument or one of its scales, or a family of items."""
    scales = [each for instrument in found for each in _scales(instrument)]
    matches = [each for each in scales if squeeze(name) in map(squeeze, {each.name, *each.aliases})]
    # Among the columns phq1 to phq9, "phq9" means the instrument and not its last item.
    is_item = any(name in instrument.columns for instrument in found)
    if name in survey.columns and not (matches and is_item):
        return [propose_column(survey, name)]
    if matches:
        return [each for each in matches if each.keys.get("scale", "total") == "total"] or matches
    for prefix, columns in families(survey).items():
        if squeeze(prefix) == squeeze(name):
            return [_sum_of(survey, prefix, columns)]
    try:
        return [propose_column(survey, survey.find(name))]
    except InputError:
        if f"{name} (2)" in survey.columns:
            raise
        known = suggest(name, [*(each.name for each in scales), *survey.columns])
        raise InputError(f"{name!r} is neither a column of {survey.source} nor a scale found in it. {known}") from None


def _scales(instrument: Proposal) -> list[Proposal]:
    scales = instruments()[instrument.keys["instrument"]]
    if len(scales) == 1 or "scale" in instrument.keys or "items" not in instrument.keys:
        return [replace(instrument)]
    proposals = []
    for scale, key in scales.items():
        keys = {"instrument": key.instrument, "scale": scale} | instrument.keys
        if key.form_gaps is None and not key.self_harm:  # Nothing depends on the rest of the form.
            keys["items"] = [keys["items"][number - 1] for number in key.items]
        names = {*instrument.aliases, *key.names}
        aliases = {scale, *names, *(f"{name}_{scale}" for name in names)}
        if scale == "total":
            del keys["scale"]
        proposals.append(
            Proposal(f"{instrument.name}_{scale}".removesuffix("_total"), keys, instrument.checks, aliases)
        )
    return proposals


def _usual(instrument: Proposal) -> list[Proposal]:
    """Its total, or else all its scales. A total beside its parts would count them twice."""
    scales = _scales(instrument)
    return [each for each in scales if "scale" not in each.keys] or scales


def _sum_of(survey: Survey, prefix: str, columns: list[str]) -> Proposal:
    missing, checks = missing_codes(survey, columns)
    ranges = [propose_column(survey, column).keys.get("range") for column in columns]
    keys: dict[str, object] = {"items": columns}
    if known := [ends for ends in ranges if ends]:
        keys["range"] = [min(ends[0] for ends in known), max(ends[1] for ends in known)]
    plain = "A plain sum, with the items' range as seen. Name its `instrument`, or what to `reverse`."
    return Proposal(squeeze(prefix), keys | ({"missing": missing} if missing else {}), [plain, *checks])


def _candidates(survey: Survey, columns: list[str]) -> list[str]:
    left_out: dict[str | None, list[str]] = {}
    for name in columns:
        left_out.setdefault("in doubt" if name in survey.ambiguous else why_left_out(survey, name), []).append(name)
    usable = left_out.pop(None, [])
    sums = [
        _sum_of(survey, prefix, items)
        for prefix, items in families(survey).items()
        if len(items) >= LEAST_ITEMS
        and {*items} <= {*usable}
        and all(survey.table[item].dtype.is_integer() for item in items)
    ]
    summed = {item for each in sums for item in each.keys["items"]}
    proposals = sums + [propose_column(survey, name) for name in usable if name not in summed]
    _make_distinct(proposals)
    heading = [
        "# Candidate causes. Take the # off those that you want, and add fixed = true to any that you only adjust for.",
        "[causes]",
    ]
    parts = ["\n".join(heading + [each.as_comment() for each in proposals])]
    if counts := [f"{len(names)} {reason}" for reason, names in left_out.items()]:
        parts.append(comment(f"Columns left out: {', '.join(counts)}."))
    return parts


def _make_distinct(proposals: list[Proposal]) -> None:
    seen: set[str] = set()
    for proposal in proposals:
        name, number = proposal.name, 1
        while proposal.name in seen:
            number += 1
            proposal.name = f"{name}_{number}"
        if number > 1 and "items" not in proposal.keys:
            proposal.keys = {"column": name} | proposal.keys
        seen.add(proposal.name)
