"""The instruments of instruments.toml."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any, Literal, TypeAlias

import msgspec

from iconet._errors import InputError, suggest
from iconet._words import squeeze

Scoring: TypeAlias = Literal["sum", "mean", "count", "positive_mean"]


class OwnAnswers(msgspec.Struct, frozen=True):
    items: tuple[int, ...]
    answers: tuple[str, ...]


class Key(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How one scale is scored. Items are numbered from 1, as on the whole form."""

    instrument: str = ""
    form: int  # the number of items on the whole form
    items: tuple[int, ...]
    range: tuple[float, float] | None = None
    answers: tuple[tuple[str, ...], ...] = ()
    own_answers: tuple[OwnAnswers, ...] = ()
    reverse: tuple[int, ...] = ()
    max_gaps: int = 0
    form_gaps: int | None = None
    round_fills: bool = False
    sum_of: tuple[tuple[int, ...], ...] = ()  # parts that are prorated each on its own
    score: Scoring = "sum"
    rescale: tuple[float, float] | None = None
    better: Literal["lower", "higher"] | None = None
    self_harm: tuple[int, ...] = ()
    topics: dict[str, tuple[int, ...]] = {}
    bands: dict[str, float] = {}
    names: tuple[str, ...] = ()

    def words(self, item: int) -> dict[str, float]:
        """Every wording of an item's answers, with its standard code."""
        wordings = [*self.answers, *(own.answers for own in self.own_answers if item in own.items)]
        low = self.range[0] if self.range else 0
        return {word: low + step for each in wordings for step, words in enumerate(each) for word in words.split("|")}


@cache
def instruments() -> dict[str, dict[str, Key]]:
    """Each instrument's scales. One with a single scale calls it "total"."""
    written = tomllib.loads(resources.files(__package__).joinpath("instruments.toml").read_text("utf-8"))
    found = {}
    for name, own in written.items():
        whole = written[name] = _over(written.get(own.pop("like", None), {}), own)
        scales = whole.get("scales", {"total": {}})
        shared = {key: value for key, value in whole.items() if key != "scales"}
        shared |= {"instrument": name, "form": whole["items"], "items": list(range(1, whole["items"] + 1))}
        found[name] = {
            scale: msgspec.convert(
                shared | keys | {"sum_of": [scales[s]["items"] for s in keys.get("sum_of", [])]}, Key
            )
            for scale, keys in scales.items()
        }
    return found


def find_scales(instrument: str) -> dict[str, Key]:
    for name, scales in instruments().items():
        if squeeze(name) == squeeze(instrument):
            return scales
    raise InputError(f"the instrument {instrument!r} is unknown. {suggest(instrument, instruments())}")


def find_key(instrument: str, scale: str | None) -> Key:
    scales = find_scales(instrument)
    if scale is None and len(scales) == 1:
        return scales["total"]
    if scale is None:
        raise InputError(f'{instrument} has several scales. Add scale = "…" with one of {", ".join(scales)}.')
    for name, key in scales.items():
        if squeeze(name) == squeeze(scale):
            return key
    raise InputError(f"{instrument} has no scale {scale!r}. {suggest(scale, scales)}")


def _over(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    scales = {name: base.get("scales", {}).get(name, {}) | keys for name, keys in own.get("scales", {}).items()}
    return base | own | ({"scales": scales} if scales else {})
