"""The formulas of the sampling design, evaluated by constant folding."""

import pytest
from scipy import stats

from fourfold._ir.expr import literal
from fourfold._stats.design import ClusterEffect, Sample


@pytest.mark.parametrize(("degrees_of_freedom", "tolerance"), [(1, 0.05), (2, 0.015), (5, 1e-3), (1e6, 1e-8)])
def test_the_critical_value_is_near_students_and_inverts_the_statistic(degrees_of_freedom, tolerance):
    effect, z = ClusterEffect(literal(4.0), literal(degrees_of_freedom)), stats.norm.ppf(0.975)
    critical_value = effect.adjust_critical_value(literal(z))
    assert critical_value.value == pytest.approx(2 * stats.t.ppf(0.975, degrees_of_freedom), rel=tolerance)
    assert effect.adjust_statistic(-critical_value).value == pytest.approx(-z, rel=1e-9)


def test_independent_rows_need_no_adjustment():
    z = literal(1.96)
    assert ClusterEffect().adjust_critical_value(z) is ClusterEffect().adjust_statistic(z) is z


@pytest.mark.parametrize(("row_count", "expected"), [(0, 1), (10, 2), (10**9, 4)])
def test_a_pseudo_observation_has_the_weight_of_its_subset_only_if_that_is_large(row_count, expected):
    subset, overall = Sample(literal(4.0 * row_count), literal(16.0 * row_count)), Sample(literal(9.0), literal(9.0))
    assert subset.estimate_row_weight(overall).value == pytest.approx(expected)
