"""Past a limit comes a refusal that gives it, before the work."""

import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import iconet
from iconet import _limits
from iconet.questions._levers import Lever, Menu


def refused(limit):
    return pytest.raises(iconet.InputError, match=f"{limit.what}, and {limit.most:,} is the most")


def test_each_limit_is_in_the_docs(root):
    page = (root / "docs/scale.md").read_text("utf-8")
    limits = {name: each for name, each in vars(_limits).items() if isinstance(each, _limits.Limit)}
    assert [name for name, limit in limits.items() if f"| {limit.most:,}" not in page] == []


def test_too_many_columns(tmp_path):
    names = [f"q{n}" for n in range(_limits.COLUMNS.most + 1)]
    (tmp_path / "wide.csv").write_text(",".join(names) + "\n" + ",".join("1" * len(names)))
    with refused(_limits.COLUMNS):
        iconet.read(tmp_path / "wide.csv")


@pytest.mark.parametrize(("role", "limit"), [("causes", _limits.CAUSES), ("outcomes", _limits.OUTCOMES)])
def test_too_many_causes_or_outcomes(people, role, limit):
    with refused(limit):
        iconet.fit(people, **{"causes": ["a"], "outcomes": ["y"]} | {role: [f"q{n}" for n in range(limit.most + 1)]})


@pytest.mark.parametrize(
    ("causes", "levels", "outcomes", "limit"),
    [(1, 251, 1, _limits.NOMINAL_LEVELS), (7, 240, 1, _limits.LEVELS), (3, 200, 20, _limits.EFFECTS)],
)
def test_too_many_levels(causes, levels, outcomes, limit):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({f"x{j}": [f"town {n}" for n in rng.permutation(3000) % levels] for j in range(causes)})
    scores = pl.DataFrame(rng.normal(size=(3000, outcomes)), orient="row")
    with refused(limit):
        iconet.fit(table.hstack(scores), causes=table.columns, outcomes=scores.columns)


def test_a_nominal_cause_with_a_hundred_well_filled_levels_is_fitted():
    rng = np.random.default_rng(0)
    country, (sleep, noise) = rng.integers(100, size=3000), rng.normal(size=(2, 3000))
    table = pl.DataFrame({"country": [f"land {n}" for n in country], "sleep": sleep, "y": country % 3 + sleep + noise})
    model = iconet.fit(table, causes=["sleep"], adjust=["country"], outcomes=["y"], quiet=True)
    assert model.effect(table, shift={"sleep": 1})["mean_change"][0] == pytest.approx(1, abs=0.06)


def test_too_many_strata():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(_limits.STRATA.most + 1, 3)), ["x", "y", "s"])
    with refused(_limits.STRATA):
        iconet.fit(table, {"strata": "s", "causes": {"x": {}}, "outcomes": {"y": {}}})


def test_too_many_nodes(people):
    with refused(_limits.NODES):
        iconet.discover(people, causes=[f"q{n}" for n in range(201)])


def test_too_many_plans_are_counted_and_not_listed():
    with refused(_limits.PLANS):
        Menu.of([Lever(j, None, (0, 0), 1, 64, 1) for j in range(300)], 3)


def test_too_many_rows_for_excel(run, default_model, people):
    default_model.save("m.iconet")
    people.drop("person").sample(1_100_000, with_replacement=True, seed=0).write_parquet("p.parquet")
    assert "1,048,575 is the most" in run("predict", "m.iconet", "p.parquet", "--out", "r.xlsx", status=2).err


def test_a_file_too_large_to_be_a_study(tmp_path):
    (tmp_path / "s.toml").write_text("#" * 2_100_000)
    with refused(_limits.STUDY_KB):
        iconet.Study.load(tmp_path / "s.toml")


def swollen(path, megabytes):
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("more", "w") as part,
    ):
        for _ in range(megabytes + 1):
            part.write(bytes(10**6))
    return path


def workbook(path, stray=None):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"]), sheet.write_row(1, 0, [1, 2])
        sheet.write("XFD1048576", stray, book.add_format({"bold": True}))
    return path


def test_a_model_that_unpacks_to_too_much(default_model, tmp_path):
    default_model.save(tmp_path / "m.iconet")
    with refused(_limits.MODEL_MB):
        iconet.load(swollen(tmp_path / "m.iconet", _limits.MODEL_MB.most))


def test_a_workbook_that_unpacks_to_too_much(tmp_path):
    with refused(_limits.WORKBOOK_MB):
        iconet.read(swollen(workbook(tmp_path / "w.xlsx"), _limits.WORKBOOK_MB.most))


def test_a_stray_cell_in_a_far_corner_is_refused_and_mere_formatting_there_is_not(tmp_path):
    with refused(_limits.SHEET_CELLS):
        iconet.read(workbook(tmp_path / "w.xlsx", "x"))
    assert iconet.read(workbook(tmp_path / "w.xlsx")).table.rows() == [(1, 2)]
