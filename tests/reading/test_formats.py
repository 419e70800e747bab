"""Every format gives the same table, with what its file says about the columns."""

import bz2
import datetime as dt
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import rdata
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pyarrow import feather

import iconet

FROM_R = Path(__file__).parent / "from-r"


def zipped(table, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/answers.csv", table.write_csv())
        archive.writestr("__MACOSX/._answers.csv", "\0")


def in_parts(table, path):
    path.mkdir()
    for number, part in enumerate(table.iter_slices(1)):
        part.write_parquet(path / f"part.{number}.parquet")
    (path / "_SUCCESS").touch()


def compressed(compress):
    return lambda table, path: path.write_bytes(compress(table.write_csv().encode()))


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "txt": lambda table, path: table.write_csv(path, separator=";", decimal_comma=True),
    "csv.gz": compressed(gzip.compress),
    "csv.bz2": compressed(bz2.compress),
    "csv.xz": compressed(lzma.compress),
    "csv.zst": compressed(lambda content: pa.compress(content, "zstd", asbytes=True)),
    "zip": zipped,
    "xlsx": pl.DataFrame.write_excel,
    "parquet": pl.DataFrame.write_parquet,
    "folder": in_parts,
    "feather": lambda table, path: feather.write_feather(table.to_arrow(), path),
    "rds": lambda table, path: rdata.write_rds(
        path, table.to_pandas().astype({"ID": "string[python]", "B": "category"})
    ),
    "sav": lambda table, path: pyreadstat.write_sav(table.to_pandas(), path),
    "por": lambda table, path: pyreadstat.write_por(table.to_pandas(), path),
    "dta": lambda table, path: pyreadstat.write_dta(table.to_pandas(), path),
    "xpt": lambda table, path: pyreadstat.write_xport(table.to_pandas(), path),
}
WORDS = ["Not at all", "Several days", "More than half the days", "Nearly every day"]
ROW = st.tuples(st.none() | st.integers(0, 3), st.sampled_from(WORDS), st.sampled_from([0.125, 1.5, 19.25, -3.0]))


@settings(max_examples=6)
@given(st.lists(ROW, min_size=2, max_size=12).filter(lambda rows: rows[0][0] is not None))
def test_a_table_gives_the_same_scores_in_every_format(tmp_path_factory, rows):
    table = pl.DataFrame(rows, ["A", "B", "C"], orient="row").with_columns(ID=pl.format("1.{}", pl.int_range(pl.len())))
    scales = {"phq": {"instrument": "PHQ-2", "items": ["A", "B"]}, "c": {"column": "C", "range": [-5, 50]}}
    study, folder = {"id": "ID", "scales": scales}, tmp_path_factory.mktemp("formats")
    for kind, write in WRITERS.items():
        write(table, folder / f"answers.{kind}")
        assert_frame_equal(
            iconet.score(folder / f"answers.{kind}", study, quiet=True), iconet.score(table, study, quiet=True)
        )


@pytest.mark.parametrize("name", ["people.rds", "workspace.RData", "people.parquet", "people.feather"])
def test_rs_factors_and_labels_are_carried(name):
    survey = iconet.read(FROM_R / name, sheet="people")
    table = survey.table.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String)).fill_nan(None)
    assert table.row(0) == ("1.1", 1, 1.5, True, "b", "z", 1, 1, "M", dt.date(2021, 3, 1), dt.time(22, 30))
    assert table.row(2) == ("é", 3, None, False, None, None, None, None, "M", dt.date(2021, 3, 3), dt.time(1))
    assert survey.labels == {"weight": "How heavy?", "level": "How high?"}
    assert survey.value_labels == {
        "level": {1: "Low", 2: "High"},
        "agrees": {1: "No", 2: "Yes"},
        "sex": {"M": "Male", "F": "Female"},
    }
    assert (survey.missing, survey.orders) == ({"agrees": [9, 99]}, {"grade": ["z", "m", "a"]})


def test_labels_that_arrow_compressed_are_carried():
    assert iconet.read(FROM_R / "long-label.parquet").labels["a"].startswith("Why? Why?")


def test_a_workspace_with_several_tables_needs_a_choice():
    with pytest.raises(iconet.InputError, match="'people', 'other'"):
        iconet.read(FROM_R / "workspace.RData")
    survey = iconet.read(FROM_R / "workspace.RData", sheet="other")
    assert survey.table.rows() == [(1, -1), (2, 0), (3, 1)]
    assert "nested" in survey.notes[0]


def test_labels_survive_a_tagged_gap_and_letters_for_codes():
    assert iconet.read(FROM_R / "people.dta").value_labels == {"level": {1: "Low", 2: "High"}}
    assert iconet.read(FROM_R / "people.sav").value_labels["sex"] == {"M": "Male", "F": "Female"}


def test_an_spss_time_of_25_hours_stays_so():
    scores = iconet.score(FROM_R / "people.sav", {"scales": {"bedtime": {}}}, quiet=True)
    assert scores["bedtime"].to_list() == [22.5, 25, 1, None]


def test_an_ordered_category_in_parquet_keeps_its_order_and_folders_give_columns(tmp_path):
    grades = pd.Categorical(["z", "a", "m", "a"], ["z", "m", "a"], ordered=True)
    pd.DataFrame({"grade": grades, "wave": [1, 1, 10, 2]}).to_parquet(tmp_path / "parts", partition_cols=["wave"])
    scores = iconet.score(tmp_path / "parts", {"scales": {"grade": {}, "wave": {}}}, quiet=True)
    assert scores["grade", "wave"].rows() == [(0, 1), (2, 1), (2, 2), (1, 10)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.7\n1,2\n3,4\n", "format is unknown"),
        (b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(3000), "format is unknown"),
        (b"SQLite format 3\0" + bytes(500), "format is unknown"),
        (b'[{"a": 1, "b": 2},\n{"a": 2, "b": 3}]', "format is unknown"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "cut short"),
        ((FROM_R / "people.rds").read_bytes()[:-30], "cut short"),
        (gzip.decompress((FROM_R / "people.rds").read_bytes())[:-30], "cut short"),
        ((FROM_R / "people.feather").read_bytes()[:-30], "Cannot read"),
    ],
    ids=range(8),
)
def test_an_unknown_or_broken_file_is_called_that(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(iconet.InputError, match=message):
        iconet.read(tmp_path / "file")


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("iconet.reading._compressed.UNPACKED_MB", iconet._limits.UNPACKED_MB._replace(most=1))
    (tmp_path / "f.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 10**6))
    with pytest.raises(iconet.InputError, match="unpacks to"):
        iconet.read(tmp_path / "f.csv.gz")


def sheet_of(path, rows, formats=()):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for at, shown in enumerate(formats):
            sheet.set_column(at, at, None, book.add_format({"num_format": shown}))
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbooks_number_is_never_read_again_as_text(tmp_path, decimal):
    rows = [["dose", "hours", "both", "pay"], [1.234, "7,5", 1.234, "1.234"], [2.5e-7, "8", "6,5", "2.000,50"]]
    table = iconet.read(sheet_of(tmp_path / "b.xlsx", rows), decimal=decimal).table
    assert table.rows() == [(1.234, 7.5, 1.234, 1234), (2.5e-7, 8, 6.5, 2000.5)]


def test_a_workbook_of_german_text_has_its_thousands(tmp_path):
    path = sheet_of(tmp_path / "b.xlsx", [["pay", "hours", "age"], ["1.234", "7,5", 30], ["980", "8", 40]])
    assert iconet.read(path).column("pay").to_list() == [1234, 980]


def test_a_workbooks_times_and_durations_are_hours(tmp_path):
    path = sheet_of(tmp_path / "b.xlsx", [["up", "fast"], [7.5 / 24, 25 / 24], [6 / 24, 0.5]], ["hh:mm", "[h]:mm"])
    assert iconet.score(path, {"scales": {"up": {}, "fast": {}}}, quiet=True)["up", "fast"].rows() == [
        (7.5, 25),
        (6, 12),
    ]


@pytest.mark.parametrize(("real", "spam"), [(0, 40), (32, 9), ("IP-Adresse", "Umfragevorschau")])
def test_an_anonymised_german_qualtrics_workbook_loses_its_labels_and_spam(tmp_path, real, spam):
    rows = [
        ["StartDate", "Status", "RecordedDate", "Q1"],
        ["Startdatum", "Beantwortungstyp", "Aufzeichnungsdatum", "Wie oft?"],
        ["01.02.2024", real, "01.02.2024", "nie"],
        ["01.02.2024", spam, "01.02.2024", "oft"],
    ]
    survey = iconet.read(sheet_of(tmp_path / "q.xlsx", rows))
    assert (survey.table["Q1"].to_list(), survey.labels["Q1"], len(survey.left_out)) == (["nie"], "Wie oft?", 1)


def test_another_surveys_status_leaves_nobody_out(tmp_path):
    (tmp_path / "f.csv").write_text("StartDate,EndDate,Status\n2020-01-01,2020-02-01,1\n2020-01-01,2020-02-01,2\n")
    assert iconet.read(tmp_path / "f.csv").size == 2
