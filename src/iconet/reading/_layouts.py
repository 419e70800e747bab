"""Where the header lies in a grid of text, and what each survey tool puts in it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from iconet._errors import InputError, count
from iconet._words import as_number, literal
from iconet.reading._ids import ids_among
from iconet.reading._numbers import Reading, typed
from iconet.reading._qualtrics import is_label_row
from iconet.reading._redcap import RedcapColumns
from iconet.reading._survey import Survey

SAMPLE = 1000  # Records from which the layout is worked out.
_SURVEYMONKEY = {"Response", "Open-Ended Response"}
_QUALTRICS = {"StartDate": "Start Date", "ResponseId": "Response ID", "V1": "ResponseID"}
_TOTAL = r"(?i)^((grand )?totals?|sum|summe|gesamt|mean|average):?$"


@dataclass(frozen=True)
class Header:
    names: list[str]  # with "" for a column that has none
    labels: list[str]
    rows: int  # how many records lie above the first answer
    titles: int = 0  # how many of those that are not empty lie above the header

    @property
    def is_redcap(self) -> bool:
        """Its first column is then the id, under any name."""
        return any(RedcapColumns.of(self.names))

    def ids(self, id: str | None) -> list[str]:
        return [*self.names[: self.is_redcap], *ids_among(self.names, id)]


def find_header(records: list[list[str]]) -> Header:
    width = max(map(len, records), default=0)
    grid = [[" ".join(cell.split()) for cell in record] + [""] * (width - len(record)) for record in records[:200]]
    filled = [{i for i, cell in enumerate(row) if cell} for row in grid]
    used = set().union(*filled)
    if not used:
        raise InputError("it is empty")
    top = next(
        (r for r, row in enumerate(grid) if 2 * len(filled[r]) > len(used) or _spans(row, grid[r + 1 :])),
        max(range(len(grid)), key=lambda r: len(filled[r])),
    )
    header = _header(grid[top], grid[top + 1 :])
    last = max(max(filled[r]) for r in range(top, top + header.rows) if filled[r]) + 1
    names = header.names[: max(last, len(records[top]))]
    if all(as_number(name) is not None for name in names if name):
        raise InputError("its first row holds numbers, not column names. Add a header row")
    return replace(header, names=names, rows=top + header.rows, titles=sum(map(bool, filled[:top])))


def _header(first: list[str], below: list[list[str]]) -> Header:
    second = below[0] if below else []
    if any(cell.startswith('{"ImportId"') for row in below[1:2] for cell in row):
        return Header(first, second, 3)
    if is_label_row(first, second) or any(
        _QUALTRICS.get(name) == text for name, text in zip(first, second, strict=False)
    ):
        # Qualtrics's older exports number their own columns, and name them below.
        return Header([b if re.fullmatch(r"V\d+", a) else a for a, b in zip(first, second, strict=True)], second, 2)
    if _spans(first, below):
        questions = pl.Series([cell or None for cell in first], dtype=pl.String).forward_fill().fill_null("")
        parts = [(a, "" if b in _SURVEYMONKEY else b) for a, b in zip(questions, second, strict=True)]
        joined = [
            " - ".join(filter(None, pair)) if a or b else "" for pair, a, b in zip(parts, first, second, strict=True)
        ]
        named = [part for (_, part), label in zip(parts, joined, strict=True) if label]
        return Header(second if all(named) and len(set(named)) == len(named) else joined, joined, 2)
    if _describes(below):
        return Header(first, second, 2)
    # LimeSurvey's "code. text" style.
    coded = [re.fullmatch(r"(\w+(?:\[\w+\])*)\. (.+)", cell) for cell in first]
    if any(match and match[1] == "submitdate" for match in coded):
        return Header(
            [m[1] if m else a for m, a in zip(coded, first, strict=True)], [m[2] if m else "" for m in coded], 1
        )
    return Header(first, [""] * len(first), 1)


def _spans(upper: list[str], below: list[list[str]]) -> bool:
    """Whether this row holds questions that each stand over several columns, named in the next row."""
    if not below or not any(upper[2:]):
        return False
    lower, answers = below[0], below[1:]
    if any(cell in _SURVEYMONKEY and all(row[i] != cell for row in answers) for i, cell in enumerate(lower)):
        return True
    under_gaps = [b for a, b in zip(upper[1:], lower[1:], strict=True) if b and not a]
    words = [(i, cell) for i, cell in enumerate(lower) if cell]
    recurring = sum(as_number(cell) is not None or any(row[i] == cell for row in answers) for i, cell in words)
    return bool(under_gaps) and 4 * recurring <= len(words)


def _describes(below: list[list[str]]) -> bool:
    """Whether the first row under the names holds a different text over each column of numbers."""
    columns = [(top, [cell for cell in rest if cell]) for top, *rest in zip(*below[:50], strict=True)]
    tops = [top for top, rest in columns if rest and all(as_number(cell) is not None for cell in rest)]
    return len(tops) > 2 and all(as_number(top) is None for top in tops) and len(set(tops)) > 0.7 * len(tops)


def assemble(header: Header, cells: pl.DataFrame, reading: Reading, numbers: Mapping[int, Collection[str]]) -> Survey:
    """The survey in these cells, which lie under the header. `numbers` are those that each column holds as such."""
    cells, notes = _answered(cells.with_columns(pl.col(pl.String).str.strip_chars().replace("", None)))
    if header.titles:
        notes.insert(0, f"Skipped {count(header.titles, 'row', 'rows')} above the header.")
    named = (header.names + [""] * cells.width)[: cells.width]
    kept = [i for i, name in enumerate(named) if name or cells.to_series(i).count()]
    names = dict(zip(distinct([literal(named[i]) or f"column {i + 1}" for i in kept]), kept, strict=True))
    table, ambiguous, respelt, more = typed(
        pl.DataFrame({name: cells.to_series(i) for name, i in names.items()}),
        reading,
        {*header.ids(reading.id)} & {*names},
        {name: numbers[i] for name, i in names.items() if i in numbers},
    )
    labels = {name: header.labels[i] for name, i in names.items() if i < len(header.labels)}
    return Survey(
        table,
        labels={name: label for name, label in labels.items() if label and label != name},
        id=table.columns[0] if header.is_redcap else None,
        notes=(*notes, *more),
        ambiguous=ambiguous,
        respelt=respelt,
    )


def _answered(cells: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Without empty rows and closing totals, and what was left out, in sentences."""
    notes = []
    if all(column.has_nulls() for column in cells):
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().arg_true()
        cells = cells[filled]
        if len(filled) and (empty := filled[-1] + 1 - len(filled)):
            notes.append(f"Skipped {count(empty, 'empty row', 'empty rows')} among the answers.")
    while len(cells) > 1 and re.match(_TOTAL, word := str(next(cell for cell in cells.row(-1) if cell is not None))):
        cells = cells.head(-1)
        notes.append(f"Left out the last row, headed {word!r}.")
    return cells, notes


def distinct(names: list[str]) -> list[str]:
    """Every copy of a repeated name gets a number, so that the bare name picks none of them by accident."""
    total, so_far, found = Counter(names), Counter[str](), []
    for name in names:
        candidate = name
        while total[name] > 1 and candidate in total:
            so_far[name] += 1
            candidate = f"{name} ({so_far[name]})"
        found.append(candidate)
    return found
