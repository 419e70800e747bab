import polars as pl
import pytest

from iconet.presentation import show


@pytest.mark.parametrize(
    ("name", "values", "shown"),
    [
        ("mean_change", [-5.214, 0.004, 0.0], "-5.21 +0.0040 +0.00"),
        ("low", [12000.0, -0.00042, 0.25], "12000.00 -0.00042 0.25"),
        ("se", [0.5, 0.0123, 3.1e-7], "0.500 0.012 3.1e-07"),
        ("high", [3.0, -4e-16, float("inf")], "3.00 0.00 inf"),
        ("p", [2e-9, 0.0312, 1.0], "<0.001 0.031 1.000"),
        ("p_adjusted", [0.0, 0.001, None], "<0.001 0.001"),
        ("p_score", [0.0, 14.0], "0.00 14.00"),
        ("increased", [0.0, 0.0002, 0.9999, 1.0], "0.0% <0.1% >99.9% 100.0%"),
    ],
)
def test_numbers_keep_their_significant_digits(capsys, name, values, shown):
    show(pl.DataFrame({name: values}))
    assert capsys.readouterr().out.split("─")[-1].split() == shown.split()


def test_notes_that_do_not_fit_the_terminal_go_under_the_table(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    note = "income missing: filled from the other answers"
    show(pl.DataFrame({"id": ["a" * 30, "b", "c"], "note": [note, "", note]}))
    printed = capsys.readouterr().out
    assert printed.count("[1]") == 3
    assert printed.endswith(f"[1] {note}\n")
