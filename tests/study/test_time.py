"""A study with `time`: whose each row is, when it was answered, and which answers it uses."""

import datetime as dt

import msgspec
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import iconet
from iconet.reading import as_survey
from iconet.study import Codebook, Cohort, Study, arranged, prepare

PEOPLE, WAVES = 40, 4


def long_table(people=PEOPLE, waves=WAVES):
    rng, (person, wave) = np.random.default_rng(0), np.divmod(np.arange(people * waves), waves)
    x, y = rng.integers(0, 5, (2, people * waves))
    return pl.DataFrame({"id": person + 100, "wave": wave + 1, "x": x, "y": y, "age": 20 + person % 30})


def study_of(causes=None, **keys):
    return Study.from_dict({"id": "id", "time": "wave", "causes": causes or {"x": {}}, "outcomes": {"y": {}}} | keys)


def prepared(table, causes=None, **keys):
    return prepare(as_survey(table), study_of(causes, **keys))


def asked(fitted, table, causes=None, **keys):
    """New data, coded by a codebook that has been through its file."""
    codebook = msgspec.json.decode(msgspec.json.encode(fitted.codebook, enc_hook=np.generic.item), type=Codebook)
    return codebook.code(arranged(as_survey(table), study_of(causes, **keys), codebook.id))


def relabelled(names):
    return long_table().with_columns(pl.col("wave").replace_strict(dict(enumerate(names, 1))))


def test_rows_keep_their_order_and_know_their_person():
    table = long_table().sample(fraction=1, shuffle=True, seed=1)
    found = prepared(table)
    assert_array_equal(found.coded.waves.person, table["id"] - 100)
    assert_array_equal(found.coded.waves.time, table["wave"])
    assert_array_equal(found.coded.design.clusters, table["id"] - 100)
    assert found.codebook.people == len(found.people.weights) == PEOPLE


@pytest.mark.parametrize(
    "names",
    [
        ["T1", "T2", "T3", "T10"],
        ["baseline_arm_1", "week_6_arm_1", "month_3_arm_1", "final_visit_arm_1"],
        ["Pre", "Mid", "Post", "Follow-up"],
        ["pretest", "posttest", "3-month follow-up", "12-month follow-up"],
        ["January", "March", "April", "August"],
    ],
    ids=lambda names: names[0],
)
def test_words_count_steps(names):
    assert prepared(relabelled(names).reverse()).coded.waves.time[:4].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("names", [["red", "green", "blue", "grey"], ["pre", "week 6", "post", "week 30"]])
def test_words_with_no_plain_order_must_be_listed(names):
    with pytest.raises(iconet.InputError, match=r"waves = \["):
        prepared(relabelled(names))
    assert prepared(relabelled(names), waves=names).coded.waves.time[:4].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("way", [None, "%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y-%m-%dT%H:%M:%SZ"])
def test_dates_measure_days(way):
    days = [dt.datetime(2021, 3, 1), dt.datetime(2021, 3, 2), dt.datetime(2021, 3, 15), dt.datetime(2021, 4, 1)]
    table = relabelled([day.strftime(way) if way else day for day in days])
    found = prepared(table)
    assert np.diff(found.coded.waves.time[:4]).tolist() == [1, 13, 17]
    assert_array_equal(asked(found, table.head(2)).waves.time, found.coded.waves.time[:2])
    assert not found.codebook.clock.times


def test_dates_that_could_be_either_way_round_are_refused():
    with pytest.raises(iconet.InputError, match="either way round"):
        prepared(relabelled(["01/02/2021", "01/03/2021", "01/04/2021", "01/05/2021"]))


def test_a_list_counts_steps_and_new_times_find_their_place():
    table = long_table().with_columns(day=(pl.col("wave") + 1) // 2, beep=pl.col("wave") % 2 * -4 + 5)
    keys = {"time": ["day", "beep"]}
    found = prepared(table, {"x": {}, "age": {"starts": 2}}, **keys)
    assert found.coded.waves.time[:4].tolist() == [0, 1, 2, 3]
    assert found.codebook.starts.tolist() == [-np.inf, 2]
    new = pl.DataFrame({"id": 1, "day": [9, 1, 2, 3], "beep": [1, 3, 5, 1], "x": 1, "y": 1, "age": 30})
    assert asked(found, new, **keys).waves.time.tolist() == [5, 0.5, 3, 4]
    assert asked(found, new, **keys).waves.given[0] == "9, 1"


def test_a_later_visit_follows_the_known_ones():
    found = prepared(relabelled(["visit 1", "visit 2", "visit 3", "visit 4"]))
    new = pl.DataFrame({"id": 1, "wave": ["visit 10", "Visit 4", "visit 5"], "x": 1, "y": 1})
    assert asked(found, new).waves.time.tolist() == [5, 3, 4]
    with pytest.raises(iconet.InputError, match="none of the waves"):
        asked(found, new.head(1).with_columns(wave=pl.lit("extra")))


def test_a_pandas_table_may_be_indexed_by_id_and_time():
    indexed = long_table().to_pandas().set_index(["id", "wave"])
    found = prepare(as_survey(indexed, "id", study_of().columns()), study_of())
    assert_array_equal(found.coded.waves.time, long_table()["wave"])


def test_a_repeated_id_and_time_is_an_error():
    with pytest.raises(iconet.InputError, match="id 100 has several rows for wave 1"):
        prepared(pl.concat([long_table(), long_table().head(1)]))


def test_one_new_row_needs_no_id_or_time_but_several_need_both():
    found, table = prepared(long_table()), long_table()
    assert asked(found, table.drop("id", "wave")).waves.time[0] == WAVES
    for column, message in (("id", "no id column"), ("wave", "needs its time")):
        with pytest.raises(iconet.InputError, match=message):
            asked(found, table.drop(column))


def test_a_lag_counts_steps_and_a_missed_one_is_a_gap():
    table, causes = relabelled([0, 3, 6, 12]), {"x": {"lag": 1}}
    found = prepared(table, causes)
    x = table["x"].to_list()
    assert_array_equal(found.coded.causes[:5, 0], [np.nan, *x[:3], np.nan])
    assert_array_equal(found.coded.waves.next_causes[:4, 0], x[:4])
    new = pl.DataFrame({"id": 1, "wave": [0, 6, 12, 18], "x": [0, 1, 2, 3], "y": 1})
    assert_array_equal(asked(found, new, causes).causes[:, 0], [np.nan, np.nan, 1, 2])


def test_a_lag_among_times_that_nobody_shares_is_refused():
    table = long_table().with_columns(wave=pl.col("wave") + pl.col("id") / 1000)
    with pytest.raises(iconet.InputError, match="a column that people share"):
        prepared(table, {"x": {"lag": 1}})


@pytest.mark.parametrize("row", ["the first", "one with no time"])
def test_what_was_asked_once_holds_for_all_of_a_persons_rows(row):
    table = long_table().with_columns(weight=pl.col("id") / 100, consent=pl.col("id") % 10 > 0)
    once = ["age", "weight", "consent"]
    sparse = table.with_columns(pl.when(pl.col("wave") == 1).then(pl.col(once)))
    if row == "one with no time":
        sparse = pl.concat([table.filter(wave=1).select("id", *once), table.drop(once)], how="diagonal")
    whole, found = (
        prepared(each, {"x": {}, "age": {"fixed": True}}, weight="weight", keep={"consent": True})
        for each in (table, sparse)
    )
    assert found.codebook.people == 36
    assert_array_equal(found.coded.causes, whole.coded.causes)
    assert_array_equal(found.people.weights, whole.people.weights)


def test_a_cause_asked_in_some_waves_keeps_its_gaps():
    table = long_table().with_columns(x=pl.when(pl.col("wave") % 2 == 0).then("x"))
    assert np.isnan(prepared(table).coded.causes[::2]).all()


def test_many_rows_of_one_person_do_not_put_their_answers_in_the_model():
    alone = pl.col("id") == 100
    table = long_table(waves=30).with_columns(
        job=pl.when(alone).then(pl.lit("astronaut")).otherwise(pl.format("job {}x", pl.col("id") % 2)),
        pay=pl.when(alone).then(98_765).otherwise(pl.col("id") * 37),
    )
    codebook = prepared(table, {"x": {}, "job": {"kind": "nominal"}, "pay": {}}).codebook
    assert "astronaut" not in str(codebook)
    assert "98765" not in str(codebook)


@pytest.mark.parametrize("by", [["id", "wave"], ["wave", "id"]])
def test_parts_and_samples_hold_whole_people(by, monkeypatch):
    for module in ("_sample", "_timeline"):
        monkeypatch.setattr(f"iconet.study.{module}.PART", 130)
    table = long_table(people=100).sort(by)
    found = prepared(table)
    assert found.codebook.people == len(found.people.weights) == 100
    parts = list(found.everyone)
    assert len(parts) == 4
    for part in [found.coded, found.everyone.some(50), *parts]:
        assert set(np.bincount(part.waves.person)) <= {0, WAVES}
        assert_array_equal(part.waves.person, table["id"][part.waves.place] - 100)
        assert_array_equal(part.causes[:, 0], table["x"][part.waves.place])
    assert sorted(np.concatenate([part.waves.place for part in parts])) == list(range(len(table)))


def test_an_average_has_each_person_in_one_cluster():
    table = long_table()
    cohort = Cohort.averaged(as_survey(table), study_of(), prepared(table).codebook)
    assert cohort.design.units().freedom == PEOPLE - 1
    assert not cohort.remarks


@pytest.mark.parametrize("has_id", [True, False])
def test_a_wide_file_is_read_as_its_long_one(has_id):
    table = long_table().filter(~((pl.col("wave") == 3) & (pl.col("id") % 3 == 0)))
    wide = table.pivot("wave", index=["id", "age"], values=["x", "y"], separator="_t")
    keys = {"wide": {f"*_t{wave}": wave for wave in (1, 2, 3, 4)}} | ({} if has_id else {"id": None})
    wide, causes = wide if has_id else wide.drop("id"), {"x": {}, "age": {"fixed": True}}
    found, long = prepared(wide, causes, **keys), prepared(table, causes).coded
    for coded in (found.coded, asked(found, wide, causes, **keys)):
        assert_array_equal(coded.causes, long.causes)
        assert_array_equal(coded.waves.person, long.waves.person)
        assert coded.waves.given.equals(long.waves.given)


@pytest.mark.parametrize("keys", [{"causes": {"x": {"lag": 1}}}, {"causes": {"x": {"starts": 1}}}, {"waves": ["a"]}])
def test_keys_that_need_a_time_say_so(keys):
    with pytest.raises(iconet.InputError, match="needs the study's `time`"):
        Study.from_dict(keys)
