"""Long jobs, run side by side and kept as they finish, so that an interrupted run resumes."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any, TypeAlias

import msgspec
import polars as pl

from iconet._atomic import make_folder, write_file
from iconet._errors import InputError
from iconet._work import Progress, one_blas_thread
from iconet.presentation import progress_bar, tell

#: Named tables, each as its rows.
Tables: TypeAlias = dict[str, list[dict[str, Any]]]
Job: TypeAlias = Callable[[Progress], Tables]


def run_jobs(jobs: Mapping[str, Job], folder: Path, settings: dict[str, Any]) -> dict[str, pl.DataFrame]:
    """Each table, with every job's rows in the order of the jobs. Only jobs with the same `settings` are resumed."""
    parts = _parts(folder, settings | {"iconet": version("iconet")})
    waiting = {name: job for name, job in jobs.items() if not (parts / f"{name}.json").exists()}
    tell(f"{len(jobs) - len(waiting)} of {len(jobs)} parts are done already. The results go to {folder}.")
    shares, stop = dict.fromkeys(waiting, 0.0), Event()

    def run(name: str) -> None:
        def progress(share: float) -> None:
            if stop.is_set():
                raise CancelledError
            shares[name] = share
            overall(sum(shares.values()) / len(shares))

        progress(0)
        tables = jobs[name](progress)
        write_file(parts / f"{name}.json", msgspec.json.encode(tables))
        shares[name] = 1

    # Compiled code runs outside Python's lock, so threads are enough, and they compile each network only once.
    with (
        progress_bar("Reproducing") as overall,
        one_blas_thread(),
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        try:
            for done in as_completed([pool.submit(run, name) for name in waiting]):
                done.result()
        finally:
            stop.set()
    rows: Tables = {}
    for name in jobs:
        for table, more in msgspec.json.decode((parts / f"{name}.json").read_bytes(), type=Tables).items():
            rows.setdefault(table, []).extend(more)
    return {table: pl.DataFrame(each, infer_schema_length=None) for table, each in rows.items()}


def _parts(folder: Path, settings: dict[str, Any]) -> Path:
    parts, wanted = folder / "parts", msgspec.json.encode(settings)
    make_folder(parts)
    if not (record := parts / "settings.json").exists():
        write_file(record, wanted)
    if record.read_bytes() != wanted:
        raise InputError(
            f"{folder} holds a run with other data, another seed or another version. Choose another --out."
        )
    return parts
