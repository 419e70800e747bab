"""Finding an instrument's items that ask about the same thing as a cause."""

import re
from collections.abc import Sequence
from dataclasses import replace

from iconet.drafting._proposal import Proposal
from iconet.study import instruments

# What gives each topic of instruments.toml away in a cause's name or question. SLQ and SLD are NHANES's sleep items.
_TOPICS = {
    "sleep": r"sleep|slept|insomnia|\bisi\b|\bpsqi|\bsl[qd]\d|wak(e|ing)|unrested|tired|fatigue",
    "eating": r"appetite|overeat",
    "loneliness": r"lonel",
    "pain": r"\bpain(?!t)",
    "money": r"money|financ",
}


def with_overlap(outcome: Proposal, causes: Sequence[Proposal]) -> Proposal:
    if not (instrument := outcome.keys.get("instrument")) or "items" not in outcome.keys:
        return outcome
    key, items = instruments()[instrument][outcome.keys.get("scale", "total")], outcome.keys["items"]
    columns = dict(zip(range(1, key.form + 1) if len(items) == key.form else key.items, items, strict=True))
    words = " ".join(f"{cause.name} {cause.keys.get('column', '')} {cause.keys.get('label', '')}" for cause in causes)
    asked = [topic for topic in key.topics if re.search(_TOPICS[topic], words.replace("_", " "), re.IGNORECASE)]
    if not (shared := {topic: own for topic in asked if (own := {*key.topics[topic]} & {*key.items})}):
        return outcome
    overlap = [columns[number] for number in sorted(set().union(*shared.values()))]
    check = f"Like a cause, `overlap` asks about {' and '.join(shared)}. Changes are also given without those items."
    return replace(outcome, keys=outcome.keys | {"overlap": overlap}, checks=[*outcome.checks, check])
