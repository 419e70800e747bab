"""The case study's design: a distress score beside each of three WHOQOL-BREF domains, with inputs from phase one."""

from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from iconet._errors import InputError
from iconet._words import squeeze
from iconet.discovery import Rule, with_inputs
from iconet.drafting import recognise
from iconet.reading import Survey
from iconet.study import Study, instruments

DISTRESS = Rule(threshold=0.05, top_items=2)
DOMAINS = {
    "psychological": Rule(threshold=0.05, top_items=3, skip_hub=True),
    "physical": Rule(threshold=0.1, top_items=2),
    "environment": Rule(threshold=0.05, top_items=2),
}
_READING = ("instrument", "items", "answers", "missing", "codes_from", "codes", "already_reversed", "check_coding")


def whole_design(survey: Survey, given: Study | None) -> Study:
    """The distress score and then the domains, each with every item that could be its input as a cause.

    The paper's distress is BSI somatization, searched among the depression and anxiety items. Without the BSI, Beck's
    anxiety score takes its place, searched among his depression items.
    """
    forms = _forms(survey, given)
    beck = forms.get("BDI") or forms.get("BDI-II")
    if "WHOQOL-BREF" not in forms or not ("BSI-53" in forms or ("BAI" in forms and beck)):
        raise InputError(
            f"The case study needs all items of the WHOQOL-BREF, and of the BSI-53 or both Beck inventories. In "
            f"{survey.source} it found {', '.join(forms) or 'none'}. List their `items` in a --study."
        )
    whoqol, scales = forms["WHOQOL-BREF"], {}
    if bsi := forms.get("BSI-53"):
        keys = instruments()["BSI-53"]
        offered = [bsi["items"][n - 1] for scale in ("depression", "anxiety") for n in keys[scale].items]
        outcomes = {"somatization": bsi | {"scale": "somatization", "causes": offered}}
    else:
        assert beck
        offered, scales = list(beck["items"]), {"depression": beck}
        outcomes = {"anxiety": forms["BAI"] | {"causes": offered}}
    outcomes |= {domain: whoqol | {"scale": domain, "causes": whoqol["items"]} for domain in DOMAINS}
    causes: dict[str, object] = {item: {} for item in [*offered, *whoqol["items"]]}
    rows = {"id": given.id, "keep": to_builtins(given.keep)} if given else {}
    return Study.from_dict({**rows, "outcomes": outcomes, "causes": causes, "scales": scales})


def pairs(training: Survey, design: Study) -> dict[str, Study]:
    """For each domain, the study of it and the distress score."""
    distress = next(iter(design.outcomes))
    chosen, studies = with_inputs(training, design, {distress: DISTRESS, **DOMAINS}), {}
    for domain in DOMAINS:
        outcomes = {name: chosen.outcomes[name] for name in (distress, domain)}
        causes = {name: chosen.causes[name] for outcome in outcomes.values() for name in outcome.causes or ()}
        studies[domain] = replace(chosen, outcomes=outcomes, causes=causes, scales=design.scales)
    return studies


def _forms(survey: Survey, given: Study | None) -> dict[str, dict[str, Any]]:
    """How to read each instrument whose whole form is there."""
    found = {proposal.keys["instrument"]: proposal.keys for proposal in recognise(survey)}
    for entry in given.entries.values() if given else ():
        for name, scales in instruments().items():
            if (
                squeeze(name) == squeeze(entry.instrument or "")
                and len(entry.items) == next(iter(scales.values())).form
            ):
                found[name] = {key: value for key, value in to_builtins(entry).items() if key in _READING}
    return found
