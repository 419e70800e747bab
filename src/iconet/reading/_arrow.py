"""Parquet and Feather, with the ordered factors and the labels that R and pandas put in them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from iconet._errors import InputError, reason
from iconet.reading import _r
from iconet.reading._labelled import About, labelled
from iconet.reading._scan import Scan, scan_file
from iconet.reading._survey import Survey


def read_parquet(path: Path) -> Survey:
    """One file, or all those in a folder and below it. Folders named like wave=1 give a column."""
    files = _in_folder(path) if path.is_dir() else [path]
    scans = [Scan.of(file, partitions=_partitions(file.relative_to(path).parts[:-1])) for file in files]
    for file, scan in zip(files, scans, strict=True):
        if odd := {*scan.columns} ^ {*scans[0].columns}:
            raise InputError(f"only one of {files[0].name} and {file.name} has the column {min(odd)!r}")
    rows = Scan.stacked(scans) if len(scans) > 1 else scans[0]
    with files[0].open("rb") as first:
        is_from_r, kinds = "r" in pl.read_parquet_metadata(first), scan_file(files[0]).collect_schema().dtypes()
    if not is_from_r and not any(isinstance(kind, pl.Categorical | pl.Enum | pl.BaseExtension) for kind in kinds):
        return Survey(rows)  # Importing PyArrow would take longer than reading most files.
    from pyarrow import parquet

    def levels(name: str) -> Iterable[Any]:
        return (chunk for file in files for chunk in parquet.ParquetFile(file).read([name]).column(0).chunks)

    return labelled(rows, _abouts(parquet.read_schema(files[0]), levels))


def read_feather(content: bytes) -> Survey:
    import pyarrow
    from pyarrow import feather

    try:
        return from_table(feather.read_table(pyarrow.BufferReader(content)))
    except pyarrow.ArrowException as error:
        raise InputError(reason(error)) from error


def from_table(table: Any) -> Survey:
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"The table has two columns named {max(table.column_names, key=table.column_names.count)!r}.")
    columns = (each.ext.storage() if isinstance(each.dtype, pl.BaseExtension) else each for each in pl.DataFrame(table))
    return labelled(pl.DataFrame(list(columns)), _abouts(table.schema, lambda name: table[name].chunks))


def _abouts(schema: Any, chunks: Callable[[str], Iterable[Any]]) -> dict[str, About]:
    abouts = {}
    labels = _r.labels_in_arrow(schema.metadata[b"r"]) if b"r" in (schema.metadata or {}) else {}
    for field in schema:
        written, about = field.metadata or {}, About(labels.get(field.name))
        if written.get(b"ARROW:extension:name") == b"arrow.r.vctrs":
            about = _r.about(_r.RValue.parsed(written[b"ARROW:extension:metadata"]))
        elif getattr(field.type, "ordered", False):
            about = replace(about, order=_in_order([each.dictionary.to_pylist() for each in chunks(field.name)]))
        abouts[field.name] = about
    return abouts


def _in_order(dictionaries: list[list[Any]]) -> tuple[str, ...]:
    """The levels, if one chunk lists them all and the others agree with it."""
    longest = max(dictionaries, key=len, default=[])
    agree = all(own == [level for level in longest if level in own] for own in dictionaries)
    return tuple(longest) if agree and all(isinstance(level, str) for level in longest) else ()


def _in_folder(folder: Path) -> list[Path]:
    """In the order in which they were written: part.2 before part.10."""
    found = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in (".parquet", ".pq") and file.is_file()
        if not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
    ]
    if not found:
        raise InputError("it is a folder with no .parquet file in it. Name the data files themselves")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _partitions(folders: Iterable[str]) -> dict[str, int | str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {
        name: None
        if text == "__HIVE_DEFAULT_PARTITION__"
        else int(text)
        if re.fullmatch(r"0|-?[1-9]\d{0,17}", text)
        else text
        for name, text in pairs
    }
