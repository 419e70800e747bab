import polars as pl
import pytest


def mean_changes(model, people, **change):
    return (
        model.what_if(people, **change)
        .group_by("outcome", maintain_order=True)
        .agg(pl.mean("change"))["change"]
        .to_numpy()
    )


def test_an_effect_is_the_mean_over_everyone(default_model, people):
    effect = default_model.effect(people, set={"sleep": 0})
    assert effect.columns[:5] == ["outcome", "group", "people", "people_changed", "mean_change"]
    assert effect.row(0)[:4] == ("phq9", "all", len(people), people["sleep"].ne_missing(0).sum())
    assert effect["mean_change"].to_numpy() == pytest.approx(
        mean_changes(default_model, people, set={"sleep": 0}), rel=0.2
    )


def test_versus_compares_two_settings(model, people):
    people = people.drop_nulls()
    effect = model.effect(people, set={"smokes": 1}, versus={"smokes": 0})
    on, off = (mean_changes(model, people, set={"smokes": value}) for value in (1, 0))
    assert effect["mean_change"].to_numpy() == pytest.approx(on - off, rel=0.25)
    assert (effect["people_changed"] == len(people)).all()
    assert (model.effect(people, set={"sleep": 1}, versus={"sleep": 1})["people_changed"] == 0).all()


def test_by_gives_each_group_its_own_mean_and_keeps_people_with_none(default_model, people):
    effect = default_model.effect(people, set={"sleep": 0}, by="region")
    assert effect.filter(outcome="ease")["group"].to_list() == ["north", "south", "west", None]
    assert effect["people"].sum() == 3 * len(people)
    south = mean_changes(default_model, people.filter(region="south"), set={"sleep": 0})
    assert effect.filter(group="south")["mean_change"].to_numpy() == pytest.approx(south, rel=0.35)


def test_by_takes_a_column_outside_the_study(model, people):
    table = people.with_columns(site=pl.int_range(pl.len()) % 2).to_pandas()
    assert model.effect(table, set={"sleep": 0}, by="site")["group"].tolist() == [0, 1] * 3


def test_population_moves_each_changeable_cause_to_its_ends_or_levels(default_model, people):
    values = dict(default_model.population(people).filter(outcome="phq9").group_by("cause").agg("value").rows())
    low, high = map(float, values.pop("income"))
    assert (low, high) == (-2.2, 2.2)  # The tenth from each end, −2.25 and 2.33, rounded inward.
    assert values == {
        "sleep": ["0", "4"],
        "smokes": ["0", "1"],
        "pain": ["0", "3"],
        "region": ["north", "south", "west"],
    }


def test_population_counts_a_change_from_one_percent_among_people_not_there_yet(model, people):
    people = people.drop_nulls()
    row = model.population(people).filter(cause="sleep", value="0", outcome="phq9").row(0, named=True)
    moved = model.what_if(people.filter(pl.col("sleep").ne_missing(0)), set={"sleep": 0}).filter(outcome="phq9")[
        "change"
    ]
    assert row["people_changed"] == len(moved)
    assert 0 < row["decreased"] < 1
    shares = [(moved <= -0.27).mean(), (moved.abs() < 0.27).mean(), (moved >= 0.27).mean()]
    assert [row[key] for key in ("decreased", "same", "increased")] == pytest.approx(shares)
    assert row["mean_among_changed"] == pytest.approx(moved.mean(), rel=0.2)


def test_a_level_held_by_under_ten_people_gets_a_note_and_no_estimate(default_model, people):
    rare = default_model.population(people).filter(cause="pain", value="3")
    assert rare["decreased", "same", "increased", "mean_among_changed"].count().row(0) == (0, 0, 0, 0)
    assert rare["note"].str.contains("4 people").all()


def test_population_infers_each_persons_state_once_for_the_shares_and_at_most_once_for_the_means(
    model, people, monkeypatch
):
    kind, rows = type(model.fitted.estimator), []
    abduce = kind.abduce
    monkeypatch.setattr(kind, "abduce", lambda self, x, y: rows.append(len(x)) or abduce(self, x, y))
    model.population(people.drop_nulls())
    assert sum(rows) / len(people.drop_nulls()) in (1, 2)
