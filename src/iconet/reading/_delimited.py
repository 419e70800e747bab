"""CSV and its relatives."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import polars as pl

from iconet._errors import InputError
from iconet.reading import _layouts
from iconet.reading._survey import Survey

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What survey tools write. With more, short texts are often guessed wrong.
SEPARATORS = ",;\t|"
HEAD = 4_000_000  # Characters from which the layout is worked out: room for wide headers that quote whole questions.


def read(content: bytes, encoding: str | None, decimal: str | None) -> Survey:
    text = _decode(content, encoding).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if hint := re.match(r'"?sep=(.)"?\n', text):
        text = text[hint.end() :]
    head = text[:HEAD].split("\n")[: -1 if len(text) > HEAD else None]
    try:
        separator = hint[1] if hint else _separator(head)
        records = csv.reader((line + "\n" for line in head), delimiter=separator, skipinitialspace=True)
        sample = [(record, records.line_num) for record in islice(records, _layouts.SAMPLE)]
    except csv.Error as error:
        raise InputError(f"it is not a table of text ({error})") from error
    header = _layouts.find_header([record for record, _ in sample])
    below, lines = [record for record, _ in sample[header.rows :]], sample[header.rows - 1][1]
    while lines < len(head) and not head[lines].strip():  # Polars takes its width from the first line.
        lines += 1
    body = text[sum(len(line) + 1 for line in head[:lines]) :]
    widths = Counter(len(record) for record in below if any(record))
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    if any(header.names[width:]) or any(any(record[len(header.names) :]) for record in below):
        _require_width(body, separator, lines, len(header.names))
    cells = _cells(body, separator, width, below, lines)
    return _layouts.assemble(header, cells, decimal, comma_locale=separator == ";")


def _decode(content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return codecs.decode(content, encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"it cannot be decoded as {encoding} ({error})") from error
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding")
    return str(best)


def _separator(lines: list[str]) -> str:
    """The one that cuts most records into as many cells. Commas also stand in decimals, so they lose ties."""

    def evenness(separator: str) -> tuple[int, int]:
        records = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
        widths = Counter(len(record) for record in islice(records, 100) if len(record) > 1)
        return widths.most_common(1)[0] if widths else (1, 0)

    found = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(SEPARATORS[1:], key=lambda separator: found[separator][1] * math.log(found[separator][0]))
    (width, records), (comma_width, comma_records) = found[best], found[","]
    beats = records >= comma_records > 0 or records * math.log(width) > comma_records * math.log(comma_width)
    return best if beats else ","


def _cells(body: str, separator: str, width: int, sample: list[list[str]], lines: int) -> pl.DataFrame:
    """Every cell as text, but for columns of one- and two-digit codes, which Polars reads far faster as numbers."""
    if f'{separator} "' in body:
        body = re.sub(rf'({re.escape(separator)}) +(?=")|("[^"]*")', r"\1\2", body)
    content, sampled = body.encode(), [record for record in sample if len(record) == width]
    values = [set(column) - {""} for column in zip(*sampled, strict=True)] if len(sample) > 200 else []
    codes = {i for i, seen in enumerate(values) if 0 < len(seen) <= 20 and seen <= _layouts.SMALL_CODES}

    def parse(numeric: set[int]) -> pl.DataFrame:
        schema = {f"column_{i + 1}": pl.Int64 if i in numeric else pl.String for i in range(width)}
        return pl.read_csv(content, has_header=False, separator=separator, schema=schema, raise_if_empty=False)

    try:
        try:
            cells = parse(codes)
        except pl.exceptions.PolarsError:  # Words further down.
            cells = parse(set())
    except pl.exceptions.PolarsError as error:
        _require_width(body, separator, lines, width)
        raise InputError(
            "it has a stray quote. A cell that holds one must be quoted, with that quote doubled"
        ) from error
    # Polars pads a short row with gaps, which would hide a lost cell and shift the rest. So the separators are counted.
    if cells.to_series(-1).has_nulls():
        texts = [column for column in cells if column.dtype == pl.String]
        inside = sum(column.str.count_matches(separator, literal=True).sum() for column in texts)
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        if content.count(separator.encode()) < inside + filled * (width - 1):
            _require_width(body, separator, lines, width)
    return cells


def _require_width(body: str, separator: str, lines: int, width: int) -> None:
    """Name the first line that has another number of cells. Slow, so only for a file that is under suspicion."""
    records = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    try:
        for record in records:
            if len(record) != width and any(cell.strip() for cell in record):
                raise InputError(
                    f"line {lines + records.line_num} has {len(record)} cells where {width} are expected. "
                    "Look there for a lost or extra separator, or a stray quote"
                )
    except csv.Error as error:
        raise InputError(f"a quote that opens before line {lines + records.line_num} never closes") from error
