import numpy as np
import pytest

from iconet.simulate import ItemSumWorld, LikertWorld, PaperWorld, People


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
