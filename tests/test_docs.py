"""The examples in the docs run."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet
from iconet.cli import app, main
from iconet.presentation import side_by_side
from iconet.study import instruments
from iconet.study._spec import Cause, Discovery, Outcome

PAGES = ["tutorial", "commands", "python", "graph", "clinic", "scale", "waves"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run_python(page):
    Path("example.py").write_text("\n".join(blocks(page, "python")))
    return runpy.run_path("example.py")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    main(["demo", "--out", str(folder := tmp_path_factory.mktemp("demo"))])
    return folder


@pytest.fixture(scope="module")
def demo_with_waves(tmp_path_factory):
    main(["demo", "--waves", "--out", str(folder := tmp_path_factory.mktemp("waves"))])
    return folder


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_a_pages_examples_run_on_the_demo(run, root, request, page):
    """In their order. A TOML example that starts with a file's name is that file."""
    shutil.copytree(request.getfixturevalue("demo_with_waves" if "waves" in page else "demo"), ".", dirs_exist_ok=True)
    names, ran = {}, 0
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (root / page).read_text("utf-8"), re.DOTALL):
        commands = re.findall(r"^iconet (?!demo|serve|reproduce)(.*)", code, re.MULTILINE) * (language == "console")
        for command in commands:
            assert run(*shlex.split(command, comments=True)).out
        if language == "python":
            exec(code, names)
        if language == "toml" and (named := re.match(r"# (\S+\.toml)", code)):
            Path(named[1]).write_text(code, "utf-8")
        ran += len(commands) + (language == "python")
    assert ran


@pytest.mark.parametrize("folder", ["demo", "demo_with_waves"])
def test_the_dask_recipe_gives_the_answers_of_one_process(run, root, request, folder):
    shutil.copytree(request.getfixturevalue(folder), ".", dirs_exist_ok=True)
    people = iconet.read("survey.csv").table
    Path("people").mkdir()
    for number, part in enumerate(people.iter_slices(800)):
        part.write_parquet(f"people/{number}.parquet")
    (recipe,) = (code for code in blocks(root / "docs/scale.md", "python") if "dask" in code)
    assert "n_workers=2" in recipe
    Path("recipe.py").write_text(recipe)
    subprocess.run([sys.executable, "recipe.py"], check=True)
    expected = iconet.load("model.iconet").what_if(people, set={"poor_sleep": 0})
    found = pl.read_parquet("answers/*.parquet")
    assert_frame_equal(found, expected, check_exact=True, check_row_order="time" not in found)


def test_open_play_has_a_far_smaller_effect_within_people(run, root, data):
    shutil.copyfile(data / "waves/open_play_fortnightly.csv", "open_play_fortnightly.csv")
    found = run_python(root / "docs/open-play.md")
    sleep, (waves, one_wave, _) = side_by_side(found["model"].fitted).row(0, named=True), found["tested"].to_dicts()
    assert 0 < sleep["within_low"] < sleep["within_high"] < sleep["between_low"]
    assert one_wave["skill_high"] < 0 < waves["skill"]


def test_every_command_and_option_is_listed(run, root):
    page = (root / "docs/commands.md").read_text("utf-8")
    commands = [name for name in app if not name.startswith("-")]
    options = {
        name
        for command in commands
        for argument in (
            app[command].assemble_argument_collection(default_parameter=app.default_parameter)
            if command != "reproduce"
            else ()
        )
        for name in argument.names
        if argument.show and not argument.is_positional_only()
    }
    of_the_paper = (root / "docs/paper.md").read_text("utf-8")
    assert [name for name in commands if f"iconet {name}" not in page] == []
    assert [
        name for name in options if name not in page and f"`{name[2:].replace('-', '_')}`" not in of_the_paper
    ] == []


def test_every_public_name_is_listed(root):
    page = (root / "docs/python.md").read_text("utf-8")
    names = [*iconet.__all__, *(name for kind in (iconet.Model, iconet.Graph) for name in vars(kind) if name[0] != "_")]
    assert [name for name in names if not re.search(rf"[.`]{name}\b", page)] == []


def test_every_link_leads_to_a_file_and_a_heading(root):
    for page in [root / "README.md", *root.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], page.name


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
