"""One entry of a drafted study, and its TOML."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from iconet._toml import toml_key, toml_value

WIDTH = 110  # A longer list is written over several lines.


@dataclass
class Proposal:
    name: str
    keys: dict[str, Any] = field(default_factory=dict)
    checks: list[str] = field(default_factory=list)  # what the data cannot settle
    aliases: set[str] = field(default_factory=set)  # other names by which the user may ask for it

    @property
    def columns(self) -> list[str]:
        return self.keys.get("items") or [self.keys.get("column", self.name)]

    def as_table(self, section: str, **more: Any) -> str:
        lines = [f"[{section}.{toml_key(self.name)}]", *(comment(f"CHECK: {check}") for check in self.checks)]
        return "\n".join(lines + [assignment(key, value) for key, value in (self.keys | more).items()])

    def as_comment(self) -> str:
        """One line that becomes an entry when its # is removed."""
        # A question that is its column's name is its label anyway.
        shown = {key: value for key, value in self.keys.items() if (key, value) != ("label", self.keys.get("column"))}
        keys = ", ".join(f"{key} = {toml_value(value)}" for key, value in shown.items())
        check = f"  {comment('CHECK: ' + ' '.join(self.checks))}" if self.checks else ""
        return f"# {toml_key(self.name)} = {{{f' {keys} ' if keys else ''}}}{check}"


def comment(text: str) -> str:
    """Words from a file cannot end the comment and start a line of their own."""
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def check(text: str) -> list[str]:
    return [comment(line) for line in textwrap.wrap(f"CHECK: {text}", WIDTH)]


def assignment(key: str, value: Any) -> str:
    line = f"{key} = {toml_value(value)}"
    if len(line) <= WIDTH or not isinstance(value, list):
        return line
    rows = [""]
    for each in map(toml_value, value):
        if rows[-1] and len(rows[-1]) + len(each) > WIDTH - 6:
            rows.append("")
        rows[-1] += f" {each},"
    return "\n".join([f"{key} = [", *(f"   {row}" for row in rows), "]"])
