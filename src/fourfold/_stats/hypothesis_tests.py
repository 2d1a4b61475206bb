"""Tests of a difference between two estimates, each with an interval."""

from collections.abc import Sequence
from dataclasses import dataclass

from fourfold._ir.expr import Expr, case_when, make_node, when
from fourfold._ir.functions import clip, coalesce, greatest, least, max_horizontal, over
from fourfold._ir.record import NULL_FLOAT, Record
from fourfold._stats.design import ONE, ClusterEffect
from fourfold._stats.inference import Inference
from fourfold._stats.intervals import Estimate, Interval, VarianceFunction, compute_dispersion, compute_interval

_ROUNDING_ERROR = 1e-14


@dataclass(frozen=True, eq=False)
class Contrast:
    """The interval of a difference, and the normal deviate of its test."""

    low: Expr
    high: Expr
    z: Expr


@dataclass(frozen=True, eq=False)
class PairedEstimate(Record):
    """A metric of a model and of the baseline, on the same rows. Centers and variances include pseudo-observations."""

    baseline: Expr
    value: Expr
    baseline_center: Expr = NULL_FLOAT
    center: Expr = NULL_FLOAT
    variance: Expr = NULL_FLOAT  # of the difference; of that of the logarithms, if the next two are not null
    baseline_log_variance: Expr = NULL_FLOAT
    log_variance: Expr = NULL_FLOAT
    design_effect: Expr = ONE
    degrees_of_freedom: Expr = NULL_FLOAT


def compute_error_variance(error_size: Expr, inference: Inference) -> Expr:
    """Return what half a row adds to the variance of a paired difference, if only one model misclassifies it."""
    return when(inference.is_classical, 0.0, error_size**2 / 2)


def compare_paired(estimate: PairedEstimate, inference: Inference) -> Contrast:
    """One variance serves the test and the interval, so the interval excludes 0 exactly if the test rejects."""
    effect = ClusterEffect(estimate.design_effect, estimate.degrees_of_freedom)
    critical_value = effect.adjust_critical_value(inference.critical_value)
    difference = (estimate.value - estimate.baseline).alias("difference")
    error = make_node("sqrt", abs(estimate.variance)).alias("standard_error")
    center = estimate.center - estimate.baseline_center
    # Without pseudo-observations, two values that are 0 for any sample leave only rounding errors.
    is_zero = inference.is_classical & (abs(center) + error <= _ROUNDING_ERROR)
    is_equal = (is_zero | (abs(center) <= _ROUNDING_ERROR * abs(estimate.center))) & ~error.is_null()
    center = when(is_equal, 0.0, center).alias("center")
    margin = when(is_equal | (error > 0), critical_value * error).alias("margin")

    is_linear = estimate.log_variance.is_null()
    log_low, log_high = _compute_ratio_interval(estimate, critical_value)
    low, high = when(is_linear, center - margin, log_low), when(is_linear, center + margin, log_high)
    distance = when(is_linear, center, (estimate.center / estimate.baseline_center).log())
    z = when(is_equal, 0.0, distance / error).alias("z")
    # The interval is extended to the difference, so pseudo-observations alone must not make the test reject.
    is_contradicted = (abs(z) > critical_value) & (z * difference <= 0)
    z = case_when([(difference.is_null(), None), (is_contradicted, 0.0)], z)
    return Contrast(
        least(low.alias("low"), difference), greatest(high.alias("high"), difference), effect.adjust_statistic(z)
    )


def _compute_ratio_interval(estimate: PairedEstimate, critical_value: Expr) -> Interval:
    """Return the range of the difference at eight points of the confidence ellipse of the two logarithms.

    Direction (1, -1) makes it agree with the test, and (first, -second) makes it converge to Wald's interval.
    """
    first, second = estimate.center, estimate.baseline_center
    covariance = ((estimate.log_variance + estimate.baseline_log_variance - estimate.variance) / 2).alias("covariance")
    differences = []
    for x, y in ((1.0, -1.0), (first, -second), (1.0, 0.0), (0.0, 1.0)):
        steps = estimate.log_variance * x + covariance * y, covariance * x + estimate.baseline_log_variance * y
        radius = critical_value / (steps[0] * x + steps[1] * y).sqrt()
        factors = [make_node("exp", clip(coalesce(radius * step, 0.0), -100.0, 100.0)) for step in steps]
        differences += [first * factors[0] - second * factors[1], first / factors[0] - second / factors[1]]
    is_defined = ~critical_value.is_null()
    return when(is_defined, -max_horizontal([-d for d in differences])), when(is_defined, max_horizontal(differences))


def compare_unpaired(segment: Estimate, rest: Estimate, function: VarianceFunction, inference: Inference) -> Contrast:
    """For disjoint rows. Both estimates have the cluster effect of their difference."""
    difference = (segment.value - rest.value).alias("difference")
    (low, high), (rest_low, rest_high) = (compute_interval(each, function, inference) for each in (segment, rest))
    dispersion, rest_dispersion = (compute_dispersion(each, function, inference) for each in (segment, rest))

    def pool_values(value: Expr, rest_value: Expr, dispersion: Expr) -> Expr:
        return (rest_value + (value - rest_value) * rest_dispersion / (dispersion + rest_dispersion)).alias("pooled")

    # A small segment often shows too little variance, so for each row it gets at least that of the rest.
    raised = greatest(dispersion, rest_dispersion * rest.sample_size / segment.sample_size).alias("dispersion")

    def compute_deviance(value: Expr, rest_value: Expr) -> Expr:
        pooled = pool_values(value, rest_value, raised)
        deviances = function.compute_deviance(value, pooled), function.compute_deviance(rest_value, pooled)
        return abs(deviances[0] / raised + deviances[1] / rest_dispersion).alias("deviance")

    def get_center(estimate: Estimate, dispersion: Expr) -> Expr:
        # At 0 or 1 the deviance of a proportion is too large, so it gets half a success and half a failure.
        is_at_bound = estimate.is_proportion & (function.evaluate(estimate.value) == 0)
        return when(is_at_bound, (estimate.value + dispersion / 2) / (1 + dispersion), estimate.center).alias("center")

    centers = get_center(segment, dispersion), get_center(rest, rest_dispersion)
    deviance = least(compute_deviance(segment.value, rest.value), compute_deviance(*centers))
    variance = segment.variance + rest.variance
    pooled_variance = function.evaluate(pool_values(segment.value, rest.value, dispersion)) * (
        dispersion + rest_dispersion
    )
    wald_statistic = difference**2 / when(segment.is_proportion, pooled_variance, variance)
    magnitude = when(inference.is_classical, wald_statistic, deviance).sqrt().alias("magnitude")
    is_equal = abs(difference) <= _ROUNDING_ERROR * abs(rest.value)
    z = case_when(
        [(variance.is_null(), None), (is_equal, 0.0), (difference < 0, -magnitude), (difference > 0, magnitude)]
    )

    # The method of variance estimates recovery, which for proportions is Newcombe's.
    down = ((segment.value - low) ** 2 + (rest_high - rest.value) ** 2).sqrt()
    up = ((high - segment.value) ** 2 + (rest.value - rest_low) ** 2).sqrt()
    margin = segment.cluster_effect.adjust_critical_value(inference.critical_value) * variance.sqrt()
    is_wald, has_test = inference.is_classical & ~segment.is_proportion, segment.bias.is_null()
    return Contrast(
        when(has_test, difference - when(is_wald, margin, down)),
        when(has_test, difference + when(is_wald, margin, up)),
        when(has_test, segment.cluster_effect.adjust_statistic(z)),
    )


def compute_q_value(p_value: Expr, family: Sequence[Expr]) -> Expr:
    """Return Benjamini and Hochberg's adjustment. A null p-value is no test, and does not count."""
    if p_value.op == "literal":
        return p_value
    test_count = over("sum", when(p_value.is_null(), 0, 1), family)
    rank = over("row_number", 1, family, ascending=[p_value])
    adjusted = coalesce(least(p_value * test_count / rank, 1.0), 1.0)
    return when(~p_value.is_null(), over("min", adjusted, family, descending=[rank]))
