"""Reference implementation of the default intervals and tests, on dense arrays, with numeric influence values.

Each function takes the complete rows of one group, and the options of the verb.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from . import inference, reference, tables

Z_95 = inference.compute_critical_value(0.95)
ERROR_COSTS = {"roc_auc": 0.5, "gini": 1, "average_precision": 1.5, "brier": 0.6, "log_loss": 2}
BOUNDS = inference.BOUNDS | {"gini": (-1, 1), "log_loss": (0, None)}


@dataclass
class Estimate:
    value: float
    center: float
    variance: float
    influence: np.ndarray  # of each row, times its weight
    low: float
    high: float
    size: float
    error_size: float = 0

    def compute_unit_variance(self, value):
        return max((value - self.low) * (1 - (value - self.low) / (self.high - self.low)), 0)

    @property
    def dispersion(self):
        error = self.error_size
        return (self.variance + 2 * error**2) / (self.compute_unit_variance(self.center) + 2 * error)

    def compute_interval(self, critical_value=Z_95):
        scale, width = critical_value**2 * self.dispersion, self.high - self.low
        margin = np.sqrt(scale * self.compute_unit_variance(self.value) + scale**2 / 4)
        ends = [
            self.low + (self.value - self.low + scale / 2 + each) / (1 + scale / width) for each in (-margin, margin)
        ]
        if not self.error_size:
            bounds = self.low, None if np.isinf(self.high) else self.high
            ends += [
                *inference.compute_delta_interval(self.center, self.variance * (critical_value / Z_95) ** 2, bounds)
            ]
        return min(ends), max(ends)


def expand_rows(frame, options):
    """Return a row for each unit of `count`, and the weights."""
    rows = tables.expand_counts(frame) if "count" in options else frame
    return rows, rows["weight"].to_numpy() if "weight" in options else np.ones(rows.height)


def compute_size(weights):
    return weights.sum() ** 2 / (weights**2).sum()


def estimate_row_weight(weights, is_member):
    overall = (weights**2).sum() / weights.sum()
    if not is_member.any():
        return overall
    own = (weights[is_member] ** 2).sum() / weights[is_member].sum()
    return own * (overall / own) ** (10 / (10 + compute_size(weights[is_member])))


def get_bounds(metric):
    low, high = BOUNDS.get(metric, (0, 1))
    return low, np.inf if high is None else high


def build_cells(rows, weights, columns, average, build_pseudo_rows):
    """Return each row's cell, the classes, and the sums of weights and of their squares with pseudo-observations."""
    labels = [rows[name].to_list() for name in ("actual", *columns)]
    classes = sorted({label for column in labels for label in column} | (set() if average else {0, 1}))
    cell = tuple(np.searchsorted(classes, column) for column in labels)
    shape = [len(classes)] * len(cell)
    class_weights = np.array([estimate_row_weight(weights, cell[0] == index) for index in range(len(classes))])
    pseudo_rows, indices = build_pseudo_rows(len(classes), *np.indices(shape)), np.indices(shape)[0]
    sums = [pseudo_rows * class_weights[indices] ** power for power in (1, 2)]
    for power, each in enumerate(sums, 1):
        np.add.at(each, cell, weights**power)
    return cell, classes, *sums


def compute_row_influence(gradient, cell, weights):
    return weights * (gradient[cell] - np.average(gradient[cell], weights=weights))


def estimate_label_metric(rows, weights, metric, predicted, average):
    is_proportion = metric in inference.PROPORTIONS and (not average or metric in reference.MULTICLASS)

    def build_pseudo_rows(class_count, actual, predicted):
        return np.where(actual == predicted, 1, 1 / (class_count - 1)) / class_count * (not is_proportion)

    cell, classes, sums, squares = build_cells(rows, weights, [predicted], average, build_pseudo_rows)
    observed = np.zeros(sums.shape)
    np.add.at(observed, cell, weights)

    def compute_value(matrix):
        return reference.compute_from_matrix(metric, matrix, classes, average)

    influence = compute_row_influence(inference.compute_gradient(compute_value, sums), cell, weights)
    variance = inference.compute_delta_variance(compute_value, sums, squares)
    estimate = Estimate(
        compute_value(observed), compute_value(sums), variance, influence, *get_bounds(metric), compute_size(weights)
    )
    if not is_proportion:
        return estimate
    cell_names = np.array([["tn", "fp"], ["fn", "tp"]])
    is_trial = weights > 0 if average else np.isin(cell_names[cell], " ".join(inference.PROPORTIONS[metric]).split())
    error_size = estimate_row_weight(weights, is_trial) / weights[is_trial].sum()
    return replace(estimate, error_size=error_size, size=compute_size(weights[is_trial]))


def compute_rank_metric(metric, is_positive, score, weights):
    """`weights` has a row for each evaluation."""
    positives, negatives, order = weights * is_positive, weights * ~is_positive, np.subtract.outer(score, score)
    if metric == "average_precision":
        return (positives * (positives @ (order >= 0)) / (weights @ (order >= 0))).sum(1) / positives.sum(1)
    auc = ((positives @ ((np.sign(order) + 1) / 2)) * negatives).sum(1) / (positives.sum(1) * negatives.sum(1))
    return 2 * auc - 1 if metric == "gini" else auc


def compute_row_share(metric, is_positive, weights):
    if metric != "average_precision":
        return 1 / min(compute_size(weights[is_positive]), compute_size(weights[~is_positive]))
    overall = (weights**2).sum() / weights.sum()
    return min(1, max(overall / weights[is_positive].sum(), 1 / compute_size(weights[is_positive])))


def estimate_score_metric(rows, weights, metric, predicted, average):
    actual, (low, high) = rows["actual"].to_numpy(), get_bounds(metric)
    columns = predicted if isinstance(predicted, dict) else {1: predicted}
    scores, outcomes = rows.select(columns.values()).to_numpy().T, np.equal.outer(list(columns), actual)
    perturbed = weights * (1 + 1e-20j * np.eye(len(weights)))
    if metric in reference.PROBABILITY:
        likelihood = (scores * outcomes).sum(0) if len(columns) > 1 else 1 - abs(scores - outcomes)[0]
        losses = ((scores - outcomes) ** 2).sum(0) if metric == "brier" else -np.log(likelihood)
        values, share = perturbed @ losses / perturbed.sum(1), 1 / compute_size(weights)
        share, high = (2 * share, 2) if metric == "brier" and len(columns) > 1 else (share, high)
    elif average == "micro":
        values = compute_rank_metric(metric, outcomes.ravel(), scores.ravel(), np.tile(perturbed, len(columns)))
        share = compute_row_share(metric, outcomes.ravel(), np.tile(weights, len(columns)))
    else:
        per_class = np.array(
            [compute_rank_metric(metric, *each, perturbed) for each in zip(outcomes, scores, strict=True)]
        )
        class_weights = outcomes @ perturbed.T if average == "weighted" else np.ones(per_class.shape)
        class_weights = class_weights / class_weights.sum(0)
        values = (per_class * class_weights).sum(0)
        share = np.linalg.norm(
            class_weights[:, 0].real * [compute_row_share(metric, each, weights) for each in outcomes]
        )
    value, influence = values[0].real, values.imag * 1e20
    return Estimate(
        value, value, influence @ influence, influence, low, high, compute_size(weights), ERROR_COSTS[metric] * share
    )


def estimate_metric(rows, weights, metric, predicted, average=None):
    estimate = estimate_score_metric if metric in ERROR_COSTS else estimate_label_metric
    return estimate(rows, weights, metric, predicted, average)


@dataclass
class ClusterEffect:
    design_effect: float = 1
    degrees_of_freedom: float = np.inf

    @classmethod
    def from_rows(cls, influence, weights, classes, clusters):
        clusters = np.unique(clusters, return_inverse=True)[1]
        shares = [weights * (classes == label) / weights[classes == label].sum() for label in np.unique(classes)]
        pairs = [((np.bincount(clusters, share) ** 2).sum(), (share**2).sum()) for share in shares]
        by_cluster, by_row = max(pairs, key=lambda pair: pair[0] - pair[1])
        retained = (1 - by_cluster) / (1 - by_row)
        ratio = (np.bincount(clusters, influence) ** 2).sum() / (influence**2).sum()
        return cls(max(ratio / retained, 1), max(retained / (1 - retained), 1))

    def adjust_statistic(self, z):
        t, a = z / np.sqrt(self.design_effect), self.degrees_of_freedom - 0.5
        if np.isinf(a):
            return t
        y = a * np.log1p(t**2 / self.degrees_of_freedom)
        return np.sign(t) * np.sqrt(y + y * (y + 3) / (24 * a**2 + 2 * a * (y + 3)))

    @property
    def critical_value(self):
        return brentq(lambda z: self.adjust_statistic(z) - Z_95, 0, 1e4, xtol=1e-14)


def compute_cluster_effect(rows, weights, influence, options, classes=None):
    if "cluster" not in options:
        return ClusterEffect()
    classes = rows["actual"].to_numpy() if classes is None else classes
    return ClusterEffect.from_rows(influence, weights, classes, rows["cluster"].to_numpy())


def compute_interval(frame, metric, predicted, **options):
    rows, weights = expand_rows(frame, options)
    estimate = estimate_metric(rows, weights, metric, predicted, options.get("average"))
    return estimate.compute_interval(compute_cluster_effect(rows, weights, estimate.influence, options).critical_value)


def compare_models(frame, metric, models, **options):
    """Return `low`, `high` and `p_value` of the second model minus the first."""
    (rows, weights), average = expand_rows(frame, options), options.get("average")
    baseline, model = (estimate_metric(rows, weights, metric, each, average) for each in models)
    difference = model.value - baseline.value
    if metric in ERROR_COSTS:
        influence, error_size = (
            model.influence - baseline.influence,
            model.error_size / (1.5 if metric == "average_precision" else 1),
        )
        effect, error = (
            compute_cluster_effect(rows, weights, influence, options),
            np.sqrt(influence @ influence + error_size**2 / 2),
        )
        points, z = difference + np.array([-1, 1]) * effect.critical_value * error, difference / error
    else:
        points, z, effect = compare_label_metrics(rows, weights, metric, models, options)
    p_value = inference.compute_two_sided_p_value(effect.adjust_statistic(z))
    return {"low": min(*points, difference), "high": max(*points, difference), "p_value": p_value}


def compare_label_metrics(rows, weights, metric, models, options):
    def build_pseudo_rows(class_count, actual, baseline, model):
        return ((baseline == actual) != (model == actual)) / (class_count * (class_count - 1))

    average, is_ratio = options.get("average"), np.isinf(get_bounds(metric)[1])
    cell, classes, sums, squares = build_cells(rows, weights, models, average, build_pseudo_rows)
    transform = np.log if is_ratio else np.positive
    functions = [
        lambda cube, axis=axis: transform(reference.compute_from_matrix(metric, cube.sum(axis), classes, average))
        for axis in (2, 1)
    ]
    centers = np.array([function(sums) for function in functions])
    gradients = np.array([inference.compute_gradient(function, sums) for function in functions])
    covariance, contrast = np.einsum("iabc,jabc,abc->ij", gradients, gradients, squares), np.array([-1, 1])
    effect = compute_cluster_effect(
        rows, weights, compute_row_influence(gradients[1] - gradients[0], cell, weights), options
    )
    points = []
    for direction in [contrast, contrast * np.exp(centers), *np.eye(2)] if is_ratio else [contrast]:
        step = effect.critical_value * covariance @ direction / np.sqrt(direction @ covariance @ direction)
        points += [contrast @ (np.exp(each) if is_ratio else each) for each in (centers - step, centers + step)]
    return points, contrast @ centers / np.sqrt(contrast @ covariance @ contrast), effect


def compare_segments(frames, metric, predicted, **options):
    """Return `low`, `high` and `p_value` of the first of two `frames` minus the second."""
    sides = [expand_rows(frame, options) for frame in frames]
    own, rest = (estimate_metric(*side, metric, predicted, options.get("average")) for side in sides)
    rows, weights = sides[0][0].vstack(sides[1][0]), np.concatenate([side[1] for side in sides])
    classes = 2 * rows["actual"].to_numpy() + (np.arange(rows.height) >= sides[0][0].height)
    effect = compute_cluster_effect(rows, weights, np.concatenate([own.influence, -rest.influence]), options, classes)
    dispersions = np.array([max(own.dispersion, rest.dispersion * rest.size / own.size), rest.dispersion])

    def compute_deviance(*values):
        values = np.array(values)
        pooled = np.average(values, weights=1 / dispersions)
        distances = [(abs(values - bound), abs(pooled - bound)) for bound in (own.low, own.high) if np.isfinite(bound)]
        return abs(sum(2 * xlogy(each, each / mean) for each, mean in distances) @ (1 / dispersions))

    centers = [
        (each.value + each.dispersion / 2) / (1 + each.dispersion)
        if metric in inference.PROPORTIONS and each.center in (0, 1)
        else each.center
        for each in (own, rest)
    ]
    z = np.sqrt(min(compute_deviance(own.value, rest.value), compute_deviance(*centers)))
    (low, high), (rest_low, rest_high) = (each.compute_interval(effect.critical_value) for each in (own, rest))
    return {
        "low": own.value - rest.value - np.hypot(own.value - low, rest_high - rest.value),
        "high": own.value - rest.value + np.hypot(high - own.value, rest.value - rest_low),
        "p_value": inference.compute_two_sided_p_value(effect.adjust_statistic(z)),
    }


def add_clusters(frame, cluster_count=25):
    """Add the column `cluster`. The rows of a cluster tend to be all correct or all incorrect."""
    is_correct, rng = (frame["actual"] == frame["predicted"]).fill_null(True).to_numpy(), np.random.default_rng(0)
    offsets = np.where(is_correct, cluster_count // 3, 0)
    return frame.with_columns(cluster=offsets + rng.integers(cluster_count - cluster_count // 3, size=frame.height))
