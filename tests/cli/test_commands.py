import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.cli._cache import use_compile_cache
from iconet.cli._demo import _new_folder


@pytest.fixture
def files(run, default_model, people):
    default_model.save("m.iconet")
    people.write_csv("p.csv")
    return "m.iconet", "p.csv"


def test_help_does_not_import_jax_or_polars():
    code = "import sys; from iconet.cli import main; main(['--help']); assert not {'jax', 'polars'} & set(sys.modules)"
    assert "whatif" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("arguments", "ask"),
    [
        (
            ["whatif", "--set", "sleep=Never,region=south"],
            lambda m, p: m.what_if(p, set={"sleep": 0, "region": "south"}),
        ),
        (
            ["whatif", "--shift", "income=-0.5", "--at-most", "pain=1"],
            lambda m, p: m.what_if(p, shift={"income": -0.5}, at_most={"pain": 1}),
        ),
        (
            ["effect", "--set", "smokes=1", "--versus", "smokes=0", "--by", "region"],
            lambda m, p: m.effect(p, set={"smokes": 1}, versus={"smokes": 0}, by="region"),
        ),
        (["twins", "--set", "sleep=0"], lambda m, p: m.twins(p, set={"sleep": 0})),
        (["population"], iconet.Model.population),
        (["predict"], iconet.Model.predict),
        (["factor"], iconet.Model.factor),
    ],
)
def test_a_command_writes_what_python_returns(run, files, model, people, arguments, ask):
    model.save(files[0])
    printed = run(arguments[0], *files, *arguments[1:], "--out", "r.parquet")
    assert_frame_equal(pl.read_parquet("r.parquet"), ask(model, people))
    assert "Adjusted for: age." in printed.out
    assert "r.parquet" in printed.err


def test_one_person_is_picked_by_their_id_as_text(run, files):
    printed = run("whatif", *files, "--set", "sleep=0", "--id", "0007", "--out", "r.parquet")
    assert pl.read_parquet("r.parquet")["id"].to_list() == ["0007"] * 3
    assert "Held fixed: income, smokes, region, pain." in printed.out


def test_scores_carry_the_id_column_that_is_named(run, files):
    Path("s.toml").write_text("[outcomes.ease]")
    run("score", "p.csv", "--study", "s.toml", "--id-column", "person", "--out", "r.parquet")
    assert pl.read_parquet("r.parquet")["id"][7] == "0007"


def test_fit_takes_columns_in_place_of_a_study(run, files):
    printed = run(
        "fit", "p.csv", "--causes", "sleep,region", "--adjust", "age", "--outcomes", "strain,ease", "--out", "n.iconet"
    )
    assert "Form chosen: straight-line effects" in printed.out
    assert iconet.load("n.iconet").study.causes["age"].fixed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["whatif", "m.iconet", "p.csv"], "Say what to change"),
        (["whatif", "m.iconet", "p.csv", "--set", "sleep"], "CAUSE=VALUE"),
        (["whatif", "m.iconet", "p.csv", "--set", "sleep=0", "--set", "sleep=1"], "twice"),
        (["whatif", "m.iconet", "p.csv", "--set", "sleep=9"], "cannot be"),
        (["whatif", "m.iconet", "p.csv", "--set", "sleep=0", "--id", "7"], "Nobody in p.csv has the id 7"),
        (["predict", "p.csv", "m.iconet"], "not an iconet model"),
        (["predict", "m.iconet", "none.csv"], "Cannot read none.csv"),
        (["predict", "m.iconet", "p.csv", "--out", "./p.csv"], "one of this command's inputs"),
        (["predict", "m.iconet", "p.csv", "--out", "no/r.csv"], "folder does not exist"),
        (["population", "m.iconet", "p.csv", "--plot", "h.gif"], ".png"),
        (["fit", "p.csv", "--out", "n.iconet"], "at least one cause"),
        (["fit", "p.csv", "--causes", "sleep", "--outcomes", "ease", "--method", "x", "--out", "n.iconet"], "unknown"),
        (["fit", "p.csv", "--causes", "sleep", "--outcomes", "ease", "--epochs", "9", "--out", "n"], "method 'paper'"),
        (["fit", "p.csv", "--method", "paper", "--epochs", "0", "--out", "n"], "whole number above 0"),
        (["discover", "p.csv", "--plot", "g.gif"], ".dot"),
        (["discover", "p.csv", "--write-study", "m.iconet"], "may hold your edits"),
        (["reproduce", "case-study", "p.csv"], "needs all items of the WHOQOL-BREF"),
        (["fit", "p.csv"], "--out"),
        (["whatiff"], "whatiff"),
    ],
)
def test_a_mistake_is_a_sentence_and_exit_status_2(run, files, arguments, message):
    before = Path("p.csv").read_bytes()
    printed = run(*arguments, status=2)
    assert message in printed.err
    assert not printed.out
    assert Path("p.csv").read_bytes() == before


def test_the_demo_shows_two_alike_people_beside_the_truth(run):
    printed = run("demo").out
    assert "simulated" in printed
    rows = [line.split() for line in printed.splitlines() if re.match(r" *P\d{4}", line)]
    survey = iconet.read("iconet-demo/survey.csv").table.filter(pl.col("id").is_in([row[0] for row in rows]))
    assert (len(survey), survey.n_unique([*iconet.Study.load("iconet-demo/study.toml").causes])) == (2, 1)
    assert abs(float(rows[0][4]) - float(rows[1][4])) > 1
    found, true = map(float, re.findall(r"is ([-+]\d+\.\d+)", printed))
    assert found == pytest.approx(true, rel=0.15)
    for command in re.findall(r"iconet (?!serve)(\w+ iconet-demo.*)", printed):
        assert run(*command.split()).out
    assert Path("iconet-demo/heatmap.png").read_bytes().startswith(b"\x89PNG")
    assert printed.rstrip().endswith("report.html. Open it in a browser.")
    assert _new_folder(Path("iconet-demo")).name == "iconet-demo-2"


def test_a_terminal_gets_a_progress_bar(files):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "iconet", "predict", *files]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"})
    shown = os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    assert b"Predicting" in shown


def test_a_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    import jax

    settings = {}
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(jax.config, "update", settings.__setitem__)
    use_compile_cache()
    folder = Path(settings.pop("jax_compilation_cache_dir"))
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    use_compile_cache()
    assert "jax_compilation_cache_dir" not in settings


def test_a_command_that_fits_nothing_imports_no_jax(run, model, people):
    model.save("m.iconet")
    people.write_csv("p.csv")
    commands = ["whatif m.iconet p.csv --set sleep=0", "population m.iconet p.csv", "factor m.iconet p.csv"]
    calls = "; ".join(f"main({command.split()})" for command in commands)
    code = f"import sys; from iconet.cli import main; {calls}; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
