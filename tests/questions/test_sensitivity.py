import numpy as np
import polars as pl
import pytest

import iconet
from iconet.simulate import LinearWorld

ASKED = {"set": {"x1": 4}, "versus": {"x1": 0}}


def confounded(outcomes, tie=0.3):
    world = LinearWorld(1, outcomes=outcomes, tie=tie)
    table = world.table(world.draw(10_000, 0))
    return iconet.fit(table, world.study, quiet=True), table, 0.8 * world.sizes


@pytest.fixture(scope="module")
def three():
    return confounded(3)


def test_the_true_tie_gives_the_true_effect(three):
    model, table, truth = three
    found = model.sensitivity(table, **ASKED, tie=0.3)
    assert (found["mean_change"] / truth > 1.4).all()
    assert found["tied_change"].to_numpy() == pytest.approx(truth, rel=0.12)
    assert found["mean_change"].to_numpy() == pytest.approx(model.effect(table, **ASKED)["mean_change"].to_numpy())


def test_the_tie_that_explains_an_effect_away_does_so(three):
    model, table, _ = three
    needed = model.sensitivity(table.head(2000), **ASKED)["tie_to_explain_away"][1]
    assert model.sensitivity(table.head(2000), **ASKED, tie=needed)["tied_change"][1] == pytest.approx(0, abs=0.01)


def test_the_yardstick_is_the_strongest_tie_to_a_measured_cause(three):
    model, table, _ = three
    found, precision = model.sensitivity(table.head(500)), np.linalg.inv(table[:, :5].corr().to_numpy())
    assert found["change"].unique(maintain_order=True).to_list() == [f"x{j} +1" for j in range(1, 6)]
    ties = np.abs(precision[0, 1:]) / np.sqrt(precision[0, 0] * np.diag(precision)[1:])
    assert found.select("strongest_measured_tie", "yardstick").row(0) == (
        pytest.approx(ties.max(), abs=1e-3),
        f"x{ties.argmax() + 2}",
    )


@pytest.mark.parametrize(("outcomes", "note"), [(2, "two outcomes do not show"), (1, "with no factor")])
def test_with_fewer_outcomes_the_range_holds_the_truth(three, outcomes, note):
    model, table, truth = confounded(outcomes)
    found, sure = model.sensitivity(table, **ASKED, tie=0.3), three[0].sensitivity(three[1], **ASKED, tie=0.3)
    assert found.select(pl.lit(truth).is_between("tied_low", "tied_high")).to_series().all()
    assert (found["tied_high"] - found["tied_low"]).min() > 2 * (sure["tied_high"] - sure["tied_low"]).max()
    assert found["note"].str.contains(note).all()


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"tie": 1}, "between −1 and 1"),
        ({"set": {"sleep": 0, "pain": 0}}, "one cause"),
        ({"set": {"region": "south"}}, "have an order"),
    ],
)
def test_an_impossible_question_is_refused(default_model, people, question, message):
    with pytest.raises(iconet.InputError, match=message):
        default_model.sensitivity(people, **question)


def test_the_papers_method_is_refused(paper_model, people):
    with pytest.raises(iconet.InputError, match="Use the default method"):
        paper_model.sensitivity(people)


def test_the_command_gives_every_ordered_cause(run, default_model, people):
    default_model.save("m.iconet")
    people.head(300).write_csv("p.csv")
    assert "tie to explain away" in run("sensitivity", "m.iconet", "p.csv", "--tie", "-0.2", "--out", "s.csv").out
    assert pl.read_csv("s.csv")["cause"].unique(maintain_order=True).to_list() == ["sleep", "income", "smokes", "pain"]
