"""Whatever goes wrong, no file is lost and no wrong model is returned."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import iconet
from iconet.fitting.factor import _objective
from iconet.presentation import save_table

resource = pytest.importorskip("resource")
EARLIER = "an earlier result"


@contextmanager
def room_for(size):
    """The system refuses to write any more, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def graph_of(people):
    return iconet.discover(people, causes=["sleep", "income"], outcomes=["strain"], bootstrap=0, quiet=True)


WRITERS = {
    **{f"r.{kind}": lambda _, p, path: save_table([p, p], path) for kind in ("csv", "parquet", "xlsx", "json")},
    **{f"g.{kind}": lambda _, p, path: graph_of(p).plot(path) for kind in ("dot", "svg", "png", "pdf")},
    "m.iconet": lambda model, _, path: model.save(path),
    "sheet.html": lambda model, people, path: model.report(people, path, id="0007"),
    "heatmap.svg": lambda model, people, path: model.population(people.head(50), plot=path),
    "s.toml": lambda _, people, path: graph_of(people).write_study(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_earlier_file_whole(default_model, people, tmp_path, name):
    WRITERS[name](default_model, people, path := tmp_path / name)
    size = path.stat().st_size
    path.write_text(EARLIER)
    with room_for(size // 2), pytest.raises(iconet.InputError, match=f"Cannot write .*{name}: File too large"):
        WRITERS[name](default_model, people, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == [EARLIER]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_command_that_is_stopped_while_writing_leaves_the_earlier_file_whole(people, tmp_path, name):
    people.write_csv(tmp_path / "p.csv")
    (tmp_path / "s.toml").write_text("[outcomes.ease]")
    (tmp_path / "r.csv").write_text(EARLIER)
    code = (
        "import os, signal; from iconet.cli import main; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"os.fsync = lambda _: signal.raise_signal(signal.{name}); "
        "main('score p.csv --study s.toml --out r.csv'.split())"
    )
    ended = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode in (-getattr(signal, name), 128 + getattr(signal, name))
    assert "Traceback" not in ended.stderr
    assert (tmp_path / "r.csv").read_text() == EARLIER
    assert len(list(tmp_path.glob("r.csv.*.part"))) == (name == "SIGKILL")


@pytest.mark.parametrize(
    "command",
    [
        "init p.csv --force --out {data}",
        "score p.csv --study s.toml --out {data}",
        "discover p.csv --out {data}",
        "discover p.csv --study s.toml --write-study s.toml",
        "fit p.csv --study s.toml --out {data}",
        "fit p.csv --study s.toml --out s.toml",
        *(f"{name} m.csv p.csv --out {{data}}" for name in ("predict", "factor", "population", "sensitivity", "check")),
        *(f"{name} m.csv p.csv --set sleep=0 --out {{data}}" for name in ("whatif", "effect", "twins")),
        "recourse m.csv p.csv --goal phq9<5 --out {data}",
        "predict m.csv p.csv --out m.csv",
        "population m.csv p.csv --plot {data}",
        "report m.csv p.csv --out {data}",
    ],
)
def test_no_command_writes_over_its_own_input_under_any_name(run, default_model, people, command):
    people.write_csv("p.csv")
    default_model.save("m.iconet")
    Path("m.iconet").rename("m.csv")
    Path("s.toml").write_text("[outcomes.ease]\n[causes.sleep]")
    Path("link.csv").symlink_to("p.csv"), os.link("p.csv", "twin.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for name in ("p.csv", Path("p.csv").resolve(), "link.csv", "twin.csv"):
        assert "one of this command's inputs" in run(*command.format(data=name).split(), status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_model_or_a_report_never_takes_the_place_of_data(default_model, people, tmp_path):
    people.write_csv(path := tmp_path / "p.csv")
    for write in (default_model.save, lambda path: default_model.report(path, path)):
        with pytest.raises(iconet.InputError, match=r"p\.csv"):
            write(path)
    assert path.read_text() == people.write_csv()


def test_a_pipe_or_a_device_is_not_replaced(default_model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(iconet.InputError, match="a folder or a device"):
        default_model.save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize("sound_calls", [0, 12, 30])
def test_a_fit_that_diverges_is_an_error_and_writes_no_model(run, people, monkeypatch, sound_calls):
    slopes, calls = _objective._with_gradient, iter(range(sound_calls))
    monkeypatch.setattr(
        _objective,
        "_with_gradient",
        lambda *given: [x * (np.nan if next(calls, None) is None else 1) for x in slopes(*given)],
    )
    people.write_csv("p.csv")
    assert (
        "diverged"
        in run(*["fit", "p.csv", "--causes", "sleep", "--outcomes", "strain", "--out", "m.iconet"], status=1).err
    )
    assert not Path("m.iconet").exists()


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_the_papers_networks_that_blow_up_are_an_error(people, study, small, rate):
    with pytest.raises(iconet.FitError):
        iconet.fit(people, study, **small | {"learning_rate": rate, "epochs": 3, "base_epochs": 3})
