import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iconet.graph import Traits, covariance


def pair(correlation, people=60_000):
    return np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], people)


CUTS = st.none() | st.lists(st.floats(-1, 1), min_size=1, max_size=5).map(sorted)


@given(st.floats(-0.8, 0.8), CUTS, CUTS)
def test_the_traits_correlation_is_found_however_they_were_cut(true, first, second):
    columns = [
        np.searchsorted(cuts, z) ** 2.0 if cuts else z for cuts, z in zip((first, second), pair(true).T, strict=True)
    ]
    assert Traits.behind(np.column_stack(columns)).correlation()[0][0, 1] == pytest.approx(true, abs=0.06)


def test_continuous_columns_get_pearsons_from_the_people_who_have_both():
    values = np.exp(pair(0.6, 2000))
    values[:500, 0] = values[400:700, 1] = np.nan
    found, people = Traits.behind(values).correlation()
    assert found[0, 1] == pytest.approx(np.corrcoef(values[700:].T)[0, 1])
    assert people.tolist() == [[1500, 1300], [1300, 1700]]


def test_two_rare_answers_that_nobody_gave_together_are_not_opposites():
    values = np.zeros((1000, 2))
    values[:5, 0] = values[5:10, 1] = 1
    assert Traits.behind(values).correlation()[0][0, 1] > -0.6


def test_counting_a_person_twice_is_having_them_twice():
    values, counts = pair(0.5, 200), np.arange(200) % 3
    assert covariance(values, counts.astype(float)) == pytest.approx(np.cov(np.repeat(values, counts, 0).T, bias=True))
