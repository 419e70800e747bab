"""The backtest, and the check for feedback."""

import polars as pl
import pytest

import iconet
from iconet.simulate import PanelWorld


def fitted_to(world, people):
    table = world.table(world.draw(people, 0)).drop("y2")
    return iconet.fit(table, world.study | {"outcomes": {"y1": {"range": (0, 27)}}}, quiet=True), table


def test_waves_pass_the_backtest_that_one_wave_fails():
    model, table = fitted_to(PanelWorld(4, tie=0.7), 900)
    waves, one_wave, no_change = model.backtest(table, level=0.9).to_dicts()
    assert one_wave["slope_high"] < 0.7 < waves["slope_low"] < 1 < waves["slope_high"]
    assert waves["skill_low"] > max(0.1, one_wave["skill"])
    assert waves["covered"] == pytest.approx(0.9, abs=0.03)
    assert waves["chances_off"] < 0.05 < one_wave["chances_off"]
    assert (no_change["slope"], no_change["skill"], no_change["covered"]) == (None, 0, None)


def test_the_backtest_needs_people_who_gave_every_cause_twice():
    model, table = fitted_to(PanelWorld(3), 150)
    with pytest.raises(iconet.InputError, match="two waves that each hold"):
        model.backtest(table.with_columns(pl.when(pl.col("time") < 0.5).then("x1")))


@pytest.mark.parametrize(("waves", "feedback", "verdict"), [(4, 0, "pass"), (4, 0.4, "warn"), (2, 0.4, "skipped")])
def test_check_warns_of_feedback_from_the_outcome_to_a_cause(waves, feedback, verdict):
    model, table = fitted_to(PanelWorld(waves, feedback=feedback), 400)
    verdicts = dict(model.check(table).select("check", "verdict").rows())
    assert verdicts["feedback"] == verdict
    assert verdicts["calibration"] == "pass"
