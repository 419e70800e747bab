"""`init` drafts a study of all the waves, however the file lays them out."""

import re
import tomllib

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import iconet
from iconet.reading import as_survey
from iconet.study import as_study, prepare, with_waves

PEOPLE = 40
ROLES = {"outcomes": ["mood"], "causes": ["sleep"], "adjust": ["age"]}


@pytest.fixture(scope="module")
def long():
    rng, (person, wave) = np.random.default_rng(0), np.divmod(np.arange(3 * PEOPLE), 3)
    sleep, mood = rng.integers(0, 5, (2, 3 * PEOPLE))
    return pl.DataFrame({"id": person + 100, "wave": wave + 1, "sleep": sleep, "mood": mood, "age": 20 + person % 30})


def drafted(data, **roles):
    return tomllib.loads(iconet.draft(data, **(ROLES | roles)))


def coded(data, study):
    return prepare(as_survey(data, study.get("id")), with_waves(as_study(study), None, None)).coded


def assert_is_the_long_table(found, long):
    assert_array_equal(np.c_[found.causes, found.observed], long["sleep", "age", "mood"])
    assert_array_equal(found.waves.person, long["id"] - 100)
    assert (np.diff(found.waves.time.reshape(PEOPLE, 3)) > 0).all()


@pytest.mark.parametrize(
    ("change", "time"),
    [
        (lambda t: t, "wave"),
        (lambda t: t.rename({"id": "code", "wave": "Visit No"}), "Visit No"),
        (lambda t: t.rename({"wave": "x"}), "x"),
        (lambda t: t.with_columns(when=pl.date(2020, "wave", 1 + pl.col("id") % 28)).drop("wave"), "when"),
        (lambda t: t.with_columns(beep=pl.col("wave") % 2, day=pl.col("wave") // 2).drop("wave"), ["day", "beep"]),
        (
            lambda t: t.with_columns(session=pl.col("wave") % 2, day=pl.col("wave") // 2).drop("wave"),
            ["day", "session"],
        ),
        (
            lambda t: t.with_columns(
                time=pl.format("1{}:30", 2 * pl.col("wave") % 5), date=pl.date(2020, 1, 1 + pl.col("wave") // 3)
            ).drop("wave"),
            ["date", "time"],
        ),
    ],
)
def test_a_long_file_gets_its_time(long, change, time):
    study = drafted(table := change(long))
    assert study["time"] == time
    assert_is_the_long_table(coded(table, study), long)


def test_a_draft_can_still_keep_one_wave(long):
    study = tomllib.loads(iconet.draft(long, **ROLES).replace("# keep", "keep"))
    found = coded(long, study)
    assert (found.waves, found.observed[:, 0].tolist()) == (None, long.filter(wave=1)["mood"].to_list())


def test_waves_with_no_plain_order_are_left_to_the_user(long):
    table = long.with_columns(pl.col("wave").replace_strict({1: "red", 2: "green", 3: "blue"}))
    text = iconet.draft(table, **ROLES)
    with pytest.raises(iconet.InputError, match="earliest first"):
        coded(table, tomllib.loads(text))
    assert_is_the_long_table(coded(table, tomllib.loads(text.replace("# waves", "waves"))), long)


def widened(long, names):
    waves = [
        long.filter(wave=at + 1).select(pl.col(c).alias(name.format(c)) for c in ("sleep", "mood"))
        for at, name in enumerate(names)
    ]
    return pl.concat([long.filter(wave=1)["id", "age"], *waves], how="horizontal")


@pytest.mark.parametrize(
    ("names", "times"),
    [
        (["{}_t1", "{}_t2", "{}_t3"], [1, 2, 3]),
        (["W1_{}", "W2_{}", "W10_{}"], [1, 2, 10]),
        (["{}T0", "{}T1", "{}T2"], [0, 1, 2]),
        (["{}.pre", "{}.2m", "{}.8m"], [0, 2, 8]),
        (["{}", "{}_week_6", "{}_week_12"], [0, 6, 12]),
        (["{}_pre", "{}_post", "{}_fu"], ["pre", "post", "fu"]),
    ],
)
def test_a_wide_file_is_drafted_and_read_as_waves(long, names, times):
    table = widened(long, names)
    study = drafted(table := table.select(sorted(table.columns)))
    assert list(study["wide"].values()) == times
    assert_is_the_long_table(coded(table, study), long)


def test_an_instruments_items_are_found_across_waves():
    items = np.random.default_rng(0).integers(0, 4, (2, 1, PEOPLE)).repeat(7, 1)
    table = pl.DataFrame({f"gad7_t{t + 1}_{n + 1}": items[t, n] for t in range(2) for n in range(7)})
    scores = iconet.score(table, tomllib.loads(iconet.draft(table)), quiet=True)
    assert scores["id", "wave", "gad7"].rows()[:2] == [(0, 1, items[0, :, 0].sum()), (0, 2, items[1, :, 0].sum())]


def test_naming_one_waves_columns_drafts_one_row_each(long):
    table = widened(long, ["{}_t1", "{}_t2", "{}_t3"])
    assert "time" not in drafted(table, outcomes=["mood_t2"], causes=["sleep_t1"], adjust=["mood_t1"])
    assert coded(table, drafted(table, causes=["sleep_t1"])).causes[:3, 0].tolist() == [long["sleep"][0]] * 3
    assert "time" not in tomllib.loads(iconet.draft(pl.DataFrame({f"stai_t{n + 1}": [1, 2] for n in range(20)})))


def test_files_of_traits_and_of_other_answers_are_joined_to_the_waves(long, tmp_path):
    traits = pl.concat([long["id", "age"].unique(), pl.DataFrame({"id": [999], "age": [50]})])
    for name, table in {
        "a": long["id", "wave", "mood"],
        "b": long["id", "wave", "sleep"].reverse(),
        "c": traits,
    }.items():
        table.write_csv(tmp_path / f"{name}.csv")
    files = sorted(tmp_path.iterdir())
    found = coded(files, drafted(files))
    assert_is_the_long_table(found.only(found.ids.to_numpy() < 999), long)


def redcap(long, with_events):
    """Age is on a baseline form, sleep and mood on a form each, and pills on a repeating one that is not used."""
    base = long.filter(wave=1).select("id", "age")
    pills = long.select("id", redcap_repeat_instrument=pl.lit("pills"), redcap_repeat_instance="wave", pill=1)
    if with_events:
        event = pl.format(
            "{}_arm_{}", pl.col("wave").replace_strict({1: "red", 2: "green", 3: "blue"}), 1 + pl.col("id") % 2
        )
        visits = long.select("id", "sleep", "mood", redcap_event_name=event)
        rows = [base.with_columns(redcap_event_name=pl.format("enrol_arm_{}", 1 + pl.col("id") % 2)), visits]
        rows.append(
            pills.with_columns(redcap_event_name=visits["redcap_event_name"].gather(np.arange(len(long)) // 3 * 3 + 2))
        )
    else:
        forms = (
            long.select("id", c, redcap_repeat_instrument=pl.lit(c), redcap_repeat_instance="wave")
            for c in ("mood", "sleep")
        )
        rows = [base, pills, *forms]
    return pl.concat(rows, how="diagonal").sort("id", maintain_order=True).rename({"id": "record"})


@pytest.mark.parametrize("with_events", [False, True])
def test_redcaps_baseline_is_carried_to_its_repeats_and_events(long, with_events):
    table = redcap(long, with_events)
    study = drafted(table)
    assert study["time"] == ("redcap_event_name" if with_events else "redcap_repeat_instance")
    found = coded(table, study)
    assert_is_the_long_table(found.only(~np.isnan(found.observed[:, 0])), long)
    last = ["blue_arm_1", "blue_arm_2"] if with_events else 3
    one = coded(table, {key: study[key] for key in ("id", "causes", "outcomes")} | {"keep": {study["time"]: last}})
    assert_array_equal(np.c_[one.causes, one.observed], long.filter(wave=3)["sleep", "age", "mood"])


def test_a_cause_that_never_changes_is_offered_as_an_arm(long):
    text = iconet.draft(long.with_columns(arm=pl.col("id") % 2), outcomes=["mood"], causes=["arm", "sleep"])
    assert len(re.findall(r"randomised = true and the time from which it acts, such as starts = 2", text)) == 1


def test_one_persons_many_rows_do_not_put_their_answer_in_the_draft(long):
    table = pl.concat([long, long.with_columns(pl.col("wave") + 3)])
    job = pl.when(pl.col("id") == 100).then(pl.lit("astronaut")).otherwise(pl.format("job {}x", pl.col("id") % 2))
    assert "astronaut" not in iconet.draft(table.with_columns(job=job))


@pytest.mark.parametrize(
    ("name", "outcomes", "causes", "change", "time"),
    [
        ("open_play_fortnightly", "promis", "psqi_overall_quality", "psqi_overall_quality=Very good", "wave"),
        ("open_play_daily", "affective_valence", "sleep_diary_quality", "sleep_diary_quality=Very good", "wave"),
        ("geschwind_beeps", "sad", "event", "event=3", ("period", "day", "beep")),
    ],
)
def test_the_real_panels_go_from_init_to_effect_unedited(run, data, name, outcomes, causes, change, time):
    path = data / f"waves/{name}.csv"
    run("init", path, "--outcomes", outcomes, "--causes", causes)
    assert iconet.Study.load("study.toml").time == time
    run("fit", path, "--study", "study.toml", "--out", "m.iconet")
    run("effect", "m.iconet", path, "--set", change, "--out", "e.parquet")
    assert (pl.read_parquet("e.parquet")["mean_change"][0] > 0) == (outcomes == "affective_valence")
