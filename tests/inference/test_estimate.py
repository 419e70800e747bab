"""Estimates and their errors, against statsmodels."""

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_generic

from iconet.inference import Estimate, holm


@pytest.mark.parametrize("p", [[0.3], [0.04, 0.001, 0.04, 0.9, 0.0, 0.011]])
def test_holms_p_values_leave_out_rows_without_a_test(p):
    found = holm(np.array([np.nan, *p]))
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(multipletests(p, method="holm")[1])


def test_independent_groups_are_compared_as_welch_did():
    means, variances, sizes = np.array([1.0, 2.2, 0.4]), np.array([1.0, 4.0, 2.0]), np.array([8, 15, 30])
    groups = Estimate(means[:, None], {"own": np.diag(np.sqrt(variances / sizes))[..., None]}, sizes[:, None] - 1.0)
    assert groups.p_all_equal(50) == pytest.approx(anova_generic(means, variances, sizes).pvalue)


def test_a_ratio_of_estimates_that_share_their_error_has_none():
    total = Estimate(np.array([4.0]), {"sample": np.array([[0.5]])})
    ratio = (total * 0.25) / total
    assert (ratio.value.item(), ratio.se.item()) == (0.25, 0)
