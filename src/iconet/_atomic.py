"""Writing a file so that it is either whole or as it was before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from iconet._errors import InputError, reason


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path`, with its permissions, once the block has ended well.

    The draft is in plain sight, since a process that is killed outright leaves it behind, with whatever it holds.
    """
    target = Path(path).resolve()
    draft = target.with_name(f"{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device")
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {reason(error)}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def make_folder(path: str | os.PathLike[str]) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {reason(error)}. Choose another.") from error
