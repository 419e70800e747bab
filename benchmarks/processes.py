"""Whole processes, timed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ICONET = [sys.executable, "-m", "iconet"]


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # at its peak
    output: str


def environment(cache: Path | None) -> dict[str, str]:
    """`cache` is the folder for the command's compiled code. With none, it keeps none."""
    own = {"XDG_CACHE_HOME": str(cache)} if cache else {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    return os.environ | own | {"PYTHONPATH": str(Path(__file__).parent)}


def process(*command: object, cache: Path | None = None, **variables: str) -> Run:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        child = subprocess.Popen([*map(str, command)], env=environment(cache) | variables, stdout=output, stderr=log)
        gigabytes, seconds = peak_of(child), time.perf_counter() - started
        output.seek(0), log.seek(0)
        if child.returncode:
            raise RuntimeError(log.read().decode())
        return Run(seconds, gigabytes, output.read().decode())


def peak_of(child: subprocess.Popen) -> float:
    """Wait for it to end. The peak is never below this process's own size when it started the child."""
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
