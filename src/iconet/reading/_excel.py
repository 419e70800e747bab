"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import fastexcel
import polars as pl

from iconet._errors import InputError, listing, suggest
from iconet._limits import SHEET_CELLS, WORKBOOK_MB
from iconet.reading import _layouts
from iconet.reading._delimited import UNKNOWN
from iconet.reading._numbers import EITHER, Reading
from iconet.reading._survey import Survey

_SMALL = r"^-?0\.000\d{5,6}$"  # As text, a number keeps nine decimals, which leaves these few digits.
_EARLY, _WITH_COMMA = r"^(1899-12-31|19(00|04)-01-0\d) \d\d:", r"^[-+]?[\d.]+,\d+$"
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]{0,200}(?<!/)>')


def read(content: bytes, sheet: str | None, reading: Reading) -> Survey:
    """The sheet named, or else the one that is clearly the largest."""
    try:
        _require_size(io.BytesIO(content))
        book = fastexcel.read_excel(content)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"it has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        # As text, since a guessed type turns words far down a numeric column into gaps.
        sheets = [
            book.load_sheet(name, header_row=None, dtypes="string") for name in ([sheet] if sheet else book.sheet_names)
        ]
        sheets = [each for each in sheets if each.visible == "visible"] or sheets
        largest = max(sheets, key=lambda each: each.height * each.width)
        batch, faults = largest.to_arrow_with_errors()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"it is a damaged or locked workbook, or {UNKNOWN}") from error
    cells = pl.DataFrame(batch)
    # A cell that shows a formula's error must not pass for an unanswered question. #N/A is the sheet's own gap.
    for across, spots in groupby(sorted(faults.errors if faults else [], key=_across), _across):
        rows = [spot.offset_position[0] for spot in spots if "NA" not in spot.detail]
        cells.replace_column(across, cells.to_series(across).scatter(rows, "#ERROR!"))
    rivals = [each.name for each in sheets if 2 * each.height * each.width > cells.height * cells.width]
    if len(rivals) > 1:
        raise InputError(f"the answers could be on any of the sheets {listing(map(repr, rivals))}. Name the sheet")
    header = _layouts.find_header([[cell or "" for cell in row] for row in cells.head(_layouts.SAMPLE).rows()])
    numbers, odd = {}, cells.select(pl.all().str.contains(f"{_SMALL}|{_EARLY}|{_WITH_COMMA}").any()).row(0)
    suspects = [column for column, is_odd in zip(cells, odd, strict=True) if is_odd]
    # Each further look at the sheet takes as long as the first, so it is taken only where it could matter.
    if (reading.decimal == "," or _any(suspects, _WITH_COMMA)) and _any(cells, EITHER):
        is_number = book.load_sheet(largest.name, header_row=None, dtypes="boolean").to_polars()
        numbers = {
            at: own.filter(is_number.to_series(at).is_not_null()).unique().to_list() for at, own in enumerate(cells)
        }
    if _any(suspects, _SMALL):
        exact = book.load_sheet(largest.name, header_row=None, dtypes="float").to_polars()
        cells = pl.DataFrame(
            [b.cast(pl.String).zip_with(a.str.contains(_SMALL), a) for a, b in zip(cells, exact, strict=True)]
        )
    cells = cells.with_columns(_with_times(cells[each.name]) for each in suspects)
    survey = _layouts.assemble(header, cells.slice(header.rows), reading, numbers)
    if len(sheets) == 1:
        return survey
    return replace(survey, notes=(f"Read the sheet {largest.name!r}.", *survey.notes))


def _any(cells: Iterable[pl.Series], pattern: str) -> bool:
    return any(column.str.contains(pattern).any() for column in cells)


def _with_times(column: pl.Series) -> pl.Series:
    """Excel keeps a time of day, or a duration, as a moment at the start of its calendar."""
    early = column.filter(column.str.contains(_EARLY)).unique()
    if early.is_empty() or column.str.contains(r"^(19[1-9]|20)\d+-\d\d-").any():
        return column
    days = (0 if text < "1900" else int(text[8:10]) - text.startswith("1904") for text in early)
    return column.replace(
        early, [f"{24 * day + int(text[11:13]):02}{text[13:19]}" for day, text in zip(days, early, strict=True)]
    )


def _require_size(file: io.BytesIO) -> None:
    """The reader holds each part of a workbook whole, and every cell of a sheet up to its last row and column."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        WORKBOOK_MB.check(sum(part.file_size for part in archive.infolist()) // 10**6, "it unpacks to")
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            rows, letters = 0, set[bytes]()
            with archive.open(name) as part:
                while text := part.read(2**22):
                    if cells := _FILLED_CELL.findall(text):
                        rows = max(rows, int(cells[-1][1]))
                        letters.update(across for across, _ in cells)
            across = (sum((letter - 64) * 26**n for n, letter in enumerate(each[::-1])) for each in letters)
            SHEET_CELLS.check(rows * max(across, default=0), "a sheet spans")


def _across(fault: fastexcel.CellError) -> int:
    return fault.offset_position[1]
