"""Time and peak memory of every feature, through Python, the command and the HTTP API. See docs/benchmarks.md."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from http.client import HTTPConnection
from itertools import product
from pathlib import Path

from processes import ICONET, environment, peak_of, process
from tables import print_table

SEED = 900  # Profiling used others.
LONG = 30  # Seconds. A run that takes longer is nearly all work and no compiling, and is not repeated warm.
GOAL, ASK = "phq<10", "m.iconet d.csv"
# Each feature in Python, and as a command.
FEATURES = {
    "init": (None, "init d.csv --out draft.toml --force"),
    "score": ("iconet.score(data, study)", "score d.csv --study d.toml --out r.csv"),
    "discover": ("iconet.discover(data, study)", "discover d.csv --study d.toml"),
    "fit": ("iconet.fit(data, study)", "fit d.csv --study d.toml --out m.iconet"),
    "predict": ("model.predict(data)", f"predict {ASK} --out r.csv"),
    "factor": ("model.factor(data)", f"factor {ASK} --out r.csv"),
    "whatif": ("model.what_if(data, {'x1': 0})", f"whatif {ASK} --set x1=0 --out r.csv"),
    "twins": ("model.twins(data, {'x1': 0})", f"twins {ASK} --set x1=0"),
    "effect": (
        "model.effect(data, {'x1': 0}, by='x2', case='phq>=10')",
        f"effect {ASK} --set x1=0 --by x2 --case phq>=10",
    ),
    "population": ("model.population(data)", f"population {ASK}"),
    "sensitivity": ("model.sensitivity(data)", f"sensitivity {ASK}"),
    "recourse": (f"model.recourse(data, '{GOAL}')", f"recourse {ASK} --goal {GOAL} --out r.csv"),
    "check": ("model.check(data)", f"check {ASK}"),
    "report": ("model.report(data, 'r.html')", f"report {ASK} --out r.html"),
    "sheet": ("model.report(data, 'r.html', id='P1')", f"report {ASK} --out r.html --id P1"),
}
PYTHON = """
import sys, time
started, call, data, study = time.perf_counter(), sys.argv[1], "d.csv", "d.toml"
import iconet
model = iconet.load("m.iconet") if call.startswith("model") else None
for _ in range(2):
    eval(call)
    print(seconds := time.perf_counter() - started)
    if seconds > float(sys.argv[2]):
        break
    started = time.perf_counter()
"""
# DoWhy's gcm with its own defaults. It takes no gaps, and is asked for no intervals.
PEER = """
import time
started = time.perf_counter()
import polars as pl
from peers import gcm_auto
table = pl.read_csv("d.csv").drop("id").fill_null(strategy="mean")
x = table.select("^x.*$").to_numpy().astype(float)
y = table.select("stress", phq=pl.sum_horizontal("^phq.*$"), gad=pl.sum_horizontal("^gad.*$")).to_numpy()
answer = gcm_auto.fit(x, y.astype(float), 0)
print(time.perf_counter() - started)
started = time.perf_counter()
answer(x, y, x * [0, *[1] * (x.shape[1] - 1)])
print(time.perf_counter() - started)
"""
Timing = tuple[str, str, float, float | None, float]  # feature, interface, cold and warm seconds, peak GB


def through_python(feature: str, call: str) -> Timing:
    """Cold is a new process's first call, with its imports. Warm is its second."""
    run = process(sys.executable, "-c", PYTHON, call, LONG)
    cold, warm, *_ = [*map(float, run.output.split()), None]
    return feature, "Python", cold, warm, run.gigabytes


def through_command(feature: str, arguments: str) -> Timing:
    """Both are whole processes. The cold one finds no compiled code."""
    with tempfile.TemporaryDirectory() as cache:
        runs = [process(*ICONET, *arguments.split(), cache=Path(cache))]
        runs += [process(*ICONET, *arguments.split(), cache=Path(cache))] if runs[0].seconds <= LONG else []
    cold, warm, *_ = [*(run.seconds for run in runs), None]
    return feature, "command", cold, warm, max(run.gigabytes for run in runs)


def through_http() -> list[Timing]:
    """Cold is a call's first request, and warm the median of those for 20 more people."""
    started, command = time.perf_counter(), [*ICONET, "serve", *ASK.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(None), text=True) as server:
        port, token = re.search(r":(\d+)/\?token=(\S+)", server.stdout.readline()).groups()
        times, connection = {"serve": [time.perf_counter() - started]}, HTTPConnection("127.0.0.1", int(port))

        def call(name: str, path: str, body: object = None) -> bytes:
            started, headers = time.perf_counter(), {"Authorization": f"Bearer {token}"}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            content = (response := connection.getresponse()).read()
            times.setdefault(name, []).append(time.perf_counter() - started)
            if response.status != 200:
                raise RuntimeError(content)
            return content

        try:
            for person in range(21):
                call("page", f"/?id=P{person}"), call("model", "/api/model")
                answers = json.loads(call("person", f"/api/person?id=P{person}"))
                call("outlook", "/api/outlook", {"answers": answers, "set": {"x1": 4}})
                call("advice", "/api/advice", {"answers": answers, "goal": "phq drops 2"})
        finally:
            server.terminate()
        peak = peak_of(server)
    return [
        (name, "HTTP", cold, statistics.median(rest) if rest else None, peak) for name, (cold, *rest) in times.items()
    ]


def measured(features: list[str], interfaces: list[str]) -> Iterator[Timing]:
    """In a folder that holds the survey and its study."""
    if "fit" not in features or "command" not in interfaces:
        process(*ICONET, *FEATURES["fit"][1].split())
    for feature, (call, arguments) in ((name, FEATURES[name]) for name in FEATURES if name in features):
        if "command" in interfaces:
            yield through_command(feature, arguments)
        if call and "Python" in interfaces:
            yield through_python(feature, call)
    if "HTTP" in interfaces:
        yield from through_http()
    if "gcm" in interfaces:
        run = process(sys.executable, "-c", PEER)
        for feature, seconds in zip(("fit", "whatif"), run.output.split(), strict=True):
            yield feature, "gcm", float(seconds), None, run.gigabytes


def main() -> None:
    parser, ours = argparse.ArgumentParser(description=__doc__), ["Python", "command", "HTTP"]
    parser.add_argument("--people", type=int, nargs="+", default=[300, 10_000, 150_000])
    parser.add_argument("--causes", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--features", nargs="*", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--interfaces", nargs="+", choices=[*ours, "gcm"], default=ours)
    options, cells = parser.parse_args(), dict[str, dict[str, dict[str, str]]]()
    for causes, people in product(options.causes, options.people):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            process(sys.executable, "-m", "surveys", "d.csv", people, causes, SEED, 0.1)
            for feature, interface, cold, warm, peak in measured(options.features, options.interfaces):
                cell = f"{cold:.3g} / {'–' if warm is None else format(warm, '.3g')} / {peak:.1f}"
                cells.setdefault(interface, {}).setdefault(feature, {})[f"{people:,} × {causes}"] = cell
                print(people, causes, feature, interface, cell, file=sys.stderr, flush=True)
    for interface, features in cells.items():
        print(f"\n{interface}: cold seconds / warm seconds / peak GB, by people × causes")
        print_table([{"feature": feature} | row for feature, row in features.items()], 2)


if __name__ == "__main__":
    main()
