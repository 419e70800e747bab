"""A long table is not taken for so many people, even where nobody names its id."""

import numpy as np
import polars as pl
import pytest

import iconet

ROLES = {"causes": ["x"], "outcomes": ["y"], "quiet": True}


def long_table(name="ID", people=50, waves=3):
    x, y = np.random.default_rng(0).normal(size=(2, people * waves))
    person, wave = np.divmod(np.arange(people * waves), waves)
    return pl.DataFrame({name: person + 100, "wave": wave, "x": x, "y": y})


@pytest.mark.parametrize("kind", [lambda table: table, pl.DataFrame.to_pandas, lambda t: t.to_pandas().set_index("ID")])
@pytest.mark.parametrize("work", [iconet.fit, iconet.discover])
def test_repeats_get_the_question_that_init_asks(work, kind):
    with pytest.raises(iconet.InputError, match=r"(?s)ID is not one per row: 50 ids.*keep = \{ wave = 0 \}"):
        work(kind(long_table()), **ROLES)


def test_the_command_asks_too(run):
    long_table().write_csv("long.csv")
    printed = run("fit", "long.csv", "--causes", "x", "--outcomes", "y", "--out", "m.iconet", status=2)
    assert "ID is not one per row" in printed.err


@pytest.mark.parametrize(
    "table",
    [
        long_table("id", waves=60),
        long_table("participant_id", people=8, waves=30),
        long_table("Subject").with_row_index("id"),
        long_table("record_id").with_columns(record_id=pl.when(pl.col("record_id") > 100).then("record_id")),
    ],
    ids=["a diary", "few people", "numbered rows", "a blank id"],
)
def test_other_long_tables_are_found(table):
    with pytest.raises(iconet.InputError, match="is not one per row"):
        iconet.fit(table, **ROLES)


@pytest.mark.parametrize(
    "table",
    [
        long_table("household_id"),
        long_table("number"),
        long_table("Age of participant"),
        long_table("study_id", people=10, waves=15),
        long_table("subject", people=5, waves=30),
        long_table("ID").with_row_index("person_id"),
    ],
    ids=lambda table: table.columns[0],
)
def test_a_column_that_merely_repeats_stops_no_fit(table):
    assert "A model of 150 people" in str(iconet.fit(table, **ROLES))


@pytest.mark.parametrize(("keys", "rows"), [({"keep": {"wave": 1}}, 50), ({"clusters": "ID"}, 150)])
def test_a_study_can_settle_the_repeats(keys, rows):
    model = iconet.fit(long_table(), {"causes": {"x": {}}, "outcomes": {"y": {}}} | keys, quiet=True)
    assert model.fitted.codebook.people == rows
