"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import fastexcel
import polars as pl

from iconet._errors import InputError, listing, suggest
from iconet._limits import SHEET_CELLS, WORKBOOK_MB
from iconet.reading import _layouts
from iconet.reading._survey import Survey

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>]{0,200}(?<!/)>')


def read(path: Path, sheet: str | None, decimal: str | None) -> Survey:
    """The sheet named, or else the one that is clearly the largest."""
    try:
        _require_size(path)
        book = fastexcel.read_excel(path.read_bytes())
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
        raise InputError("it is not a workbook that can be opened. If it is a zipped export, unzip it first") from error
    cells = pl.DataFrame(batch)
    # A cell that shows a formula's error must not pass for an unanswered question. #N/A is the sheet's own gap.
    for across, spots in groupby(sorted(faults.errors if faults else [], key=_across), _across):
        rows = [spot.offset_position[0] for spot in spots if "NA" not in spot.detail]
        cells.replace_column(across, cells.to_series(across).scatter(rows, "#ERROR!"))
    rivals = [each.name for each in sheets if 2 * each.height * each.width > cells.height * cells.width]
    if len(rivals) > 1:
        raise InputError(f"the answers could be on any of the sheets {listing(map(repr, rivals))}. Name the sheet")
    header = _layouts.find_header([[cell or "" for cell in row] for row in cells.head(_layouts.SAMPLE).rows()])
    survey = _layouts.assemble(header, cells.slice(header.rows), decimal, comma_locale=False)
    if len(sheets) == 1:
        return survey
    return replace(survey, notes=(f"Read the sheet {largest.name!r}.", *survey.notes))


def _require_size(path: Path) -> None:
    """The reader holds each part of a workbook whole, and every cell of a sheet up to its last row and column."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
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
