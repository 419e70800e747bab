import numpy as np
import polars as pl
import pytest

import iconet

STUDY = {"outcomes": {"mood": {}}, "causes": {"arm": {"randomised": True}, "sleep": {}}}


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(0)
    arm = rng.integers(0, 2, 400)
    sleep = arm + rng.normal(size=400)
    return pl.DataFrame({"arm": arm, "sleep": sleep, "mood": sleep + rng.normal(size=400)})


@pytest.mark.parametrize("edge", [{"edges": [["sleep", "arm"]]}, {"discovery": {"required": [["sleep", "arm"]]}}])
def test_an_edge_into_a_randomised_cause_is_refused(edge):
    with pytest.raises(iconet.InputError, match="nothing causes what is `randomised`"):
        iconet.Study.from_dict(STUDY | edge)


def test_an_outcomes_item_cannot_be_randomised():
    with pytest.raises(iconet.InputError, match="not given by lot"):
        iconet.Study.from_dict(STUDY | {"outcomes": {"mood": {"items": ["ARM", "q2"]}}})


def test_discovery_points_a_randomised_causes_edges_away_from_it(trial):
    edges = iconet.discover(trial, STUDY, bootstrap=0, quiet=True).edges
    assert ("arm", "sleep", "assumed") in edges.select("source", "target", "direction").rows()


def test_a_saved_model_remembers_what_was_randomised(trial, tmp_path):
    iconet.fit(trial, STUDY, quiet=True).save(tmp_path / "m.iconet")
    assert "Randomised: arm." in str(iconet.load(tmp_path / "m.iconet"))
