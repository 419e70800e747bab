"""What a cell is taken for: an id, a number, ticked options or a gap."""

import csv
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import iconet
from iconet.presentation import save_table
from iconet.reading import as_survey
from iconet.study import as_study, prepare


def written(path, *rows, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return path


ID = st.text(st.sampled_from("0011.,e"), min_size=1, max_size=5) | st.sampled_from(
    ["NA", "nan", "-3", "9" * 17, "9" * 20]
)


@given(st.lists(ID, min_size=1, max_size=6, unique=True), st.sampled_from(["id", "code"]), st.booleans())
@example(["1.1", "1.10"], "code", False)
@example(["1.0", "2.0"], "code", False)
@example(["7", "007", "1,000", "1000", "1e3"], "id", True)
def test_any_distinct_ids_survive_reading_joining_and_writing(tmp_path, ids, name, is_named):
    first = written(tmp_path / "a.csv", [name, "x"], *([id, n] for n, id in enumerate(ids)))
    second = written(tmp_path / "b.csv", ["y", name], *([n + 0.5, id] for n, id in reversed([*enumerate(ids)])))
    survey = iconet.read(first, second, id=name if is_named else None)
    scores = iconet.score(survey, {"scales": {"x": {"range": [0, 9]}, "y": {"range": [0, 9]}}}, quiet=True)
    for path in (tmp_path / "out.csv", tmp_path / "out.xlsx", tmp_path / "out.parquet"):
        save_table(scores, path)
        rows = iconet.read(path).table.select(pl.col("id").cast(pl.String), "x", "y").rows()
        assert rows == [(id, n, n + 0.5) for n, id in enumerate(ids)]


def test_ids_join_across_formats_only_where_none_can_have_changed(tmp_path):
    pl.DataFrame({"id": [1.0, 7.0], "x": [1, 2]}).write_parquet(tmp_path / "a.parquet")
    for ids in (["1", "7", "007"], ["1.0", "7.0"]):
        other = written(tmp_path / "b.csv", ["id", "y"], *([id, n] for n, id in enumerate(ids)))
        assert iconet.read(tmp_path / "a.parquet", other).table["y"].to_list() == list(range(len(ids)))
    with pytest.raises(iconet.InputError, match="leading zeros"):
        iconet.read(tmp_path / "a.parquet", written(tmp_path / "b.csv", ["id", "y"], ["1", 0], ["7.00", 1]))


def test_a_column_that_was_read_as_numbers_cannot_become_the_id(tmp_path):
    path, study = (
        written(tmp_path / "f.csv", ["code", "x"], ["1.1", 0], ["1.10", 1]),
        {"id": "code", "scales": {"x": {}}},
    )
    with pytest.raises(iconet.InputError, match="read the file with id='code'"):
        iconet.score(iconet.read(path), study)
    assert iconet.score(iconet.read(path, id="code"), study, quiet=True)["id"].to_list() == ["1.1", "1.10"]


@pytest.mark.parametrize("ticked", [["1", "2", "1,2"], ["0", "2", "0,2"], ["4,2", "0,2", "1,2"], ["1,2", "3", "1,2,3"]])
@pytest.mark.parametrize("separator", ",;")
def test_ticked_options_are_categories_whatever_another_column_holds(tmp_path, ticked, separator):
    rows = ([ticked[n % 3], f"{18 + n},{n % 10}"] for n in range(60))
    survey = iconet.read(written(tmp_path / "f.csv", ["x", "bmi"], *rows, delimiter=separator))
    assert survey.table["bmi"][1] == 19.1
    drafted = tomllib.loads(iconet.draft(survey, outcomes="bmi", causes="x"))
    for study in (as_study(None, ["x"], [], ["bmi"]), as_study(drafted)):
        cause = prepare(survey, study).codebook.causes[0]
        assert (cause.nominal, cause.held) == (True, (20, 20, 20))


@pytest.mark.parametrize("numbers", [[4.5, 5, 6.5, 4, 6], [1.2, 2.2, 1, 2], [22.4, 19.7], [1.3, 2.7, 3.9, 4.6]])
def test_decimals_are_not_taken_for_ticked_options(tmp_path, numbers):
    path = written(tmp_path / "f.csv", ["x", "y"], *([f"{n:g}".replace(".", ","), 1] for n in numbers), delimiter=";")
    assert iconet.read(path).column("x").to_list() == numbers


def test_another_columns_comma_makes_no_thousand_of_a_decimal(tmp_path):
    survey = iconet.read(written(tmp_path / "f.csv", ["dose", "hours"], ["1.234", "7,5"], ["2.345", "8,5"]))
    with pytest.raises(iconet.InputError, match="a decimal or over a thousand"):
        survey.column("dose")


@pytest.mark.parametrize(
    ("cells", "age", "read"),
    [
        (["north", "NA", "south"], 30, ["north", None, "south"]),
        (["EU", "NA", "AS"], 30, ["EU", "NA", "AS"]),
        (["north", "NA", "south"], "", ["north", "NA", "south"]),
    ],
    ids=["from R", "among codes", "where gaps are empty"],
)
def test_na_among_words_is_a_gap_unless_the_file_shows_otherwise(tmp_path, cells, age, read):
    path = written(tmp_path / "f.csv", ["region", "age"], *zip(cells, [20, age, 40], strict=True))
    assert iconet.read(path).table["region"].to_list() == read


@pytest.fixture(scope="module")
def table():
    x, y = np.random.default_rng(0).integers(0, 4, (2, 80))
    return pd.DataFrame({"x": x, "y": x + y, "z": y + np.arange(80) % 3})


def test_a_columns_name_is_never_a_pattern(tmp_path, table):
    table = table.rename(columns={"x": "^a.*$"})
    table.to_csv(tmp_path / "f.csv", index=False)
    table.to_parquet(tmp_path / "f.parquet")
    study = {"scales": {"s": {"items": ["^a.*$", "z"], "range": [0, 9]}, "a": {"column": "^a.*$"}}}
    for data in (table, pl.from_pandas(table), tmp_path / "f.csv", tmp_path / "f.parquet"):
        assert iconet.score(data, study, quiet=True)["s"].to_list() == (table["^a.*$"] + table["z"]).to_list()
        assert "[causes.a]" in iconet.draft(data, outcomes="y", causes="^a.*$")
        with pytest.raises(iconet.InputError, match="Rename the column"):
            iconet.fit(data, causes=["^a.*$"], outcomes=["y"])


def test_pandas_multiindex_and_sparse_columns_are_read(table):
    nested = table.set_axis(pd.MultiIndex.from_tuples([("x", ""), ("y", "t1"), ("y", "t2")]), axis="columns")
    assert list(as_survey(nested).columns) == ["x", "y_t1", "y_t2"]
    assert as_survey(table.astype(pd.SparseDtype(int, 0))).table.equals(as_survey(table).table)


def test_a_question_with_a_comma_is_one_column(run, table):
    table.set_axis(["Sleep", "Lately, how sad?", "Worry"], axis="columns").to_csv("f.csv", index=False)
    run("init", "f.csv", "--outcomes", "Lately, how sad?,Worry", "--causes", "Sleep")
    assert list(iconet.Study.load("study.toml").outcomes) == ["Lately, how sad?", "Worry"]
