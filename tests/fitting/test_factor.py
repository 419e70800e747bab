"""The default method finds what is there in simulated worlds, and no more. Bounds are loose: benchmarks measure."""

import numpy as np
import polars as pl
import pytest

import iconet
from iconet.simulate import LikertWorld, PaperWorld, SkewedWorld


def errors(world, fitted, cause, shift):
    """The model, its mean error in SDs on new people, and that of linear regression."""
    people, asked = world.draw(fitted, 1), world.draw(500, 2)
    model = iconet.fit(world.table(people), world.study, quiet=True)
    changed = asked.causes.copy()
    changed[:, cause] = (changed[:, cause] + shift).clip(*world.cause_ranges[cause] or (-np.inf, np.inf))
    best, observed = world.best_answer(asked, changed), world.outcomes(asked, asked.causes)
    answers = model.what_if(world.table(asked), shift={world.cause_names[cause]: shift})["counterfactual"].to_numpy()
    scores = world.outcomes(people, people.causes)
    slopes = np.linalg.lstsq(people.causes - people.causes.mean(0), scores - scores.mean(0))[0]
    linear = observed + (changed - asked.causes) @ slopes
    return model, *((np.abs(each - best) / observed.std(0)).mean() for each in (answers.reshape(best.shape), linear))


def two_outcomes(mechanism, n, seed=0):
    """Three normal causes; `mechanism` takes them, the factor and two noises."""
    rng = np.random.default_rng(seed)
    x, factor, noise = rng.normal(size=(3, n)), rng.normal(size=n), rng.normal(size=(2, n))
    y, z = mechanism(x, factor, noise)
    return pl.DataFrame({"a": x[0], "b": x[1], "c": x[2], "y": y, "z": z}), factor


def fit(table, **options):
    return iconet.fit(table, **{"causes": ["a", "b", "c"], "outcomes": ["y", "z"], "quiet": True} | options)


def changes(model, table, outcome="y", **change):
    return model.what_if(table, **change).filter(outcome=outcome)["change"].to_numpy()


@pytest.mark.parametrize("world", [PaperWorld(0.5, 0), PaperWorld(1, 1), PaperWorld(-0.7, -0.7, continuous=True)])
def test_the_papers_worlds_are_answered_almost_exactly(world):
    model, error, _ = errors(world, 4000, 0, 0.5)
    assert error < 0.01
    assert "effects that depend on the factor" in model.form


def test_personal_effects_on_floor_heavy_scores_are_found():
    model, error, linear = errors(LikertWorld(1), 5000, 0, 2)
    assert error < linear / 2
    assert "effects that depend on the factor" in model.form


def test_outcomes_that_share_nothing_get_no_factor():
    world = SkewedWorld(0)
    model, error, linear = errors(world, 4000, 0, 1)
    assert error < linear / 2
    factor = model.factor(world.table(world.draw(5, 3)))
    assert factor["percentile"].null_count() == 5
    assert "share none" in factor["note"][0]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_linear_sample_stays_linear(seed):
    table, _ = two_outcomes(lambda x, f, e: (0.5 * x[0] + f + e[0] / 2, x[1] + f + e[1] / 2), 200, seed)
    assert fit(table).form == ("straight-line effects",)


def test_a_small_sample_still_shows_a_strong_curve():
    table, _ = two_outcomes(lambda x, f, e: (x[0] ** 2 + f + e[0] / 2, x[1] + f + e[1] / 2), 250)
    assert changes(fit(table), table, set={"a": 0}) == pytest.approx(-(table["a"].to_numpy() ** 2), abs=0.3, rel=0.25)


def test_the_factor_follows_the_true_one_and_rises_with_the_first_outcome():
    table, factor = two_outcomes(lambda x, f, e: (x[0] - f + e[0] / 3, x[1] + f + e[1] / 3), 1000)
    found = fit(table).factor(table)
    assert np.corrcoef(found["factor"], -factor)[0, 1] > 0.95
    assert found["percentile"].quantile(0.25) == pytest.approx(25, abs=4)


def test_one_outcome_keeps_each_persons_rank():
    table, _ = two_outcomes(lambda x, f, e: (x[0] + np.exp(0.4 * x[0]) * f, e[1]), 2000)
    model, a, y = fit(table, outcomes=["y"]), table["a"].to_numpy(), table["y"].to_numpy()
    assert np.abs(changes(model, table, set={"a": 0}) - ((y - a) / np.exp(0.4 * a) - y)).mean() < 0.1
    assert "one outcome" in model.factor(table)["note"][0]


def test_effects_on_a_log_normal_score_multiply():
    table, _ = two_outcomes(lambda x, f, e: (np.exp(0.5 * x[0] + 0.6 * f + e[0] / 3), f + e[1]), 500)
    assert changes(fit(table), table, shift={"a": 1}) / table["y"].to_numpy() == pytest.approx(
        np.exp(0.5) - 1, abs=0.15
    )


def test_heavy_tails_do_not_become_personal_effects():
    table, _ = two_outcomes(lambda x, f, e: x[0] / 2 + f + np.sinh(1.5 * e) / 2, 3000)
    assert np.abs(changes(fit(table), table, shift={"a": 1}) - 0.5).mean() < 0.1


def test_units_do_not_change_the_answers():
    table, _ = two_outcomes(lambda x, f, e: (x[0] + f + e[0], x[1] + f + e[1]), 400)
    other = table.with_columns(a=1e9 + 1000 * pl.col("a"), y=-1e9 + pl.col("y") / 1000)
    rescaled = 1000 * changes(fit(other), other, shift={"a": 1000})
    assert rescaled == pytest.approx(changes(fit(table), table, shift={"a": 1}), abs=0.01)


def test_an_outcome_is_moved_only_by_the_causes_that_it_lists():
    table, _ = two_outcomes(lambda x, f, e: (x[0] + x[0] * x[1] + f + e[0], x[1] + f + e[1]), 1500)
    study = {"causes": {"a": {}, "b": {}, "c": {}}, "outcomes": {"y": {}, "z": {"causes": ["b"]}}}
    model = iconet.fit(table, study, quiet=True)
    assert (changes(model, table, "z", shift={"a": 1}) == 0).all()
    assert changes(model, table, "y", shift={"a": 1}).mean() == pytest.approx(1, abs=0.15)


def test_people_with_gaps_count_in_fitting():
    """Nobody is complete: each lacks a cause or an outcome."""
    table, _ = two_outcomes(lambda x, f, e: (x[0] + f + e[0] / 2, x[1] + f + e[1] / 2), 1500)
    turn = pl.int_range(pl.len()) % 5
    gappy = table.with_columns(pl.when(turn != i).then(name) for i, name in enumerate(table.columns))
    assert changes(fit(gappy), table, shift={"a": 1}).mean() == pytest.approx(1, abs=0.12)


def test_a_large_sample_is_fitted_on_everyone():
    table, _ = two_outcomes(lambda x, f, e: (0.3 * x[0] + f + e[0], f + e[1]), 60_000)
    slope = np.linalg.lstsq(np.c_[table["a", "b", "c"].to_numpy(), np.ones(len(table))], table["y"])[0][0]
    assert changes(fit(table), table.head(500), shift={"a": 1}).mean() == pytest.approx(slope, abs=0.006)


def test_a_real_step_at_a_rare_level_survives():
    table, _ = two_outcomes(lambda x, f, e: ((x[0] > 2) + f / 2 + e[0] / 2, f / 2 + e[1] / 2), 3000)
    table = table.with_columns(a=sum((pl.col("a") > cut).cast(int) for cut in (-0.5, 0.3, 1, 2)))
    effect = fit(table).effect(table, set={"a": 4}, versus={"a": 3})
    assert effect["mean_change"][0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("seed", [0, 4, 15, 18])  # In all but the first, an outlier promises personal effects.
def test_real_improvements_in_small_samples_point_the_right_way(data, seed):
    causes = ["Q5", "Q10", "Q12", "Q16", "Q20", "Q22"]
    study = {
        "causes": {name: {"range": [1, 5]} for name in causes},
        "outcomes": {
            name: {"instrument": name, "items": [f"{prefix}{i}" for i in range(1, 22)]}
            for name, prefix in (("BDI", "IDB"), ("BAI", "IAB"))
        },
    }
    table = iconet.read(data / "whoqol/rogers_whoqol_bai_bdi.csv").table
    table = table.with_columns(iconet.score(table, study, quiet=True)["BDI", "BAI"])
    sample = table.drop_nulls([*causes, "BDI", "BAI"]).sample(250, seed=seed)
    model, x = iconet.fit(sample, study, quiet=True), np.c_[sample[causes].to_numpy(), np.ones(250)]
    slopes, squares = np.linalg.lstsq(x, sample["BDI", "BAI"].to_numpy())[:2]
    clear = slopes / np.sqrt(np.outer(np.diag(np.linalg.inv(x.T @ x)), squares / 243)) < -2
    assert clear[:-1].any()
    for j, k in zip(*np.nonzero(clear[:-1]), strict=True):
        moved = changes(model, sample, ["BDI", "BAI"][k], set={causes[j]: 5})
        assert moved.mean() < 0
        assert (moved > 0).mean() < 0.05
