"""The examples in the docs run."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import polars as pl

import iconet
from iconet.study import instruments
from iconet.study._spec import Cause, Discovery, Outcome


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run_python(page):
    Path("example.py").write_text("\n".join(blocks(page, "python")))
    return runpy.run_path("example.py")


def test_the_examples_run_on_the_demo(run, root, monkeypatch):
    run("demo")
    monkeypatch.chdir("iconet-demo")
    for page in ("README.md", "docs/questions.md", "docs/graph.md", "docs/clinic.md"):
        assert isinstance(run_python(root / page)["model"], iconet.Model)
    commands = re.findall(r"uv run iconet (?!demo|serve)(.*)", "".join(blocks(root / "README.md", "console")))
    assert len(commands) > 2
    for command in commands:
        assert run(*shlex.split(command)).out


def test_the_nhanes_files_are_joined_as_the_page_says(run, root, data):
    Path("nhanes").mkdir()
    for path in data.glob("nhanes/*.XPT"):
        shutil.copyfile(path, Path("nhanes") / path.name)
    shutil.copyfile(data / "exports/sas_nhanes_dpq_2007.xpt", "nhanes/DPQ_E.XPT")
    run_python(root / "docs/nhanes.md")
    joined = pl.read_csv("nhanes_2005_2008.csv", infer_schema_length=None)
    assert (len(joined), joined["SLQ080"].count()) == (5334 + 1000, 5334)


def test_the_study_page_has_a_valid_example_and_every_key(root):
    page = root / "docs/study.md"
    assert iconet.Study.from_dict(tomllib.loads(blocks(page, "toml")[0])).causes
    keys = {
        *Cause.__struct_fields__,
        *Outcome.__struct_fields__,
        *Discovery.__struct_fields__,
        "population",
        "edges",
        "weight",
        "strata",
        "clusters",
    }
    assert [key for key in keys if f"`{key}`" not in page.read_text("utf-8")] == []


def test_every_instrument_and_scale_is_listed(root):
    names = {name for instrument, scales in instruments().items() for name in (instrument, *scales)} - {"total"}
    assert [name for name in names if name not in (root / "docs/instruments.md").read_text("utf-8")] == []
