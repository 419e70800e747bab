import numpy as np
import polars as pl
import pytest

import iconet

CAUSES = {"x": {}, "z": {}, "age": {"fixed": True}}
OUTCOMES = {"a": {}, "b": {}, "c": {}}


@pytest.fixture(scope="module")
def table():
    """The factor is tied to x as z is, at 0.3. The true effects of x are 1, −1 and −0.2: the last looks positive."""
    rng, n = np.random.default_rng(0), 3000
    z, own, slope = rng.normal(size=n), rng.normal(size=n), 0.3 / np.sqrt(1 - 0.3**2)
    x, factor = slope * z + own, slope * own + rng.normal(size=n)
    scores = np.outer(x, [1, -1, -0.2]) + factor[:, None] + rng.normal(size=(n, 3)) / 2
    return pl.DataFrame({"x": x, "z": z, "age": rng.normal(size=n), **dict(zip("abc", scores.T, strict=True))})


@pytest.fixture(scope="module")
def fitted(table):
    return iconet.fit(table, {"causes": CAUSES, "outcomes": OUTCOMES}, quiet=True)


def means(answers, column="change_confounded"):
    return answers.group_by("outcome", maintain_order=True).agg(pl.mean(column))[column].to_numpy()


@pytest.mark.parametrize("step", [1, -1])
def test_the_tie_works_against_each_outcomes_effect_and_stops_at_zero(fitted, table, step):
    # The tie inflates a by 0.31, which is taken off. It hides as much of b, and the opposite tie takes that off again.
    answers = fitted.what_if(table.head(200), shift={"x": step})
    assert step * means(answers, "change") == pytest.approx([1.31, -0.69, 0.11], abs=0.07)
    assert step * means(answers) == pytest.approx([1, -0.37, 0], abs=0.08)
    assert means(answers)[2] == 0


def test_it_is_what_sensitivity_gives_at_the_yardstick(fitted, table):
    asked, answers = {"shift": {"x": 1}}, fitted.what_if(table, shift={"x": 1})
    tie = fitted.sensitivity(table, **asked)["strongest_measured_tie"][0]
    for k, sign in ((0, 1), (1, -1)):
        found = fitted.sensitivity(table, **asked, tie=sign * tie).row(k, named=True)
        lost = (means(answers) - means(answers, "change"))[k]
        assert lost == pytest.approx(found["tied_change"] - found["mean_change"], abs=0.01)


@pytest.mark.parametrize("change", [{"set": {"sleep": 2}}, {"shift": {"income": 1}}, {"set": {"smokes": 0}}])
def test_it_lies_between_zero_and_the_change_whoever_else_is_asked(default_model, people, change):
    answers = default_model.what_if(people.head(300), **change)
    plain, confounded = answers["change"].to_numpy(), answers["change_confounded"].to_numpy()
    assert ((np.minimum(plain, 0) <= confounded) & (confounded <= np.maximum(plain, 0))).all()
    assert np.abs(confounded).sum() < np.abs(plain).sum()
    assert default_model.what_if(people[7:40], **change).equals(answers[21:120])


def assert_empty(model, people, why, **change):
    (result,) = model.detailed.what_if(people.head(50), **change)
    assert result.table["change_confounded"].is_null().all()
    (remark,) = (each for each in result.shared_remarks if each.kind == "confounding")
    assert why in remark.text


def test_it_is_empty_for_several_causes_a_nominal_one_and_the_papers_method(default_model, paper_model, people):
    assert_empty(default_model, people, "several causes", set={"sleep": 0, "pain": 0})
    assert_empty(default_model, people, "no order", set={"region": "south"})
    assert_empty(paper_model, people, "the paper's method", set={"sleep": 0})


@pytest.mark.parametrize(
    ("study", "why"),
    [({"causes": {"x": {}}}, "yardstick"), ({"causes": CAUSES | {"x": {"randomised": True}}}, "randomised (x)")],
)
def test_it_is_empty_with_no_yardstick_and_for_a_randomised_cause(table, study, why):
    model = iconet.fit(table.head(200), study | {"outcomes": {"a": {}}}, quiet=True)
    assert_empty(model, table, why, shift={"x": 1})


def test_it_is_empty_along_edges_but_given_for_the_direct_effect(table):
    model = iconet.fit(table.head(300), {"causes": CAUSES, "outcomes": {"a": {}}, "edges": [["x", "z"]]}, quiet=True)
    assert_empty(model, table, "along edges", shift={"x": 1})
    direct = model.what_if(table.head(50), shift={"x": 1}, propagate=False)
    assert (direct["change_confounded"] / direct["change"]).is_between(0.4, 0.95).all()


def test_the_command_prints_it_or_says_once_why_not(run, default_model, people):
    default_model.save("m.iconet")
    people.head(100).write_csv("p.csv")
    printed = run("whatif", "m.iconet", "p.csv", "--set", "sleep=0").out
    assert "median confounded" in printed
    assert "confounded is the change if something unmeasured went with sleep" in printed
    printed = run("whatif", "m.iconet", "p.csv", "--set", "sleep=0", "--set", "pain=0").out
    assert printed.count("no scenario for confounding") == 1
    assert "confounded" not in printed
