"""Files that were compressed, or zipped on their own."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from iconet._errors import InputError, listing
from iconet._limits import UNPACKED_MB

ZIP = b"PK\x03\x04"


def _open_zstd(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
}


def unpacked(path: Path, start: bytes) -> tuple[str, bytes] | None:
    """The name and content of the file inside, if this is such a file. A workbook is a zip too, but is none."""
    try:
        if start.startswith(ZIP):
            return _from_zip(path)
        # The fourth byte of bzip2 is the size of its blocks.
        sign = start[:3] + b"9" + start[4:] if start.startswith(b"BZh") else start
        for own, opener in _OPENERS.items():
            if sign.startswith(own):
                with opener(path) as file:
                    return path.stem, _limited(file)
    except (EOFError, RuntimeError, lzma.LZMAError, zlib.error) as error:
        raise InputError("it cannot be unpacked: it is cut short, damaged or locked") from error
    return None


def _from_zip(path: Path) -> tuple[str, bytes] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if any(name in ("[Content_Types].xml", "mimetype") for name in names):
                return None
            names = [name for name in names if not PurePosixPath(name).name.startswith(".")]  # macOS adds those.
            if len(names) != 1:
                raise InputError(f"it is a zip of {listing(names, 5) or 'nothing'}: unzip it, and name the data files")
            with archive.open(names[0]) as file:
                return names[0], _limited(file)
    except zipfile.BadZipFile as error:
        raise InputError("it is a zip or a workbook that is cut short or damaged. Try to unzip it") from error


def _limited(file: Any) -> bytes:
    blocks, size = [], 0
    while block := file.read(2**24):
        UNPACKED_MB.check((size := size + len(block)) // 10**6, "it unpacks to at least")
        blocks.append(block)
    return b"".join(blocks)
