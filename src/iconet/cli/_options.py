"""Options that several commands share, and their checks."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from iconet._errors import InputError
from iconet._recipe import Recipe

if TYPE_CHECKING:
    from iconet.reading import Survey
    from iconet.study import Study

Data = Annotated[list[Path], Parameter(help="Survey files: CSV, Excel, SPSS, Stata, SAS, R, Feather or Parquet.")]
ModelPath = Annotated[Path, Parameter(help="A model that `iconet fit` wrote.")]
Out = Annotated[Path | None, Parameter(help="Write the whole table here: .csv, .xlsx, .parquet or .json.")]
Pairs = Annotated[tuple[str, ...], Parameter(json_list=False, show_default=False)]
Names = Pairs
Level = Annotated[float, Parameter(help="The chance that low and high take in the true value.")]
Propagate = Annotated[
    bool,
    Parameter(
        negative="--no-propagate", help="Let a change flow along the study's edges, or hold every other cause fixed."
    ),
]
PaperRecipe = Annotated[Recipe, Parameter(name="*", group="With --method paper", consume_multiple=True)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True)
class Reading:
    id_column: str | None = None
    """The column that tells people apart and joins the files, where no study names it."""
    encoding: str | None = None
    """A text file's encoding, if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """The workbook's sheet, or the R workspace's data frame, that holds the answers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""

    def read(self, paths: list[Path], id: str | None = None) -> "Survey":
        from iconet.reading import read

        survey = read(*paths, id=id or self.id_column, encoding=self.encoding, sheet=self.sheet, decimal=self.decimal)
        return replace(survey, id=survey.find(self.id_column)) if self.id_column and not id else survey


@Parameter(name="*", group="Study")
@dataclass(frozen=True)
class Roles:
    study: Path | None = None
    """The study file. Without one, name the columns, and their scales are inferred."""
    outcomes: Names = ()
    """Columns, parted by commas."""
    causes: Names = ()
    """Columns that could be changed."""
    adjust: Names = ()
    """Columns that are adjusted for and never changed."""

    def read(self, paths: list[Path], reading: Reading) -> tuple["Survey", "Study | None", dict[str, Any]]:
        """The survey, the study if there is a file of it, and the columns named for each role."""
        from iconet.study import Study

        study = Study.load(self.study) if self.study else None
        survey = reading.read(paths, study.id if study else None)
        return (
            survey,
            study,
            {role: names(getattr(self, role), survey.columns) for role in ("causes", "adjust", "outcomes")},
        )


@Parameter(name="*", group="Change")
@dataclass(frozen=True)
class Changes:
    set: Pairs = ()
    """CAUSE=VALUE: put everyone at a code, or at an answer's words. Repeat it for more causes."""
    shift: Pairs = ()
    """CAUSE=STEPS: move everyone up or down, as far as the scale goes."""
    at_most: Pairs = ()
    """CAUSE=VALUE: bring down those above it."""
    at_least: Pairs = ()
    """CAUSE=VALUE: bring up those below it."""

    def values(self, optional: bool = False) -> dict[str, Any]:
        asked = {verb: assignments(given, verb) for verb, given in vars(self).items()}
        if not optional and not any(asked.values()):
            raise InputError("Say what to change, as in --set sleep=0 or --shift sleep=-1.")
        return asked


def assignments(given: Iterable[str], option: str) -> dict[str, str]:
    """Names with their values. Commas part them only if every part has its own "=", since answers hold commas too.

    >>> assignments(["a=0, b=1", "c=Yes, often"], "set")
    {'a': '0', 'b': '1', 'c': 'Yes, often'}
    """
    values: dict[str, str] = {}
    for text in given:
        parts = text.split(",")
        for pair in parts if all("=" in part for part in parts) else [text]:
            name, _, value = (part.strip() for part in pair.partition("="))
            if not name or not value:
                raise InputError(f"--{option.replace('_', '-')} takes CAUSE=VALUE, but got {pair!r}.")
            if name in values:
                raise InputError(f"--{option.replace('_', '-')} names {name} twice.")
            values[name] = value
    return values


def names(given: Iterable[str], columns: Collection[str]) -> list[str]:
    """Names parted by commas, unless the commas belong to a column's name.

    >>> names(["Lately, how sad?,Worry"], ["Lately, how sad?", "Worry"])
    ['Lately, how sad?', 'Worry']
    """
    known, found = {column.casefold() for column in columns}, []
    for parts in (text.split(",") for text in given):
        while parts:
            size = next(
                (size for size in range(len(parts), 1, -1) if ",".join(parts[:size]).strip().casefold() in known), 1
            )
            found.append(",".join(parts[:size]).strip())
            del parts[:size]
    return list(filter(None, found))


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.resolve().with_stem(f"{path.resolve().stem}-{number}") for number in count(2))


def check_output(path: Path | None, inputs: Iterable[Path | None], kinds: Collection[str] = ()) -> None:
    """Refuse before the work, and not after it."""
    from iconet.presentation import kind_of

    if path is None:
        return
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is one of this command's inputs. Write the result to another file.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}.")
    if kinds:
        kind_of(path, kinds)
