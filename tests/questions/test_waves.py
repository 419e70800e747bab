"""A file with a row for each person and wave, of which the study keeps one."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import iconet


@pytest.fixture(scope="module")
def waves(people):
    later = people.with_columns(pl.col("strain") + 5, wave=2)
    return pl.concat([people.with_columns(wave=1), later]).sort("person", "wave")


@pytest.fixture(scope="module")
def fitted(waves, study):
    return iconet.fit(waves, study | {"keep": {"wave": 1}}, quiet=True)


def test_an_average_is_over_the_rows_that_the_study_keeps(fitted, waves, people):
    for ask in (lambda data: fitted.effect(data, {"sleep": 0}, case="strain>12"), fitted.population):
        found = ask(waves)
        assert found["note"].str.contains("without the 1,200 rows that the study's `keep` leaves out").all()
        assert_frame_equal(found.drop("note"), ask(people).drop("note"))


def test_the_command_says_once_which_rows_it_used(run, fitted, waves):
    fitted.save("m.iconet"), waves.write_csv("p.csv")
    assert run("population", "m.iconet", "p.csv").out.count("without the 1,200 rows") == 1


def test_other_waves_are_averaged_when_they_are_plainly_asked_for(fitted, waves):
    assert fitted.effect(waves.filter(wave=2), {"sleep": 0})["note"].str.contains("no row passes").all()
    both = fitted.effect(waves, {"sleep": 0}, by="wave").filter(outcome="strain")
    assert both.select("group", "people").rows() == [(1, 1200), (2, 1200)]
    assert both["note"].str.contains("1,200 ids have several rows").all()


def test_every_row_gets_its_own_answer_and_those_not_kept_say_so(fitted, waves):
    notes = fitted.what_if(waves.head(2), {"sleep": 0}).filter(outcome="phq9")["note"]
    assert notes.str.contains("`keep` leaves this row out").to_list() == [False, True]


def test_a_persons_sheet_is_of_the_row_that_is_kept(fitted, waves, people, tmp_path):
    for name, table in (("waves.html", waves), ("one.html", people)):
        fitted.report(table, tmp_path / name, id="0007")
    assert (tmp_path / "waves.html").read_bytes() == (tmp_path / "one.html").read_bytes()
