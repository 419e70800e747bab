"""The model file: a zip of `manifest.json` and named NumPy arrays. docs/model-file.md describes the format."""

import io
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import msgspec
import numpy as np

from iconet._atomic import write_file
from iconet._errors import InputError, reason
from iconet._limits import MODEL_MB
from iconet._recipe import Recipe
from iconet.fitting._fitted import Fitted
from iconet.fitting._methods import DEFAULT, METHODS
from iconet.fitting._migration import Arrays, from_format_1, in_folders
from iconet.model import Child, Imputer, Support, Ties
from iconet.study import Codebook, Study

FORMAT, VERSION = "iconet-model", 2
_MANIFEST, _MANIFEST_MB = "manifest.json", 20
# A slip such as `--out wave2.csv` must not cost anyone their data.
_NOT_MODELS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav", ".dta", ".xpt", ".sas7bdat", ".parquet", ".toml")
# What zipfile, zlib, NumPy and msgspec raise on bytes that are not what they expect.
_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    OSError,
    RuntimeError,
    MemoryError,
    TokenError,
    msgspec.MsgspecError,
)


class _Heading(msgspec.Struct):
    format: str
    version: int


class _Contents(_Heading):
    method: str
    arrays: dict[str, tuple[int, ...]]  # each one's shape


class _Manifest(_Contents):
    recipe: Recipe
    seed: int
    versions: dict[str, str]
    study: dict[str, Any]
    codebook: Codebook
    discovered: bool = False


def save_fitted(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() in _NOT_MODELS:
        raise InputError(f"{path} is a name for data or a study, and not for a model. End it in .iconet.")
    write_file(path, packed(fitted))


def packed(fitted: Fitted) -> bytes:
    """The file's content."""
    arrays, content = fitted.arrays, io.BytesIO()
    size = sum(array.nbytes for array in arrays.values())
    MODEL_MB._replace(advice="Fit fewer causes or outcomes.").check(size // 10**6 + _MANIFEST_MB, "The model takes")
    study, shapes = msgspec.to_builtins(fitted.study), {name: array.shape for name, array in arrays.items()}
    how = fitted.recipe, fitted.seed, fitted.versions
    manifest = _Manifest(FORMAT, VERSION, fitted.method_name, shapes, *how, study, fitted.codebook, fitted.discovered)
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(_MANIFEST, "w") as member:
            member.write(msgspec.json.format(msgspec.json.encode(manifest, enc_hook=np.generic.item)))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return content.getvalue()


def load_fitted(path: str | os.PathLike[str]) -> Fitted:
    try:
        with Path(path).open("rb") as file:
            return unpacked(file, path)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {reason(error)}.") from error


def unpacked(file: BinaryIO, path: str | os.PathLike[str]) -> Fitted:
    try:
        with zipfile.ZipFile(file) as archive:
            return _unpack(archive, path)
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{path} is not an iconet model, or it is damaged. Make one with `iconet fit`.") from error


def _unpack(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Fitted:
    # No member gives more bytes than it declares.
    MODEL_MB.check(sum(member.file_size for member in archive.infolist()) // 10**6, f"{path} unpacks to")
    with archive.open(_MANIFEST) as member:
        text = member.read(_MANIFEST_MB * 10**6)
    heading = msgspec.json.decode(text, type=_Heading)
    if heading.format != FORMAT or heading.version < 1:
        raise ValueError("another program's manifest")
    if heading.version > VERSION:
        raise InputError(
            f"{path} was saved by a newer iconet, in format version {heading.version}. This one reads up to version "
            f"{VERSION}: upgrade it."
        )
    contents = msgspec.json.decode(text, type=_Contents)
    if contents.method not in METHODS:
        raise InputError(f"{path} uses the method {contents.method!r}, which needs a newer iconet.")
    arrays = {name: _read_array(archive, name, shape) for name, shape in contents.arrays.items()}
    if contents.version == 1:
        migrated, arrays = from_format_1(msgspec.json.decode(text), arrays)
        text = msgspec.json.encode(migrated)
    fitted = _assembled(msgspec.json.decode(text, type=_Manifest), in_folders(arrays))
    if not _is_whole(fitted):
        raise ValueError("its parts do not belong together")
    return fitted


def _read_array(archive: zipfile.ZipFile, name: str, shape: tuple[int, ...]) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        array, more = np.lib.format.read_array(member, allow_pickle=False), member.read(1)
    if more or array.shape != shape or array.dtype.kind not in "fiub":
        raise ValueError(f"{name} is not the array that the manifest lists")
    return array


def _assembled(manifest: _Manifest, folders: dict[str, Arrays]) -> Fitted:
    method, study = METHODS[manifest.method], msgspec.convert(manifest.study, Study)
    has_overlap, children = manifest.codebook.without_overlap is not None, []
    for number in range(len({child for _, child in study.edges})):
        edge, estimator = folders[f"edges/{number}"], DEFAULT.read(folders[f"edges/{number}/estimator"])
        children.append(Child(int(edge["position"]), edge["parents"], estimator))
    return Fitted(
        study=study,
        codebook=manifest.codebook,
        imputer=Imputer.from_arrays(folders["imputation"]),
        support=Support.from_arrays(folders["support"]),
        ties=Ties.from_arrays(folders["ties"]),
        children=tuple(children),
        estimator=method.read(folders["estimator"]),
        overlap_estimator=method.read(folders["without_overlap/estimator"]) if has_overlap else None,
        method_name=manifest.method,
        recipe=manifest.recipe,
        seed=manifest.seed,
        versions=manifest.versions,
        discovered=manifest.discovered,
    )


def _is_whole(fitted: Fitted) -> bool:
    """Whether the study, the codebook and the arrays speak of the same causes and outcomes."""
    codebook, study = fitted.codebook, fitted.study
    names = [[each.name for each in variables] for variables in (codebook.causes, codebook.outcomes)]
    sizes = len(fitted.imputer.bins), fitted.estimator.outcome_count
    agree = names == [[*study.causes], [*study.outcomes]] and sizes == tuple(map(len, names))
    agree &= np.array_equal(np.unique(fitted.ties.term_causes), range(len(study.causes)))
    return agree and codebook.tallies.keys() == {*study.causes, *study.outcomes} and fitted.is_finite
