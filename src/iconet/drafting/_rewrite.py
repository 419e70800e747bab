"""Writing a changed study over the text of its file, so that the user's comments and layout stay."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Array

from iconet.drafting._proposal import comment
from iconet.study import Cause, Entry, Study


def rewritten(text: str | None, study: Study, remarks: Iterable[str] = ()) -> str:
    """`study` differs from the `text` in its edges, its outcomes' causes, and causes that are new or now scales.

    With no text, the whole study is written.
    """
    plain = msgspec.json.decode(msgspec.json.encode(study))
    document: Any = tomlkit.parse(text or tomlkit.dumps({key: each for key, each in plain.items() if key != "edges"}))
    for name, outcome in study.outcomes.items():
        if outcome.causes is not None:
            _make(document["outcomes"][name], "causes", list(outcome.causes))
    if study.edges:
        _make(document, "edges", plain["edges"]).multiline(True)
    for name in (name for name in study.causes if name not in document.get("causes", {})):
        entry = plain["causes"][name]
        if "causes" in document and not re.search(r"^\s*\[\W*causes\W*\.", document.as_string(), re.MULTILINE):
            entry = tomlkit.inline_table()  # A heading would take in any dotted keys that come after it.
            entry.update(plain["causes"][name])
        document.setdefault("causes", tomlkit.table(is_super_table=True))[name] = entry
    for name in (name for name in study.scales if name not in document.get("scales", {})):
        entry = document["causes"].pop(name)  # With its comments.
        for key in {*Cause.__struct_fields__} - {*Entry.__struct_fields__}:
            entry.pop(key, None)
        document.setdefault("scales", tomlkit.table(is_super_table=True))[name] = entry
    return "".join(f"{comment(remark)}\n" for remark in remarks) + tomlkit.dumps(document)


def _make(table: Any, key: str, wanted: list[Any]) -> Array:
    """Change a list entry by entry, which keeps the comments inside it."""
    if key not in table:
        table[key] = []
    listed = table[key]
    for position in reversed([position for position, each in enumerate(listed) if each not in wanted]):
        del listed[position]
    listed.extend(each for each in wanted if each not in listed)
    return listed
