"""The model file: a zip of `manifest.json` and named NumPy arrays. docs/model-file.md describes the format."""

import io
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from iconet._atomic import replacing
from iconet._errors import InputError
from iconet._recipe import Recipe
from iconet.fitting._fitted import Fitted
from iconet.methods import METHODS, CauseModel, Child
from iconet.study import Codebook, Study

FORMAT, VERSION = "iconet-model", 1
_MANIFEST = "manifest.json"
# What zipfile, zlib, NumPy and msgspec raise on bytes that are not what they expect.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    OSError,
    RuntimeError,
    msgspec.MsgspecError,
)


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Manifest(_Heading):
    method: str
    recipe: Recipe
    seed: int
    versions: dict[str, str]
    study: dict[str, Any]
    codebook: Codebook
    arrays: dict[str, tuple[int, ...]]  # each one's shape


def save_fitted(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    groups = {"causes": fitted.cause_model._asdict(), "method": fitted.method.to_arrays()}
    groups |= {f"edges/{number}": child.to_arrays() for number, child in enumerate(fitted.children)}
    groups |= {"without_overlap": fitted.overlap_method.to_arrays()} if fitted.overlap_method else {}
    arrays = {f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()}
    study, shapes = msgspec.to_builtins(fitted.study), {name: array.shape for name, array in arrays.items()}
    manifest = _Manifest(
        FORMAT, VERSION, fitted.method_name, fitted.recipe, fitted.seed, fitted.versions, study, fitted.codebook, shapes
    )
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(_MANIFEST, "w") as member:
            member.write(msgspec.json.format(msgspec.json.encode(manifest, enc_hook=np.generic.item)))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def load_fitted(path: str | os.PathLike[str]) -> Fitted:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _unpack(archive, path)
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{path} is not an iconet model, or it is damaged. Make one with `iconet fit`.") from error


def _unpack(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Fitted:
    text = archive.read(_MANIFEST)
    heading = msgspec.json.decode(text, type=_Heading)
    if heading.format != FORMAT or heading.version < 1:
        raise ValueError("another program's manifest")
    if heading.version > VERSION:
        raise InputError(
            f"{path} was saved by a newer iconet, in format version {heading.version}. This one reads up to version "
            f"{VERSION}: upgrade it."
        )
    manifest = msgspec.json.decode(text, type=_Manifest)
    if manifest.method not in METHODS:
        raise InputError(f"{path} uses the method {manifest.method!r}, which needs a newer iconet.")
    groups: dict[str, dict[str, np.ndarray]] = {}
    for name, shape in manifest.arrays.items():
        array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
        if array.shape != shape or array.dtype.kind not in "fiub":
            raise ValueError(f"{name} is not the array that the manifest lists")
        group, _, field = name.rpartition("/")
        groups.setdefault(group, {})[field] = array
    cause_model = CauseModel(*(groups["causes"][field] for field in CauseModel._fields))
    if len(cause_model.values) != len(manifest.codebook.causes):
        raise ValueError("the arrays belong to another model")
    kind, study, codebook = METHODS[manifest.method], msgspec.convert(manifest.study, Study), manifest.codebook
    children = tuple(Child.from_arrays(groups[f"edges/{n}"]) for n in range(len({child for _, child in study.edges})))
    rest = kind.from_arrays(groups["without_overlap"]) if codebook.without_overlap else None
    method = kind.from_arrays(groups["method"])
    return Fitted(
        study,
        codebook,
        cause_model,
        children,
        manifest.method,
        method,
        rest,
        manifest.recipe,
        manifest.seed,
        manifest.versions,
    )
