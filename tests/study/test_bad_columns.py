"""A column that no model could use gets a message that names it, and an odd but usable one the right answer."""

import numpy as np
import polars as pl
import pytest

import iconet

PEOPLE = 300


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    (a, b), (own, factor, first, second) = rng.integers(0, 5, (2, PEOPLE)), rng.normal(size=(4, PEOPLE))
    town = rng.choice(list("pqrstu"), PEOPLE)
    return pl.DataFrame({"a": a, "b": b, "c": own, "town": town, "y": a + own + factor + first, "z": factor + second})


ROW = pl.int_range(pl.len())
UNUSABLE = {
    "all missing": pl.lit(None, pl.Float64),
    "of no type": pl.lit(None),
    "all NaN": pl.lit(np.nan),
    "empty text": pl.lit(""),
    "constant": pl.lit(3),
    "constant text": pl.lit("yes"),
    "seldom answered": pl.when(ROW < 5).then("c"),
    "a copy": pl.col("a"),
    "a recoded copy": 10 - 2 * pl.col("a"),
    "one infinite": pl.when(ROW == 7).then(np.inf).otherwise(pl.col("c") ** 2),
    "all infinite": pl.lit(-np.inf),
    "one huge": pl.when(ROW == 7).then(1e300).otherwise(pl.col("c") ** 2),
    "all huge": pl.col("c") ** 3 * 1e300,
    "beyond whole numbers": pl.col("c") ** 3 * 1e20,
    "all tiny": pl.col("c") ** 3 * 1e-300,
    "dates": pl.date(2020, 1, pl.col("a") + 1),
    "lists": pl.concat_list("a", "b"),
    "free text": pl.format("answer {}", ROW),
}


@pytest.mark.parametrize("kind", UNUSABLE)
@pytest.mark.parametrize("role", ["causes", "outcomes"])
@pytest.mark.parametrize("work", [iconet.fit, iconet.discover])
def test_an_unusable_column_is_named(table, kind, role, work):
    study = {"causes": {"a": {}, "b": {}}, "outcomes": {"y": {}}}
    study[role]["odd"] = {}
    with pytest.raises(iconet.InputError, match=r"\bodd\b"):
        work(table.with_columns(odd=UNUSABLE[kind]), study, quiet=True)


@pytest.mark.parametrize("kind", [kind for kind in UNUSABLE if not kind.startswith("one ")])  # Those are slips to mend.
def test_an_unusable_column_that_is_not_asked_for_does_no_harm(run, table, kind):
    table.with_columns(odd=UNUSABLE[kind]).write_parquet("p.parquet")
    run("init", "p.parquet")
    edges = iconet.discover("p.parquet", outcomes=["y", "z"], bootstrap=0, quiet=True).edges
    assert ("a", "y") in edges.select("source", "target").rows()


@pytest.mark.parametrize(
    ("odd", "others"),
    [(pl.col("a") + pl.col("b"), "a, b"), (pl.col("town").is_in(["p", "q"]), "town")],
    ids=["a total beside its parts", "a region beside its towns"],
)
def test_a_cause_that_follows_from_several_others_is_refused_unless_all_are_only_adjusted_for(table, odd, others):
    table, names = table.with_columns(odd=odd), [*others.split(", "), "odd"]
    with pytest.raises(iconet.InputError, match="follows from") as refusal:
        iconet.fit(table, causes=["c", *names], outcomes=["y", "z"])
    assert all(f" {name}" in str(refusal.value) for name in names)
    model = iconet.fit(table, causes=["c"], adjust=names, outcomes=["y", "z"], quiet=True)
    assert model.effect(table, shift={"c": 1})["mean_change"][0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (1, 1e12)])
def test_a_cause_in_odd_units_gets_the_same_effect(table, unit, origin):
    def found(table, step):
        model = iconet.fit(table, causes=["a", "c"], outcomes=["y", "z"], quiet=True)
        return model.effect(table, shift={"c": step}).select("mean_change", "low", "high").to_numpy()

    assert found(table.with_columns(c=pl.col("c") * unit + origin), unit) == pytest.approx(found(table, 1), abs=0.01)


@pytest.mark.parametrize("people", [0, 1, 19])
def test_too_few_people_are_counted(table, people):
    with pytest.raises(iconet.InputError, match=f"y is known for {people} pe"):
        iconet.fit(table.head(people), causes=["a"], outcomes=["y", "z"])


def test_the_fewest_people_get_a_wide_but_right_answer(table):
    model = iconet.fit(table.head(20), causes=["a"], outcomes=["y", "z"], quiet=True)
    low, high = model.effect(table.head(20), set={"a": 4}, versus={"a": 0}).select("low", "high").row(0)
    assert low < 4 < high


@pytest.mark.parametrize("column", ["income", "sleep", "strain"])
def test_infinity_among_the_people_asked_about_is_named(default_model, people, column):
    with pytest.raises(iconet.InputError, match=f"'{column}' holds inf"):
        default_model.what_if(people.head(3).with_columns(pl.lit(np.inf).alias(column)), set={"smokes": 0})
