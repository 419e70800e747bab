from itertools import combinations, product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import iconet
from iconet.questions import Change, Counterfactuals, Goal, groups
from iconet.questions._support import unsupported
from iconet.simulate import FlowWorld, LikertWorld

LOWER = {"better": "lower"}
STUDY = {
    "causes": {
        "sleep": LOWER,
        "alone": LOWER | {"cost": 1.5},
        "walks": {"better": "higher", "max_steps": 2},
        "drink": LOWER,
        "hours": {"target": [7, 9]},
        "pills": {},
    },
    "outcomes": {"mood": LOWER | {"range": [0, 30]}, "worry": LOWER},
}


def scores(table):
    """Drinking less helps the mood and feeds worry. Pills go with a worse mood."""
    x = table.select(
        1.2 * pl.col("sleep")
        + pl.col("alone")
        - 0.8 * pl.col("walks")
        + (pl.col("hours") - 8).abs()
        + 3 * pl.col("pills")
    )
    pushed = x.to_series() * (0.25 * table["factor"]).exp() + 2 * table["factor"]
    mood = (4 + pushed + 1.5 * table["drink"] + table["noise"]).round().clip(0, 30)
    return table.with_columns(mood=mood, worry=pushed / 2 - 2 * table["drink"] + table["more"])


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 6000
    causes = pl.DataFrame(rng.integers(0, 4, (n, 4)), ["sleep", "alone", "walks", "drink"], orient="row")
    hidden = pl.DataFrame(rng.normal(size=(n, 3)), ["factor", "noise", "more"], orient="row")
    return scores(causes.hstack(hidden).with_columns(hours=rng.integers(4, 12, n), pills=rng.integers(0, 2, n)))


@pytest.fixture(scope="module")
def fitted(table):
    return iconet.fit(table, STUDY, quiet=True)


@pytest.fixture(scope="module")
def plans(fitted, table):
    return fitted.recourse(table.head(2800), "mood<10")


def parsed(plan):
    return {name: float(value) for name, value in (step.split("=") for step in plan.split(", ") if step)}


def brute_force(model, person, goal, changes):
    """Every plan by the plain rules, each asked as a what-if of its own: cost, minus the chance, and the plan."""
    own, codebook = person.row(0, named=True), model.fitted.codebook
    hours = range(own["hours"] + 1, 8) if own["hours"] < 7 else range(9, own["hours"])
    moves = {name: range(own[name]) for name in ("sleep", "alone", "drink")} | {
        "walks": range(own["walks"] + 1, min(own["walks"] + 3, 4)),
        "hours": hours,
    }
    group = next(groups(model.fitted, codebook.code(iconet.Survey(person)), lambda _: None))
    people = Counterfactuals.of(group).with_parameter_draws()
    for names in (names for size in range(1, changes + 1) for names in combinations(moves, size)):
        for values in product(*map(moves.get, names)):
            plan = dict(zip(names, values, strict=True))
            after = people.edges.after(Change.of(codebook, plan))
            moved = people.changes(after).total[0, 0]
            chance = (own["mood"] + moved[0] < goal - 1e-3).mean()
            harmless = moved[1].mean() < codebook.outcomes[1].span / 100
            if chance > 0.5 and harmless and not unsupported(group, after, unless_before=True).item():
                yield (
                    sum(abs(value - own[name]) * (1.5 if name == "alone" else 1) for name, value in plan.items()),
                    -chance,
                    plan,
                )


@pytest.mark.parametrize("changes", [1, 2, 3])
def test_plans_are_those_of_trying_every_one(fitted, table, changes):
    people = table.filter(pl.col("mood") >= 10).head(20)
    found, compared = fitted.recourse(people, "mood<10", changes), 0
    for row in range(len(people)):
        own, kept = people.row(row, named=True), []
        for cost, chance, plan in sorted(brute_force(fitted, people[[row]], 10, changes), key=lambda each: each[:2]):
            if not any(
                all(abs(plan.get(n, own[n]) - own[n]) >= abs(v - own[n]) for n, v in cheaper.items())
                for *_, cheaper in kept
            ):
                kept.append((cost, min(-chance, 0.99), plan))
        ours = found.filter(pl.col("chance") > 0.5, id=row)
        assert ours.select("cost", "chance").rows() == [each[:2] for each in kept[:3]]
        assert all(parsed(plan) in [each[2] for each in kept] for plan in ours["plan"])
        compared += len(ours)
    assert compared > 10


def test_the_stated_chance_is_how_often_plans_truly_succeed(plans, table):
    top = plans.filter(pl.col("plan") != "", pl.col("chance") > 0.5, rank=1)
    changed = pl.DataFrame(
        [table.row(row, named=True) | parsed(plan) for row, plan in top.select("id", "plan").rows()],
        infer_schema_length=None,
    )
    assert len(top) > 1000
    assert (scores(changed)["mood"] < 10).mean() == pytest.approx(top["chance"].mean(), abs=0.05)


def test_only_levers_move_and_only_their_own_way_and_no_other_outcome_gets_worse(plans, table):
    moves = pl.DataFrame(
        [
            (name, table[name][row], value)
            for row, plan in plans.select("id", "plan").rows()
            for name, value in parsed(plan).items()
        ],
        ["cause", "old", "new"],
        orient="row",
    ).with_columns(step=pl.col("new") - pl.col("old"))
    assert set(moves["cause"]) <= {"sleep", "alone", "walks", "hours", "drink"}
    assert (moves.filter(pl.col("cause").is_in(["sleep", "alone"]))["step"] < 0).all()
    assert set(moves.filter(cause="walks")["step"]) == {1, 2}
    hours = moves.filter(cause="hours")
    assert (hours.filter(pl.col("old") < 7)["new"].max(), hours.filter(pl.col("old") > 9)["new"].min()) == (7, 9)
    assert not hours["old"].is_between(7, 9).any()
    assert (plans["worry"] - table["worry"].gather(plans["id"])).max() < 0.4
    assert not [plan for plan in plans["plan"] if [*parsed(plan)] == ["drink"]]


def test_everyone_gets_an_answer_and_each_chance_its_condition(plans, table, fitted):
    assert plans.columns == ["id", "rank", "plan", "cost", "chance", "note", "mood", "worry"]
    assert plans.filter(rank=1)["id"].to_list() == list(range(2800))
    there = plans.filter(table["mood"].gather(plans["id"]) < 10)
    assert there.select("plan", "cost", "chance", "note").unique().rows() == [("", 0, 1, "already there")]
    stuck = plans.filter(pl.col("chance") <= 0.5, pl.col("plan") != "")
    assert len(stuck) > 50
    assert stuck["note"].str.starts_with("no plan reaches the goal; this is the closest").all()
    assert (stuck["mood"] < table["mood"].gather(stuck["id"])).all()
    assert plans.filter(pl.col("plan") != "")["note"].str.contains("if the model's assumptions hold").all()
    first = stuck.row(0, named=True)
    assert fitted.what_if(table[[first["id"]]], parsed(first["plan"]))["counterfactual"].to_list() == pytest.approx(
        [first["mood"], first["worry"]], abs=1e-4
    )
    assert_frame_equal(fitted.recourse(table.head(3), "mood<10"), plans.filter(pl.col("id") < 3))


def test_a_drop_and_several_outcomes_at_once_are_goals(fitted, table):
    people = table.filter(pl.col("mood") >= 10).head(100)
    for goal, least in (("mood drops 5", [5, -1]), ("mood falls by 4 points and worry drops 1.5", [4, 1.5])):
        top = fitted.recourse(people, goal).filter(pl.col("chance") > 0.9, rank=1)
        assert len(top) > 5
        assert (
            (people[top["id"], ["mood", "worry"]] - top["mood", "worry"]).to_numpy() > np.subtract(least, 0.3)
        ).all()
    top = fitted.recourse(people, "mood drops 50%", 3).filter(pl.col("chance") > 0.9, rank=1)
    assert 0.3 < (top["mood"] / people["mood"].gather(top["id"])).mean() < 0.5


def test_people_with_gaps_get_plans_with_the_levers_that_they_answered(fitted, table):
    people = table.filter(pl.col("mood") >= 10).head(30).with_columns(sleep=None, worry=None)
    found = fitted.recourse(people, "mood<10")
    assert (found["chance"] > 0.5).any()
    assert not found["plan"].str.contains("sleep").any()
    assert fitted.recourse(people.with_columns(mood=None), "mood<25")["note"].str.contains("likely there already").all()


def test_plans_keep_to_combinations_that_people_show():
    rng = np.random.default_rng(0)
    a, b = (2 + 1.3 * rng.normal(size=3000) + rng.normal(0, 0.25, (2, 3000))).round().clip(0, 4)
    table = pl.DataFrame({"a": a, "b": b, "y": 2 * a + rng.normal(size=3000)})
    model = iconet.fit(table, {"causes": {"a": LOWER, "b": LOWER}, "outcomes": {"y": {}}}, quiet=True)
    plan = parsed(model.recourse(table.filter(a=4, b=4).head(1), "y drops 5")["plan"][0])
    assert plan["a"] == 1
    assert plan["b"] <= 2


def test_a_plan_follows_the_graph(small):
    world = FlowWorld("chain", 0, ordinal=True)
    table, study = world.table(world.draw(2000, 0)), world.study
    study["causes"]["x1"] |= LOWER
    for options in ({"quiet": True}, small):
        model, people = iconet.fit(table, study, **options), table.filter(x1=4).head(40)
        top = model.recourse(people, "y1 drops 2").filter(~pl.col("note").str.contains("no plan"), rank=1)
        assert len(top) > 15
        assert top["chance"].null_count() == len(top) * (options is small)
        expected = model.what_if(people[[top["id"][0]]], parsed(top["plan"][0]))["counterfactual"][0]
        assert top["y1"][0] == pytest.approx(expected, abs=1e-4)


def test_an_item_of_the_goals_score_or_on_self_harm_is_no_lever(people, study):
    outcomes = {name: study["outcomes"][name] | LOWER for name in ("phq9", "strain")}
    model = iconet.fit(people, {"outcomes": outcomes, "causes": {"q2": LOWER, "q9": LOWER}}, quiet=True)
    with pytest.raises(iconet.InputError, match=r"No cause is a lever.*`better`"):
        model.recourse(people, "phq9<5")
    found = model.recourse(people, "strain drops 0.5", 1)
    assert set(found["plan"].str.extract(r"(\w+)=").drop_nulls()) == {"q2"}
    assert found["note"].str.contains("self-harm").to_list() == (people["q9"] > 0).gather(found["id"]).to_list()


def test_treatment_is_never_offered_on_nhanes(run, data):
    path = data / "nhanes/nhanes_2005_2008.csv"
    run("init", path, "--outcomes", "phq9", "--causes", "SLQ080,HUQ090,SLQ140")
    drafted = iconet.Study.load("study.toml")
    assert [name for name, cause in drafted.causes.items() if cause.better or cause.target] == []
    file = Path("study.toml")
    file.write_text(file.read_text().replace("[causes.SLQ080]", '[causes.SLQ080]\nbetter = "lower"'))
    run("fit", path, "--study", "study.toml", "--out", "m.iconet")
    assert iconet.load("m.iconet").effect(path, {"SLQ140": 0})["high"][0] < 0  # The trap: stopping pills seems to help.
    assert (
        "if the model's assumptions hold"
        in run("recourse", "m.iconet", path, "--goal", "phq9<10", "--out", "r.csv").out
    )
    assert set(pl.read_csv("r.csv")["plan"].drop_nulls().str.replace(r"=\d$", "")) == {"SLQ080"}


@given(
    st.lists(
        st.sampled_from(["mood", "worry", " ", "<", ">=", "drops", "rises", "5", "0", "%", ",", "and", ".", "-"]),
        max_size=9,
    ).map("".join)
)
def test_any_text_is_a_goal_or_a_clear_error(fitted, text):
    try:
        assert Goal.of(text, fitted.fitted.codebook).conditions
    except iconet.InputError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"goal": "be happy"}, "A goal reads like"),
        ({"goal": "mod drops 3"}, "Did you mean 'mood'"),
        ({"goal": "mood drops -3"}, "above 0"),
        ({"goal": "mood<9,5"}, "cannot be .9,5."),
        ({"goal": []}, "A goal is text"),
        ({"goal": "mood<10", "max_changes": 4}, "1 to 3"),
    ],
)
def test_an_impossible_question_is_refused(fitted, table, question, message):
    with pytest.raises(iconet.InputError, match=message):
        fitted.recourse(table.head(1), **question)


@given(
    st.sampled_from(["<", "<=", ">", ">=", "drops", "rises"]), st.integers(1, 9), st.sampled_from([",", " and ", "&"])
)
def test_a_goal_means_what_it_says(fitted, verb, number, joint):
    before, after = np.random.default_rng(0).integers(0, 20, (2, 200, 1, 2, 1)).astype(float)
    old, new = before[:, 0, 0, 0], after[:, 0, 0, 0]
    meant = {"<": new < number, "<=": new <= number, ">": new > number, ">=": new >= number}
    meant |= {"drops": old - new >= number, "rises": new - old >= number}
    goal = Goal.of(f"mood {verb} {number}{joint}worry drops 1", fitted.fitted.codebook)
    np.testing.assert_equal(goal.reached(before, after).ravel(), meant[verb] & (after < before)[:, 0, 1, 0])


def test_among_many_levers_the_shortlist_helps_the_same_people_at_nearly_the_same_cost(monkeypatch):
    world = LikertWorld(2, causes=24)
    table, study = world.table(world.draw(3000, 0)), world.study
    for cause, weight in zip(study["causes"].values(), world.questions.weights[:, 0], strict=False):
        cause["better"] = "lower" if weight >= 0 else "higher"
    model, cases = iconet.fit(table, study, quiet=True), table.filter(pl.col("y1").is_between(10, 13)).head(60)
    shortlisted = model.recourse(cases, "y1<10", plans=1)
    monkeypatch.setattr("iconet.questions._search.ALL_LEVERS", 24)
    complete = model.recourse(cases, "y1<10", plans=1)
    helped = complete["chance"] > 0.5
    assert helped.sum() > 20
    assert ((shortlisted["chance"] > 0.5) == helped).mean() > 0.95
    assert shortlisted["cost"].filter(helped).mean() < 1.05 * complete["cost"].filter(helped).mean()


def test_someone_just_short_of_a_goal_keeps_the_lever_that_helps_wherever_it_is_listed():
    rng, names = np.random.default_rng(0), [f"x{j:02}" for j in range(24)]
    table = pl.DataFrame(rng.integers(0, 4, (2000, 24)), names, orient="row")
    table = table.with_columns(mood=(7 + 2 * pl.col("x23") + rng.normal(size=2000)).round())
    model = iconet.fit(table, {"causes": dict.fromkeys(names, LOWER), "outcomes": {"mood": LOWER}}, quiet=True)
    found = model.recourse(table.filter(mood=10, x23=2).head(20), "mood<10", plans=1)
    assert set(found["plan"]) == {"x23=1"}
