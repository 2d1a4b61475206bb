"""The statistics against SciPy and statsmodels. Constant folding evaluates the expressions."""

import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from fourfold._ir.expr import TRUE, literal
from fourfold._stats.design import ONE, ZERO, ClusterEffect, Sample
from fourfold._stats.inference import Inference
from fourfold._stats.intervals import Estimate, VarianceFunction, compute_interval
from fourfold._stats.normal import compute_critical_value
from fourfold._stats.variance import compute_variance


def make_sample(*weights):
    return Sample(literal(float(sum(weights))), literal(float(sum(weight**2 for weight in weights))))


@pytest.mark.parametrize(("weights", "expected"), [((3, 3, 3, 3), 4), ((1, 1, 4), 2)])
def test_the_effective_sample_size_is_kish(weights, expected):
    assert make_sample(*weights).size.value == pytest.approx(expected)


def test_the_influence_values_of_a_proportion_give_the_binomial_variance():
    successes, failures = (literal(0.7 / 10), make_sample(*[1] * 3)), (literal(-0.3 / 10), make_sample(*[1] * 7))
    assert compute_variance([successes, failures]).value == pytest.approx(0.3 * 0.7 / 10)


@pytest.mark.parametrize("success_count", [0, 3, 20])
def test_the_interval_of_a_proportion_is_wilson(success_count):
    value = literal(success_count / 20)
    estimate = Estimate(value, value, value * (1 - value) / 20, error_size=literal(1 / 20), is_proportion=TRUE)
    interval = compute_interval(
        estimate, VarianceFunction(ZERO, ONE), Inference(literal(0.95), compute_critical_value(0.95))
    )
    assert [end.value for end in interval] == pytest.approx(proportion_confint(success_count, 20, method="wilson"))


@pytest.mark.parametrize("degrees_of_freedom", [4.0, 30.0, 1000.0])
def test_a_cluster_effect_approximates_the_t_quantile_and_inverts_it(degrees_of_freedom):
    effect, z = ClusterEffect(literal(4.0), literal(degrees_of_freedom)), compute_critical_value(0.95)
    critical_value = effect.adjust_critical_value(z)
    assert critical_value.value == pytest.approx(2 * stats.t.ppf(0.975, degrees_of_freedom), rel=5e-3)
    assert effect.adjust_statistic(critical_value).value == pytest.approx(z.value)
