"""The study as the user writes it. docs/study.md describes each key."""

import math
import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

import msgspec

from iconet._errors import InputError, suggest
from iconet._limits import STUDY_KB
from iconet._toml import toml_key
from iconet._words import fold, literal
from iconet.study._times import without_arm

Value: TypeAlias = bool | float | str
Start: TypeAlias = float | str | tuple[float | str, ...]
Edge: TypeAlias = tuple[str, str]
# Spaces that come with text pasted from a page or a word processor, look like any other, and are none to TOML.
_PASTED = str.maketrans("\u00a0\u2007\u2009\u202f\u3000", "     ", "\u200b\ufeff")
Record = TypeVar("Record", bound=msgspec.Struct)


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A column, or a score made of items."""

    column: str | None = None
    items: tuple[str, ...] = ()
    instrument: str | None = None
    scale: str | None = None
    label: str | None = None
    range: tuple[float, float] | None = None
    kind: Literal["ordinal", "continuous", "nominal"] | None = None
    answers: dict[str, float] | tuple[str, ...] = ()
    missing: tuple[float | str, ...] = ()
    codes_from: int | None = None
    codes: tuple[float, ...] = ()
    printed_order: bool | None = None
    reverse: tuple[str | int, ...] = ()
    already_reversed: bool | tuple[str | int, ...] = False
    check_coding: bool = True
    score: Literal["sum", "mean"] | None = None
    rescale: tuple[float, float] | None = None
    max_gaps: Annotated[int, msgspec.Meta(ge=0)] | None = None
    bands: dict[str, float] = {}
    self_harm: tuple[str | int, ...] = ()
    better: Literal["lower", "higher"] | None = None

    def __post_init__(self) -> None:
        for key in ("range", "rescale"):
            if (ends := getattr(self, key)) and not (ends[0] < ends[1] and all(map(math.isfinite, ends))):
                raise ValueError(f"`{key}` must be two finite numbers, the lower one first")
        if self.column and self.items:
            raise ValueError("give `column` or `items`, not both")
        if len(set(self.items)) < len(self.items):
            raise ValueError(f"`items` lists {max(self.items, key=self.items.count)!r} twice")
        if self.codes and self.codes_from is not None:
            raise ValueError("give `codes` or `codes_from`, not both")
        if self.scale and not self.instrument:
            raise ValueError(
                '`scale` picks one of an instrument\'s scales. For unordered answers write kind = "nominal"'
            )
        if self.codes_from is not None and not (self.items or self.answers):
            raise ValueError("`codes_from` applies to `items`, or to a list of `answers`")
        if self.printed_order and not self.instrument:
            raise ValueError("`printed_order` applies to the items of an `instrument`")
        if self.kind == "nominal" and (self.items or self.instrument):
            raise ValueError("a score made of items cannot be nominal")
        for key in ("codes", "printed_order", "reverse", "already_reversed", "score", "rescale", "max_gaps"):
            if getattr(self, key) and not self.items:
                raise ValueError(f"`{key}` applies to a score made of `items`")


class Cause(Entry, frozen=True, kw_only=True, omit_defaults=True):
    fixed: bool = False
    randomised: bool = False
    lag: Annotated[int, msgspec.Meta(ge=0, le=10**6)] = 0
    starts: Start | None = None
    target: tuple[float, float] | None = None
    step: Annotated[float, msgspec.Meta(gt=0, le=1e300)] | None = None
    max_steps: Annotated[int, msgspec.Meta(ge=1)] | None = None
    cost: Annotated[float, msgspec.Meta(gt=0, le=1e12)] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lag and self.starts is not None:
            raise ValueError("give `lag` or `starts`, not both")
        if self.target and (self.better or not self.target[0] <= self.target[1]):
            raise ValueError("`target` takes the place of `better`, and is two numbers with the lower one first")


class Outcome(Entry, frozen=True, kw_only=True, omit_defaults=True):
    causes: tuple[str, ...] | None = None
    overlap: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.overlap and not self.items:
            raise ValueError("`overlap` applies to a score made of `items`")


class Bounds(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    at_least: float | None = None
    at_most: float | None = None


class Discovery(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What `discover` takes as known."""

    tiers: tuple[tuple[str, ...], ...] = ()
    required: tuple[Edge, ...] = ()
    forbidden: tuple[Edge, ...] = ()


class Study(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the columns mean, and which are causes and which outcomes.

    >>> Study.from_dict({"causes": {"sleep": {"range": [0, 4]}}, "outcomes": {"mood": {}}}).causes["sleep"].range
    (0.0, 4.0)
    """

    population: str | None = None
    id: str | None = None
    time: str | tuple[str, ...] | None = None
    waves: tuple[str, ...] = ()
    wide: dict[str, float | str] = {}
    weight: str | None = None
    strata: str | None = None
    clusters: str | None = None
    keep: dict[str, Value | tuple[Value, ...] | Bounds] = {}
    edges: tuple[Edge, ...] = ()
    discovery: Discovery = Discovery()
    outcomes: dict[str, Outcome] = {}
    causes: dict[str, Cause] = {}
    scales: dict[str, Entry] = {}

    def __post_init__(self) -> None:
        names = [*self.outcomes, *self.causes, *self.scales]
        if len(set(names)) < len(names):
            raise ValueError(f"{max(names, key=names.count)!r} is listed twice. Give it one role")
        for name in (name for name in names if literal(name) != name):
            raise ValueError(
                f"a name cannot start with ^ and end in $, as {name!r} does. Rename the column or the entry"
            )
        for name, outcome in self.outcomes.items():
            if outcome.kind == "nominal":
                raise ValueError(f"the outcome {name!r} is nominal, but an outcome needs an order")
            for cause in set(outcome.causes or ()) - set(self.causes):
                raise ValueError(
                    f"the outcome {name!r} lists {cause!r}, which is no cause. {suggest(cause, self.causes)}"
                )
            for cause, entry in self.causes.items():
                if entry.randomised and fold(entry.column or cause) in map(fold, outcome.items):
                    raise ValueError(
                        f"{cause!r} is an item of the outcome {name!r}, so it was answered, and not given by lot. "
                        "Take out `randomised`"
                    )
        self._check_graph()
        self._check_time()

    def _check_time(self) -> None:
        timed = [f"`{key}`" for key in ("waves", "wide") if getattr(self, key)]
        timed += [f"the `lag` of {name!r}" for name, cause in self.causes.items() if cause.lag]
        timed += [f"the `starts` of {name!r}" for name, cause in self.causes.items() if cause.starts is not None]
        if timed and not self.time:
            raise ValueError(f'{timed[0]} needs the study\'s `time`, as in time = "wave"')
        if self.id in self.time_columns:
            raise ValueError(f"{self.id!r} cannot be both the `id` and the `time`")
        for key, listed in (("time", self.time_columns), ("waves", self.waves)):
            if len(alike := [fold(str(each)) for each in listed]) > len(set(alike)):
                raise ValueError(f"`{key}` gives {listed[alike.index(max(alike, key=alike.count))]!r} twice")
        if self.wide and (len(self.time_columns) > 1 or len({*map(type, self.wide.values())}) > 1):
            raise ValueError("with `wide`, `time` is one name, and the waves are all numbers or all words")
        for pattern in (pattern for pattern in self.wide if "*" not in pattern):
            raise ValueError(f'in `wide`, {pattern!r} needs a * where the question\'s name stands, as in "*_t1"')

    def _check_graph(self) -> None:
        known, nodes = self.discovery, {**self.causes, **self.outcomes}
        for name in chain(*self.edges):
            if name in self.outcomes:
                raise ValueError(
                    f"`edges` run between causes, but {name!r} is an outcome. Its own `causes` say what acts on it"
                )
            if name not in self.causes:
                raise ValueError(f"`edges` names {name!r}, which is no cause. {suggest(name, self.causes)}")
        for name in chain(*known.tiers, *known.required, *known.forbidden):
            if name not in nodes:
                raise ValueError(f"[discovery] names {name!r}, which is no cause or outcome. {suggest(name, nodes)}")
        if len(tiered := [*chain(*known.tiers)]) > len(set(tiered)):
            raise ValueError(f"`tiers` lists {max(tiered, key=tiered.count)!r} twice")
        for source, target in self.edges:
            if self.causes[target].fixed:
                raise ValueError(f"an edge leads from {source!r} to {target!r}, but nothing causes what is `fixed`")
        for source, target in self.edges + known.required:
            if target in self.causes and self.causes[target].randomised:
                raise ValueError(
                    f"an edge leads from {source!r} to {target!r}, but nothing causes what is `randomised`. Take the "
                    f"edge out. If the lots were drawn within groups of {source!r}, adjust for it with fixed = true"
                )
        in_order(self.edges)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls.from_dict(tomllib.loads(study_text(path)), str(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"The study {path} is not valid TOML: {error}. Text needs straight quotes.") from error

    @classmethod
    def from_dict(cls, content: Mapping[str, Any], source: str = "the study") -> Self:
        parsed = dict(content)
        for section, kind in (("outcomes", Outcome), ("causes", Cause), ("scales", Entry)):
            entries = content.get(section, {})
            if not isinstance(entries, Mapping):
                raise InputError(f"In {source}, write each of the {section} as a table: [{section}.name].")
            parsed[section] = {name: _convert(e, kind, f"{source}, [{section}.{name}]") for name, e in entries.items()}
        if "discovery" in content:
            parsed["discovery"] = _convert(content["discovery"], Discovery, f"{source}, [discovery]")
        return _convert(parsed, cls, source)

    @property
    def entries(self) -> dict[str, Entry]:
        return {**self.outcomes, **self.causes, **self.scales}

    @property
    def time_columns(self) -> tuple[str, ...]:
        return (self.time,) if isinstance(self.time, str) and self.time else tuple(self.time or ())

    @property
    def wave_words(self) -> tuple[str, ...]:
        """The words of the first time column, earliest first, where the study gives them."""
        return self.waves or tuple(wave for wave in dict.fromkeys(self.wide.values()) if isinstance(wave, str))

    def heading(self, name: str) -> str:
        """The entry's heading in a study file."""
        section = "outcomes" if name in self.outcomes else "causes" if name in self.causes else "scales"
        return f"[{section}.{toml_key(name)}]"

    def answer_columns(self) -> set[str]:
        return {column for name, entry in self.entries.items() for column in entry.items or [entry.column or name]}

    def columns(self) -> set[str]:
        named = filter(None, [self.id, *self.time_columns, self.weight, self.strata, self.clusters])
        return {*self.answer_columns(), *self.keep, *named}


StudyLike: TypeAlias = Study | Mapping[str, Any] | str | os.PathLike[str]


def study_text(path: str | os.PathLike[str]) -> str:
    try:
        STUDY_KB.check(Path(path).stat().st_size // 1000, f"The study {path} has")
        return Path(path).read_text("utf-8-sig").translate(_PASTED)
    except OSError as error:
        raise InputError(f"Cannot read the study {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"The study {path} is not UTF-8 text. Save it as UTF-8.") from error


def as_study(
    study: StudyLike | None, causes: Sequence[str] = (), adjust: Sequence[str] = (), outcomes: Sequence[str] = ()
) -> Study:
    """The study given, or the one that the lists of columns stand for."""
    causes, adjust, outcomes = (
        [names] if isinstance(names, str) else list(names) for names in (causes, adjust, outcomes)
    )
    if study is None:
        if twice := {*causes} & {*adjust}:
            raise InputError(f"{min(twice)!r} is both a cause and adjusted for. Give it one role.")
        roles = {name: {"fixed": False} for name in causes} | {name: {"fixed": True} for name in adjust}
        return Study.from_dict({"causes": roles, "outcomes": {name: {} for name in outcomes}})
    if causes or adjust or outcomes:
        raise InputError("Give a study, or lists of causes and outcomes, but not both.")
    if isinstance(study, Study):
        return study
    return Study.from_dict(study) if isinstance(study, Mapping) else Study.load(study)


def with_waves(study: Study, id: str | None, time: str | Sequence[str] | None) -> Study:
    """The study with the `id` and `time` that were given beside it. One that keeps a single time has no waves."""
    given = {"id": id, "time": time if isinstance(time, str) else tuple(time or ())}
    for key, value in given.items():
        if value and getattr(study, key) not in (None, value):
            raise InputError(f"The study's `{key}` is {getattr(study, key)!r}, not {value!r}. Give it in one place.")
    named = {key: value for key, value in given.items() if value}
    study = _convert(msgspec.structs.asdict(study) | named, Study, "the study") if named else study
    lists = {name: kept if isinstance(kept, tuple) else [kept] for name, kept in study.keep.items()}
    singles = {
        name
        for name, kept in lists.items()
        if len({without_arm(str(each)) for each in kept}) == 1 and not isinstance(kept[0], Bounds)
    }
    needs_time = study.wide or any(cause.lag or cause.starts is not None for cause in study.causes.values())
    if study.time and {*study.time_columns} <= singles and not needs_time:
        return msgspec.structs.replace(study, time=None, waves=())
    return study


def in_order(edges: Iterable[Edge]) -> list[str]:
    """The names in the edges, each after its sources."""
    sorter = TopologicalSorter[str]()
    for source, target in edges:
        sorter.add(target, source)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise InputError(f"the edges run in a circle: {' → '.join(error.args[1])}. Take one of them out") from None


def _convert(content: Any, kind: type[Record], where: str) -> Record:
    for key in content if isinstance(content, Mapping) else ():
        if key not in kind.__struct_fields__:
            advice = suggest(str(key), kind.__struct_fields__)
            if kind is Study and key in Discovery.__struct_fields__:
                advice = "It belongs under [discovery]."
            elif key in Study.__struct_fields__:
                advice = "It belongs at the top of the file, above the first [heading]."
            raise InputError(f"In {where}, the key {key!r} is unknown. {advice}")
    try:
        # NumPy's numbers, which come from data, become plain ones first.
        return msgspec.convert(msgspec.to_builtins(content, enc_hook=_plain), kind)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(
            f"In {where}: {str(error).replace('`$.', '`').rstrip('.')}{'' if '?' in str(error) else '.'}"
        ) from error


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a study holds numbers, text, lists and tables, not {type(value).__name__}")
