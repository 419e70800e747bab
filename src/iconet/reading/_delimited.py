"""CSV and its relatives."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import charset_normalizer
import polars as pl

from iconet._errors import InputError
from iconet._limits import COLUMNS
from iconet.reading import _layouts
from iconet.reading._numbers import Reading
from iconet.reading._survey import Survey

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What survey tools write. With more, short texts are often guessed wrong.
SEPARATORS = ",;\t|"
UNKNOWN = (
    "its format is unknown. iconet reads CSV and TSV, Excel, SPSS, Stata, SAS, R's .rds and .RData, Parquet and Feather"
)
_NO_TABLE = re.compile(rb'%PDF-|\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html|table)|\{\\rtf', re.IGNORECASE)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")
_SMALL_CODES = frozenset(str(code) for code in range(-99, 100))


def read(content: bytes, encoding: str | None, reading: Reading) -> Survey:
    content = _as_utf8(content, encoding).removeprefix(codecs.BOM_UTF8)
    if _NO_TABLE.match(content) or len(_CONTROL.findall(content, 0, 2000)) > 5:
        raise InputError(UNKNOWN)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if hint := re.match(rb'"?sep=([ -~\t])"?\n', content):
        content = content[hint.end() - 1 :]
    try:
        separator = hint[1].decode() if hint else _separator(content)
        records = _records(content, separator)
        sample = [(record, records.line_num) for record in islice(records, _layouts.SAMPLE)]
    except csv.Error as error:
        raise InputError(f"it is not a table of text, or a quote in it never closes ({error})") from error
    COLUMNS.check(max((len(record) for record, _ in sample), default=0), "it has")
    header = _layouts.find_header([record for record, _ in sample])
    # Polars takes its width from the first line that it reads, so that must not be blank.
    first = next((at for at in range(header.rows, len(sample)) if any(sample[at][0])), len(sample))
    below, skipped = [record for record, _ in sample[first:]], sample[first - 1][1]
    widths = Counter(len(record) for record in below if any(record))
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    if any(header.names[width:]) or any(any(record[len(header.names) :]) for record in below):
        _require_width(content, separator, skipped, len(header.names))
    ids = header.ids(reading.id)
    cells = _cells(
        content, separator, skipped, width, below, {at for at, name in enumerate(header.names) if name in ids}
    )
    return _layouts.assemble(header, cells, reading._replace(comma_locale=separator == ";"), {})


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding:
        try:
            return content.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise InputError(f"it cannot be decoded as {encoding} ({error})") from error
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None and _CONTROL.search(content, 0, 2000):
        raise InputError(UNKNOWN)
    if best is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its encoding")
    return content if best.encoding == "utf_8" else str(best).encode()


def _records(content: bytes, separator: str) -> Any:
    """Python's reader, which takes rows of any width and counts lines, for the head of a file and for messages."""
    lines: Iterable[str] = (line.decode() for line in io.BytesIO(content))
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")


def _separator(content: bytes) -> str:
    """The one that cuts most records into as many cells. Commas also stand in decimals, so they lose ties."""

    def evenness(separator: str) -> tuple[int, int]:
        try:
            widths = Counter(len(record) for record in islice(_records(content, separator), 100) if len(record) > 1)
        except csv.Error:  # Under the wrong separator, a quote may seem never to close.
            return 1, 0
        return widths.most_common(1)[0] if widths else (1, 0)

    found = {separator: evenness(separator) for separator in SEPARATORS}
    best = max(SEPARATORS[1:], key=lambda separator: found[separator][1] * math.log(found[separator][0]))
    (width, records), (comma_width, comma_records) = found[best], found[","]
    beats = records >= comma_records > 0 or records * math.log(width) > comma_records * math.log(comma_width)
    return best if beats else ","


def _cells(
    content: bytes, separator: str, skipped: int, width: int, sample: list[list[str]], ids: set[int]
) -> pl.DataFrame:
    """Every cell as text, but for columns of one- and two-digit codes, which Polars reads far faster as numbers."""
    mark = separator.encode()
    if b'"' in content and mark + b' "' in content:  # Polars sees a quote only right after the separator.
        content = re.sub(b"(" + re.escape(mark) + rb') +(?=")|("[^"]*")', rb"\1\2", content)
    sampled = [record for record in sample if len(record) == width]
    values = [set(column) - {""} for column in zip(*sampled, strict=True)] if len(sample) > 200 else []
    codes = {i for i, seen in enumerate(values) if 0 < len(seen) <= 20 and seen <= _SMALL_CODES} - ids

    def parse(numeric: set[int]) -> pl.DataFrame:
        schema = {f"column_{i + 1}": pl.Int32 if i in numeric else pl.String for i in range(width)}
        options: dict[str, Any] = {"has_header": False, "separator": separator, "skip_lines": skipped}
        return pl.read_csv(content, schema=schema, **options) if sample else pl.DataFrame(schema=schema)

    try:
        try:
            cells = parse(codes)
        except pl.exceptions.PolarsError:  # Words further down.
            cells = parse(set())
    except pl.exceptions.PolarsError as error:
        _require_width(content, separator, skipped, width)
        raise InputError("it has a stray quote. A cell that holds one must be quoted, with that one doubled") from error
    # Polars pads a short row with gaps, which would hide a lost cell and shift the rest. So the separators are counted.
    if cells.to_series(-1).has_nulls():
        texts = [column for column in cells if column.dtype == pl.String] if b'"' in content else []
        inside = sum(column.str.count_matches(separator, literal=True).sum() for column in texts)
        above = sum(line.count(mark) for line in islice(io.BytesIO(content), skipped))
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        if content.count(mark) - above - inside < filled * (width - 1):
            _require_width(content, separator, skipped, width)
    return cells


def _require_width(content: bytes, separator: str, skipped: int, width: int) -> None:
    """Name the first line that has another number of cells. Slow, so only for a file that is under suspicion."""
    records = _records(content, separator)
    try:
        for record in records:
            if len(record) != width and records.line_num > skipped and any(cell.strip() for cell in record):
                raise InputError(
                    f"line {records.line_num} has {len(record)} cells where {width} are expected. "
                    "Look there for a lost or extra separator, or a stray quote"
                )
    except csv.Error as error:
        raise InputError(f"a quote that opens before line {records.line_num} never closes") from error
