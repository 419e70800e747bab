"""Natural direct and indirect effects, on simulated people."""

import numpy as np
import polars as pl
import pytest

import iconet

ARMS = {"set": {"arm": 1}, "versus": {"arm": 0}}
CAUSES = {"arm": {"randomised": True}, "coping": {}, "sleep": {}, "trait": {"fixed": True}}
STUDY = {"causes": CAUSES, "outcomes": {"y": {}, "z": {}}}
EDGES = [["arm", "coping"], ["coping", "sleep"]]


@pytest.fixture(scope="module")
def table():
    """The arm raises coping by 1, which raises sleep by 0.5. On y, coping counts for more in the treated arm."""
    rng, n = np.random.default_rng(0), 3000
    arm, trait = rng.integers(0, 2, n), rng.normal(size=n)
    coping = 0.5 + arm + 0.5 * trait + rng.normal(size=n)
    sleep = 0.5 * coping + rng.normal(size=n)
    y = -0.3 * arm - (0.4 + 0.4 * arm) * coping - 0.4 * sleep + trait + rng.normal(size=n)
    z = 0.5 * arm - 0.5 * coping + rng.normal(size=n)
    return pl.DataFrame({"arm": arm, "coping": coping, "sleep": sleep, "trait": trait, "y": y, "z": z})


@pytest.fixture(scope="module")
def fitted(table):
    return iconet.fit(table, STUDY | {"edges": EDGES}, quiet=True)


def assert_holds(found, outcome, truths):
    for part, truth in truths.items():
        own = found.filter(outcome=outcome, part=part).row(0, named=True)
        assert abs(own["mean_change"] - truth) < 2.5 * own["se"] < 0.2, part


def test_the_parts_hold_the_truth_along_the_edges_and_add_up_to_the_effect(fitted, table):
    found = fitted.mediation(table, **ARMS)
    assert found.columns[:6] == ["outcome", "part", "mean_change", "se", "low", "high"]
    assert_holds(found, "y", {"total": -1.5, "direct": -0.5, "indirect": -1.0, "share": 2 / 3})
    total, direct, indirect, _ = found.filter(outcome="y")["mean_change"]
    assert total == pytest.approx(direct + indirect)
    assert total == pytest.approx(fitted.effect(table, **ARMS)["mean_change"][0])


def test_parts_that_cancel_have_no_share(fitted, table):
    found = fitted.mediation(table, **ARMS)
    assert_holds(found, "z", {"total": 0, "direct": 0.5, "indirect": -0.5})
    share = found.filter(outcome="z", part="share").row(0, named=True)
    assert share["mean_change"] is None
    assert "interval holds 0" in share["note"]


def test_what_follows_a_named_mediator_is_part_of_its_path(fitted, table):
    assert_holds(fitted.mediation(table, **ARMS, through="coping"), "y", {"direct": -0.5, "indirect": -1.0})


def test_named_mediators_need_no_edges_and_may_have_gaps(table):
    skips = pl.Series(np.random.default_rng(1).random(len(table)) < 0.1 + 0.2 * (table["y"].to_numpy() > 0))
    table = table.with_columns(table["coping"].set(skips, None))
    model = iconet.fit(table, STUDY, quiet=True)
    assert_holds(model.mediation(table, **ARMS, through=["coping", "sleep"]), "y", {"direct": -0.5, "indirect": -1.0})
    with pytest.raises(iconet.InputError, match="Name the mediators"):
        model.mediation(table, **ARMS)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (ARMS | {"through": "sleep"}, "by way of coping"),
        (ARMS | {"through": "arm"}, "comes after the change"),
        ({"shift": {"sleep": 1}, "through": "coping"}, "comes after the change"),
        ({"shift": {"coping": 1}, "versus": {"coping": 0}}, "two settings"),
        (ARMS | {"through": "copping"}, "Did you mean 'coping'"),
        ({"through": "coping"}, "Say what to change"),
    ],
)
def test_a_mediation_that_is_not_identified_is_refused(fitted, table, asked, message):
    with pytest.raises(iconet.InputError, match=message):
        fitted.mediation(table, **asked)


def test_groups_of_a_cause_downstream_are_refused(fitted, table):
    with pytest.raises(iconet.InputError, match="downstream of the change"):
        fitted.effect(table, **ARMS, by="sleep")


def test_the_command_prints_the_parts(run, fitted, table):
    fitted.save("m.iconet")
    table.write_csv("p.csv")
    printed = run("mediation", "m.iconet", "p.csv", "--set", "arm=1", "--versus", "arm=0", "--through", "coping").out
    assert all(words in printed for words in ("through coping", "indirect", "95% interval"))
