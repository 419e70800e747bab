import csv
import json
import zipfile
from xml.etree import ElementTree

import fastexcel
import polars as pl
import pytest

import iconet
from iconet.presentation import heatmaps, save_chart, save_table, show

RISKY = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "{=A1}", "http://example.org", "007"]
TABLE = pl.DataFrame({"id": RISKY, "=change": [-1.5] * 7, "long": [12345678901234567] * 7})


def test_text_in_a_csv_cannot_run_and_numbers_stay_numbers(tmp_path):
    save_table(TABLE, tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert header[1] == "'=change"
    assert [row[0] for row in rows] == [f"'{text}" for text in RISKY[:4]] + RISKY[4:]
    assert {row[1] for row in rows} == {"-1.5"}


def test_text_in_a_workbook_stays_as_it_is(tmp_path):
    save_table(TABLE, tmp_path / "t.xlsx")
    assert fastexcel.read_excel(tmp_path / "t.xlsx").load_sheet(0).to_polars().equals(TABLE.cast({"long": pl.String}))
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_json_and_parquet_hold_the_table_unchanged(tmp_path):
    save_table(TABLE, tmp_path / "t.json")
    save_table(TABLE, tmp_path / "t.parquet")
    assert (
        json.loads((tmp_path / "t.json").read_text())
        == pl.read_parquet(tmp_path / "t.parquet").to_dicts()
        == TABLE.to_dicts()
    )


def test_an_unknown_kind_of_file_is_refused(tmp_path):
    with pytest.raises(iconet.InputError, match=r"\.csv, \.parquet"):
        save_table(TABLE, tmp_path / "t.doc")


def test_the_heatmap_shows_the_shares_and_keeps_labels_as_text(tmp_path):
    row = {"cause": "<script>x</script>", "answer": None, "outcome": "mood"}
    rows = [
        row | {"value": 0, "decreased": 0.634, "increased": 0.02},
        row | {"value": 4, "decreased": None, "increased": None},
    ]
    save_chart(heatmaps({"": pl.DataFrame(rows)}), tmp_path / "h.svg")
    texts = set(ElementTree.parse(tmp_path / "h.svg").getroot().itertext())
    assert {"<script>x</script> = 0", "63%", "2%", "n/a", "mood"} <= texts


def test_words_from_a_file_do_not_steer_the_terminal(capsys):
    show("[red]a[/red]\x1b[2J", pl.DataFrame({"[b]": ["[/oops]\x1b]0;x"]}))
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert all(text in printed for text in ("[red]a[/red]", "[b]", "[/oops]"))
