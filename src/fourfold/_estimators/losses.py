"""Metrics of probabilities, which follow from a few sums over the rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fourfold._errors import InputError
from fourfold._estimators.clusters import compute_cluster_effect
from fourfold._ir.expr import TRUE, Expr, when
from fourfold._ir.functions import sum_horizontal, sum_of
from fourfold._ir.record import flatten_records
from fourfold._ir.relation import Relation
from fourfold._metrics.score_metric import ProbabilityMetric, subtract_adjacent
from fourfold._planning.grouping import Grouping, GroupSums, Observe
from fourfold._planning.observations import Observations
from fourfold._planning.query import BoundQuery
from fourfold._planning.score_rows import get_class_probabilities, scores_all_classes
from fourfold._stats.design import ClusterEffect
from fourfold._stats.hypothesis_tests import PairedEstimate, compute_error_variance
from fourfold._stats.inference import Inference
from fourfold._stats.intervals import Estimate
from fourfold._stats.variance import Moments

_CLASSES = ("positives", "negatives")


def estimate_losses(
    observe: Observe, grouping: Grouping, metrics: Mapping[str, ProbabilityMetric], query: BoundQuery
) -> Relation:
    """Return a row for each group, with `n`, `n_missing` and an Estimate of each metric."""
    sums = _sum_losses(observe, grouping, metrics, query, [""])

    def build_estimate(name: str, metric: ProbabilityMetric) -> Estimate:
        moments, value = Moments.from_relation(sums.table, name), _compute_value(sums, name, metric)
        if query.inference is None:
            return Estimate(value)
        variance, effect = _estimate_variance(sums, name, query.inference)
        sample_size = moments.sample.size
        estimate = Estimate(value, value, variance, sample_size=sample_size, **vars(effect))
        if metric.error_cost is not None:
            return replace(estimate, error_size=metric.error_cost * get_loss_scale(metric, query) / sample_size)
        # The absolute value of a bin's noise has a positive mean, which the lower bound must subtract.
        squares = subtract_adjacent([sums[f"{name}_square_{index}"] for index in range(metric.bin_count)])
        bias = sum_horizontal([abs(square * 2 / math.pi).sqrt() for square in squares]) / moments.weight_sum
        return replace(
            estimate, variance=moments.second_moment / moments.weight_sum**2 + 0.5 / sample_size**2, bias=bias
        )

    estimates = {name: build_estimate(name, metric) for name, metric in metrics.items()}
    return sums.table.select([*sums.keys, "n", "n_missing"], **flatten_records(estimates))


def estimate_loss_differences(
    observations: Observations, metrics: Mapping[str, ProbabilityMetric], query: BoundQuery, inference: Inference
) -> Relation:
    """Like `estimate_losses`, with a PairedEstimate. The columns of the baseline have the prefix `baseline_`."""
    sums = _sum_losses(lambda _: observations, Grouping(), metrics, query, ["baseline_", ""])

    def build_estimate(name: str, metric: ProbabilityMetric) -> PairedEstimate:
        values = _compute_value(sums, f"baseline_{name}", metric), _compute_value(sums, name, metric)
        if metric.error_cost is None:
            return PairedEstimate(*values)
        variance, effect = _estimate_variance(sums, name, inference)
        sample_size = Moments.from_relation(sums.table, name).sample.size
        variance += compute_error_variance(metric.error_cost * get_loss_scale(metric, query) / sample_size, inference)
        return PairedEstimate(*values, *values, variance, **vars(effect))

    estimates = {name: build_estimate(name, metric) for name, metric in metrics.items()}
    return sums.table.select([*sums.keys, "n", "n_missing"], **flatten_records(estimates))


def get_loss_scale(metric: ProbabilityMetric, query: BoundQuery) -> int:
    """Return the factor on the range of a bounded loss: summed over classes, it counts an error twice."""
    return 2 if scores_all_classes(query) and metric.bounds[1] is not None else 1


def _sum_losses(
    observe: Observe,
    grouping: Grouping,
    metrics: Mapping[str, ProbabilityMetric],
    query: BoundQuery,
    prefixes: Sequence[str],
) -> GroupSums:
    """Sum the losses of one or two models, and the Moments of the loss or of the second minus the first."""
    for metric in metrics.values():
        if metric.bin_count > 1 and scores_all_classes(query):
            raise InputError(f"{metric.name} scores one class at a time. Pass positive to name it.")

    def build_sums(rows: Observations) -> dict[str, Expr]:
        sample, is_complete = rows.sample, rows["is_complete"]
        models = {prefix: get_class_probabilities(query, rows, prefix) for prefix in prefixes}
        sums = rows.count_rows() | {"total_weight": sum_of(sample.weight_sum, is_complete)}
        for name, metric in metrics.items():
            for prefix, classes in models.items():
                tails = metric.sum_tails(classes, sample.weight_sum * metric.loss(classes), is_complete)
                sums |= {f"{prefix}{name}_tail_{index}": tail for index, tail in enumerate(tails)}
            *baseline, loss = (metric.loss(classes) for classes in models.values())
            sums |= flatten_records({name: Moments.aggregate(loss - sum(baseline), sample, is_complete)})
            squares = metric.sum_tails(models[""], sample.squared_weight_sum * loss * loss, is_complete)
            sums |= {f"{name}_square_{index}": square for index, square in enumerate(squares)}
        # For the degrees of freedom of clusters, more than two classes count as one.
        is_positive = models[""][0].is_actual if len(models[""]) <= 2 else TRUE
        for name, is_in_class in zip(_CLASSES, (is_positive, ~is_positive), strict=True):
            sums |= sample.sum_rows(is_complete & is_in_class).to_columns(name)
        return sums

    cluster_terms = [*_CLASSES, *(f"{name}_term_sum" for name in metrics)] if metrics else []
    return grouping.sum_observations(observe, build_sums, cluster_terms)


def _compute_value(sums: GroupSums, name: str, metric: ProbabilityMetric) -> Expr:
    tails = [sums[f"{name}_tail_{index}"] for index in range(metric.bin_count)]
    return metric.combine_tails(tails) / sums["total_weight"]


def _estimate_variance(sums: GroupSums, name: str, inference: Inference) -> tuple[Expr, ClusterEffect]:
    """Return the variance of the mean of the Moments `name`, and the effect of clusters on it."""
    moments = Moments.from_relation(sums.table, name)
    scale = 1 / moments.weight_sum
    variance = moments.compute_variance(moments.mean, scale).alias("variance")
    influences = dict.fromkeys(_CLASSES, -moments.mean * scale) | {f"{name}_term_sum": scale}
    effect = compute_cluster_effect(sums, influences, variance, [[each] for each in _CLASSES])
    return variance * when(inference.is_classical, moments.sample.bessel_factor, 1.0), effect
