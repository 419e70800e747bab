"""R's data frames, as `saveRDS` and `save` write them. `rdata` parses the bytes, and runs nothing in them."""

import re
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from iconet._errors import InputError, listing, suggest
from iconet._words import literal
from iconet.reading._labelled import About, labelled, tidied
from iconet.reading._layouts import distinct
from iconet.reading._statistical import DAY_SECONDS, from_seconds
from iconet.reading._survey import Survey

WORKSPACE = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n")
OBJECT = (b"X\n\0\0\0", b"A\n3\n2", b"A\n2\n1", b"A\n2\n2")
_BYTES = re.compile(rb"A\n3\n(?:.+\n){4}24\n\d+\n((?:[0-9a-f]{2}\n)+)")  # R's type 24, a raw vector, written as text.
_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": DAY_SECONDS, "weeks": 7 * DAY_SECONDS}


class RValue:
    """One of R's objects. Only what is asked for is converted, since a workspace may hold anything."""

    def __init__(self, node: Any, encoding: str) -> None:
        self.node, self.encoding = node.referenced_object or node, encoding

    @classmethod
    def parsed(cls, content: bytes, encoding: str | None = None) -> "RValue":
        from rdata.parser import parse_data  # Slow to import, and few files need it.

        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = parse_data(content)
        except Exception as error:  # It has no error of its own, and asserts.
            raise InputError("it is cut short, or holds R objects that cannot be read. Save the table alone") from error
        native = (parsed.extra.encoding or "").upper()
        return cls(parsed.object, encoding or (native if native.startswith(("CP", "ISO", "LATIN")) else "utf-8"))

    def pairs(self) -> Iterator[tuple[str, "RValue"]]:
        """Those of a pairlist, such as a workspace or an object's attributes."""
        node = self.node
        while node.info.type.name == "LIST":
            yield self._text(self._inner(node.tag).node.value) or "", self._inner(node.value[0])
            node = node.value[1]

    def attribute(self, name: str) -> "RValue | None":
        return dict(self._inner(self.node.attributes).pairs()).get(name) if self.node.attributes else None

    def listed(self, attribute: str) -> list[Any]:
        """An attribute's values, if it is a vector."""
        found = self.attribute(attribute)
        return [] if found is None or (values := found.series()) is None else values.to_list()

    def members(self) -> list[tuple[str, "RValue"]]:
        """Those of a list, with their names."""
        nodes = self.node.value if self.node.info.type.name == "VEC" else []
        return list(zip(self.listed("names"), map(self._inner, nodes), strict=False))

    def series(self) -> pl.Series | None:
        """The bare values of a vector."""
        if self.node.info.type.name == "STR":
            return pl.Series([self._text(each) for each in self.node.value], dtype=pl.String)
        if self.node.info.type.name not in ("LGL", "INT", "REAL"):
            return None
        values = self.node.value
        return pl.Series(np.ma.getdata(values)).set(pl.Series(np.ma.getmaskarray(values)), None)

    def _inner(self, node: Any) -> "RValue":
        return RValue(node, self.encoding)

    def _text(self, node: Any) -> str | None:
        from rdata.conversion import convert_char

        text = convert_char(node, default_encoding=self.encoding)
        return text.decode(errors="replace") if isinstance(text, bytes) else text


def read(content: bytes, name: str | None, encoding: str | None) -> Survey:
    """The data frame in an .rds file or, in a workspace or a list, the one that is named or else the only one."""
    top = RValue.parsed(content, encoding)
    held = [("", top)] if _is_table(top) else top.pairs() if content.startswith(WORKSPACE) else top.members()
    tables = {key: each for key, each in held if _is_table(each)}
    if not tables:
        raise InputError("it holds no data frame")
    if name is not None and name not in tables and "" not in tables:
        raise InputError(f"it has no data frame {name!r}. {suggest(name, tables)}")
    if name is None and len(tables) > 1:
        raise InputError(f"it holds the data frames {listing(map(repr, tables))}. Name one as the sheet")
    members = tables.get(name or "", next(iter(tables.values()))).members()
    named = dict(zip(distinct([literal(key) for key, _ in members]), (each for _, each in members), strict=True))
    columns = {key: column for key, each in named.items() if (column := _column(each)) is not None}
    survey = labelled(tidied(pl.DataFrame(columns)), {key: about(named[key]) for key in columns})
    nested = [key for key in named if key not in columns]
    notes = [f"Left out {listing(nested)}, whose cells are lists or matrices."] if nested else []
    return replace(survey, notes=(*survey.notes, *notes))


def about(column: RValue) -> About:
    """From the attributes that factors and the package haven give a column."""
    codes, ends = column.attribute("labels"), column.listed("na_range")
    return About(
        next(iter(column.listed("label")), None),
        dict(zip(column.listed("labels"), codes.listed("names"), strict=False)) if codes else {},
        (*((code, code) for code in column.listed("na_values")), *([(ends[0], ends[1])] if ends else [])),
        tuple(filter(None, column.listed("levels"))) if "ordered" in column.listed("class") else (),
    )


def labels_in_arrow(metadata: bytes) -> dict[str, str]:
    """The labels of plain columns, which R's arrow keeps beside a table with whatever else R had attached to it."""
    try:
        if packed := _BYTES.fullmatch(metadata):  # It compresses them if they are many.
            metadata = zlib.decompress(bytes.fromhex(packed[1].decode()))
        top = RValue.parsed(metadata)
    except (InputError, zlib.error):  # The table is whole without them.
        return {}
    labels = {}
    for name, column in dict(top.members()).get("columns", top).members():
        attributes = dict(dict(column.members()).get("attributes", column).members())
        if "label" in attributes and (label := attributes["label"].series()) is not None and len(label):
            labels[name] = str(label[0])
    return labels


def _is_table(value: RValue) -> bool:
    return value.node.info.type.name == "VEC" and "data.frame" in value.listed("class")


def _column(column: RValue) -> pl.Series | None:
    values, classes = column.series(), column.listed("class")
    if values is None or column.listed("dim")[1:] not in ([], [1]):  # `scale` leaves a matrix of one column.
        return None
    if "factor" in classes:
        return pl.Series(column.listed("levels"), dtype=pl.String).gather(values - 1)
    if "integer64" in classes:  # Kept in the bits of floats, with the lowest for a gap.
        return pl.Series(values.to_numpy().view(np.int64)).replace(np.iinfo(np.int64).min, None)
    if {"Date", "POSIXct"} & {*classes}:
        seconds = values.cast(pl.Float64).fill_nan(None) * (DAY_SECONDS if "Date" in classes else 1)
        moments = (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        return moments.dt.date() if "Date" in classes else moments
    if "difftime" in classes:
        times = from_seconds(values * _SECONDS_IN[column.listed("units")[0]])
        return times if "hms" in classes else times.to_physical().cast(pl.Duration("ns"))
    return values
