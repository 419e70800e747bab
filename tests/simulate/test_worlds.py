import numpy as np
import pytest

from iconet.simulate import ItemSumWorld, LikertWorld, PaperWorld, People, SurpriseWorld


@pytest.mark.parametrize("world", [LikertWorld(0), ItemSumWorld(0, gain=0.3)])
def test_the_best_answer_is_the_mean_of_the_truth_given_the_row(world):
    people = world.draw(3000, 1)
    changed = people.causes.copy()
    changed[:, :2] = 4
    observed, best = world.outcomes(people, people.causes), world.best_answer(people, changed)
    assert world.best_answer(people, people.causes) == pytest.approx(observed, abs=1e-4)
    left = world.outcomes(people, changed) - best
    assert np.abs(left.mean(0)).max() < 0.06
    for k in range(left.shape[1]):
        assert abs(np.corrcoef(left[:, k], (best - observed)[:, k])[0, 1]) < 0.07


def test_the_papers_world_follows_its_formula():
    person = People(np.array([[2.0, -1.0]]), np.array([[3.0]]), np.zeros((1, 0)))
    expected = np.array([[6 * np.exp(1.5) + 1.5, -1.5 * np.exp(1.5) + 1.5]])
    assert PaperWorld(0.5, 0.5).outcomes(person, person.causes) == pytest.approx(expected)


@pytest.mark.parametrize("levels", [7, None])
@pytest.mark.parametrize("surprise", ["U", "step", "product", "one group"])
def test_a_surprise_is_its_term_at_its_size_beside_straight_lines(surprise, levels):
    world = SurpriseWorld(0, surprise, size=0.5, levels=levels)
    people = world.draw(20_000, 1)
    term, scores = world.term(people.causes), world.outcomes(people, people.causes)[:, 0]
    lines = np.c_[np.ones(len(term)), people.causes]
    missed = term - lines @ np.linalg.lstsq(lines, term)[0]
    design = np.c_[missed / missed.std(), lines, people.factor, people.noise]
    coefficients = np.linalg.lstsq(design, scores)[0]
    assert design @ coefficients == pytest.approx(scores)
    assert coefficients[0] == pytest.approx(0.5, abs=0.02)


def test_counts_have_a_spike_at_zero_and_no_known_best_answer():
    world = SurpriseWorld(0, "spike at zero")
    people = world.draw(5000, 1)
    counts = world.outcomes(people, people.causes)
    assert (counts == counts.round().clip(0)).all()
    assert (counts == 0).mean(0) == pytest.approx(0.43, abs=0.06)
    assert (counts == 1).mean(0).max() < 0.12
    with pytest.raises(NotImplementedError):
        world.best_answer(people, people.causes)


def test_one_score_in_twenty_is_an_outlier_with_six_times_the_noise():
    plain, wild = SurpriseWorld(0, "outliers"), SurpriseWorld(0, "outliers")
    people = wild.draw(5000, 1)
    plain.spread = 0 * plain.spread
    noise = (wild.outcomes(people, people.causes) - plain.outcomes(people, people.causes)) / wild.spread
    times, counts = np.unique((noise / people.noise[:, :2]).round(3), return_counts=True)
    assert times.tolist() == [1, 6]
    assert counts[1] / counts.sum() == pytest.approx(0.05, abs=0.01)
