"""The instruments of instruments.toml."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any, Literal, TypeAlias

import msgspec

from iconet._errors import InputError, suggest
from iconet._words import squeeze
from iconet.study._amounts import Unit
from iconet.study._pittsburgh import items_of

Scoring: TypeAlias = Literal["sum", "mean", "count", "positive_mean", "bimodal"]


class OwnAnswers(msgspec.Struct, frozen=True):
    items: tuple[int, ...]
    answers: tuple[str, ...]
    scores: tuple[float, ...] = ()


class Skip(msgspec.Struct, frozen=True):
    after: tuple[int, ...]
    items: tuple[int, ...]


class Key(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How one scale is scored. Items are numbered from 1, as on the whole form."""

    instrument: str = ""
    form: int  # the number of items on the whole form
    items: tuple[int, ...]
    range: tuple[float, float] | None = None
    answers: tuple[tuple[str, ...], ...] = ()
    own_answers: tuple[OwnAnswers, ...] = ()
    highest_first: tuple[int, ...] = ()
    units: dict[int, Unit] = {}
    skips: tuple[Skip, ...] = ()
    reverse: tuple[int, ...] = ()
    max_gaps: int = 0
    form_gaps: int | None = None
    round_fills: bool = False
    sum_of: tuple[tuple[int, ...], ...] = ()  # parts that are prorated each on its own
    score: Scoring = "sum"
    table: tuple[float, ...] = ()
    components: tuple[str, ...] = ()
    rescale: tuple[float, float] | None = None
    better: Literal["lower", "higher"] | None = None
    self_harm: tuple[int, ...] = ()
    topics: dict[str, tuple[int, ...]] = {}
    bands: dict[str, float] = {}
    names: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    caveat: str = ""

    @property
    def is_printed_both_ways(self) -> bool:
        return 0 < len(self.highest_first) < self.form

    def words(self, item: int) -> dict[str, float]:
        """Every wording of an item's answers, with its standard code."""
        wordings = [*self.answers, *(own.answers for own in self.own_answers if item in own.items)]
        low = self.range[0] if self.range else 0
        scores = self.options(item) or [low + step for step in range(max(map(len, wordings), default=0))]
        pairs = (pair for each in wordings for pair in zip(each, scores, strict=False))
        return {word: code for words, code in pairs for word in words.split("|") if not word.isdigit()}

    def options(self, item: int) -> tuple[float, ...]:
        """The score of each printed answer, for an item that has more or fewer of them than codes."""
        return next((own.scores for own in self.own_answers if item in own.items), ())


@cache
def instruments() -> dict[str, dict[str, Key]]:
    """Each instrument's scales. Where one is called "total", it is meant unless another is named."""
    written = tomllib.loads(resources.files(__package__).joinpath("instruments.toml").read_text("utf-8"))
    found: dict[str, dict[str, Key]] = {}
    for name, own in written.items():
        whole = written[name] = _over(written.get(own.pop("like", None), {}), own)
        scales = whole.get("scales", {"total": {}})
        shared = {key: value for key, value in whole.items() if key != "scales"}
        shared |= {"instrument": name, "form": whole["items"], "items": list(range(1, whole["items"] + 1))}
        found[name] = {}
        for scale, keys in scales.items():
            derived: dict[str, Any] = {"sum_of": [scales[part]["items"] for part in keys.get("sum_of", [])]}
            if "components" in keys:
                derived["items"] = items_of(keys["components"])
            found[name][scale] = msgspec.convert(shared | keys | derived, Key, str_keys=True)
    return found


def find_scales(instrument: str) -> dict[str, Key]:
    for name, scales in instruments().items():
        if squeeze(name) == squeeze(instrument):
            return scales
    raise InputError(f"the instrument {instrument!r} is unknown. {suggest(instrument, instruments())}")


def find_key(instrument: str, scale: str | None) -> Key:
    scales = find_scales(instrument)
    if scale is None and "total" in scales:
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
