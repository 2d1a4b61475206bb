"""Confidence intervals from an estimate and its variance."""

import operator
from dataclasses import dataclass

from fourfold._ir.expr import FALSE, Expr, case_when, is_constant, make_node, when
from fourfold._ir.functions import clip, coalesce, divide_by_nonzero, sum_horizontal
from fourfold._ir.record import NULL_FLOAT, Record
from fourfold._stats.design import ONE, ZERO, ClusterEffect
from fourfold._stats.inference import Inference

type Interval = tuple[Expr, Expr]


@dataclass(frozen=True, eq=False)
class Estimate(Record):
    """A metric's value, and all that intervals and tests need."""

    value: Expr
    center: Expr = NULL_FLOAT  # the value with the pseudo-observations that `variance` includes
    variance: Expr = NULL_FLOAT  # for independent rows
    error_size: Expr = ZERO  # the change that one misclassified row causes, if `variance` includes no such row
    bias: Expr = NULL_FLOAT  # a bound on it, for a metric that has conservative bounds and no test
    sample_size: Expr = NULL_FLOAT
    is_proportion: Expr = FALSE
    is_formula: Expr = FALSE  # a label metric other than a proportion
    design_effect: Expr = ONE
    degrees_of_freedom: Expr = NULL_FLOAT

    @property
    def cluster_effect(self) -> ClusterEffect:
        return ClusterEffect(self.design_effect, self.degrees_of_freedom)


@dataclass(frozen=True, eq=False)
class VarianceFunction(Record):
    """How a variance shrinks toward the bounds of a metric, as p(1 - p) does. A null bound is no bound."""

    low: Expr
    high: Expr

    def _select(self, both: Expr, only_low: Expr, only_high: Expr, neither: Expr) -> Expr:
        has_low, has_high = ~self.low.is_null(), ~self.high.is_null()
        return case_when([(has_low & has_high, both), (has_low, only_low), (has_high, only_high)], neither)

    def evaluate(self, value: Expr) -> Expr:
        below, above = value - self.low, self.high - value
        result = self._select(below * above / (self.high - self.low), below, above, ONE)
        return clip(result, 0.0, None).alias("unit_variance")

    def differentiate(self, value: Expr) -> Expr:
        return self._select((self.low + self.high - 2 * value) / (self.high - self.low), ONE, -ONE, ZERO)

    def compute_deviance(self, value: Expr, mean: Expr) -> Expr:
        """The linear terms are omitted, since they cancel in a sum over values around their weighted `mean`."""
        distances = (value - self.low, mean - self.low), (self.high - value, self.high - mean)
        terms = [coalesce(2 * own * (own / pooled).log(), 0.0) for own, pooled in distances]
        return when(self.low.is_null() & self.high.is_null(), (value - mean) ** 2, sum_horizontal(terms))


def compute_dispersion(estimate: Estimate, function: VarianceFunction, inference: Inference) -> Expr:
    """Return the variance over its variance function, with two more rows of `error_size`. Wilson's is 1 / n."""
    unit_variance = function.evaluate(estimate.center)
    error = when(inference.is_classical & (unit_variance > 0), 0.0, estimate.error_size).alias("error_size")
    return ((estimate.variance + 2 * error * error) / (unit_variance + 2 * error)).alias("dispersion")


def compute_interval(estimate: Estimate, function: VarianceFunction, inference: Inference) -> Interval:
    """The interval contains the value, and otherwise stays within the bounds."""
    value, critical_value = estimate.value, estimate.cluster_effect.adjust_critical_value(inference.critical_value)
    margin = (critical_value * make_node("sqrt", abs(estimate.variance))).alias("margin")
    bias = coalesce(estimate.bias * (critical_value / inference.critical_value), 0.0)
    scale = critical_value * critical_value * compute_dispersion(estimate, function, inference)
    has_score_interval = estimate.is_proportion | (~inference.is_classical & estimate.bias.is_null())

    ends = []
    for is_beyond, bound, wald, score, link in zip(
        (operator.lt, operator.gt),
        (function.low, function.high),
        (value - margin - bias, value + margin),
        _compute_score_interval(value, scale.alias("scale"), function),
        _compute_link_interval(estimate.center, margin, function),
        strict=True,
    ):
        # Alone, the link interval is too short with few errors, and the score interval with few positives.
        union = when(inference.is_classical | is_beyond(link, score), link, score)
        end = case_when([(estimate.is_formula, union), (has_score_interval, score)], wald).alias("end")
        ends.append(
            end if is_constant(bound, None) else when(is_beyond(end, bound) & ~is_beyond(value, bound), bound, end)
        )
    return ends[0], ends[1]


def _compute_score_interval(value: Expr, scale: Expr, function: VarianceFunction) -> Interval:
    """Solve (x - value) ** 2 = scale * function(x)."""
    shift = (scale * function.differentiate(value)).alias("shift")
    leading = 1 + when(function.low.is_null() | function.high.is_null(), 0.0, scale / (function.high - function.low))
    root = make_node("sqrt", abs(shift * shift + 4 * leading * scale * function.evaluate(value))).alias("root")
    return value + divide_by_nonzero(shift - root, 2 * leading), value + divide_by_nonzero(shift + root, 2 * leading)


def _compute_link_interval(center: Expr, margin: Expr, function: VarianceFunction) -> Interval:
    """Return Wald's interval on the logit scale, or on the log scale with one bound. It is null at a bound."""
    unit_variance, share = function.evaluate(center), (1 - function.differentiate(center)) / 2
    factor = make_node("exp", clip((margin / unit_variance).alias("log_factor"), None, 100.0)).alias("factor")
    is_unbounded = function.low.is_null() & function.high.is_null()
    return (
        center - when(is_unbounded, margin, unit_variance * (factor - 1) / (share + (1 - share) * factor)),
        center + when(is_unbounded, margin, unit_variance * (factor - 1) / (share * factor + (1 - share))),
    )
