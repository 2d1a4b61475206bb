"""Textbook intervals and tests. Gradients are numeric, so they are independent of fourfold's symbolic ones."""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

from . import reference

# Each plain proportion, as the cells of its numerator and the other cells of its denominator.
PROPORTIONS = {
    "accuracy": ("tp tn", "fp fn"),
    "error_rate": ("fp fn", "tp tn"),
    "precision": ("tp", "fp"),
    "recall": ("tp", "fn"),
    "specificity": ("tn", "fp"),
    "npv": ("tn", "fn"),
    "fpr": ("fp", "tn"),
    "fnr": ("fn", "tp"),
    "fdr": ("fp", "tp"),
    "false_omission_rate": ("fn", "tn"),
    "prevalence": ("tp fn", "fp tn"),
    "selection_rate": ("tp fp", "fn tn"),
    "jaccard": ("tp", "fp fn"),
}
BOUNDS = {
    **dict.fromkeys(["f1", "balanced_accuracy", "fowlkes_mallows", "g_mean"], (0, 1)),
    **dict.fromkeys(["mcc", "kappa", "informedness", "markedness"], (-1, 1)),
    **dict.fromkeys(["lift", "lr_plus", "lr_minus", "diagnostic_odds_ratio"], (0, None)),
}


def compute_critical_value(level):
    return norm.ppf(0.5 + level / 2)


def compute_two_sided_p_value(statistic):
    return 2 * norm.sf(abs(statistic))


def count_successes_and_trials(sample, metric):
    successes, failures = (sum(map(sample.compute_metric, cells.split())) for cells in PROPORTIONS[metric])
    return successes, successes + failures


def compute_wilson_interval(share, trials, level=0.95):
    return proportion_confint(share * trials, trials, alpha=1 - level, method="wilson")


def compute_gradient(function, cells):
    """Return the gradient by each non-empty cell. The complex step is exact to rounding."""
    gradient = np.zeros(cells.shape)
    for cell in zip(*cells.nonzero(), strict=True):
        perturbed = cells.astype(complex)
        perturbed[cell] += 1e-20j
        gradient[cell] = np.imag(function(perturbed)) / 1e-20
    return gradient


def compute_delta_variance(function, cells, squares):
    """The variance of `function(cells)`, where `squares` sums count * weight ** 2 in each cell."""
    gradient = compute_gradient(function, cells)
    return ((gradient - np.average(gradient, weights=cells)) ** 2 * squares).sum()


def compute_estimate_and_variance(sample, metric, average=None):
    classes = sample.get_classes(average=average or metric in reference.ORDINAL)
    cells, squares = sample.build_matrix(classes), sample.build_matrix(classes, power=2)

    def compute_value(matrix):
        return reference.compute_from_matrix(metric, matrix, classes, average)

    return compute_value(cells), compute_delta_variance(compute_value, cells, squares)


def compute_delta_interval(estimate, variance, bounds, level=0.95):
    margins = np.array([-1, 1]) * compute_critical_value(level) * np.sqrt(variance)
    match bounds:
        case None, None:
            return estimate + margins
        case (edge, None) | (None, edge):
            return edge + (estimate - edge) * np.exp(margins / (estimate - edge))
    low, high = bounds
    share = (estimate - low) / (high - low)
    return low + (high - low) * expit(logit(share) + margins / (high - low) / share / (1 - share))


def compute_paired_variance(baseline, model, metric, average=None):
    """Return the variance of the difference, over the cells of actual by baseline by model."""
    classes = list(dict.fromkeys(baseline.get_classes(average=average) + model.get_classes(average=average)))
    labels = (baseline.actual, baseline.predicted, model.predicted)
    index = tuple([classes.index(label) for label in column] for column in labels)
    cells, squares = np.zeros((2, *[len(classes)] * 3))
    np.add.at(cells, index, model.count * model.weight)
    np.add.at(squares, index, model.count * model.weight**2)

    def compute_difference(cube):
        new, old = (reference.compute_from_matrix(metric, cube.sum(axis), classes, average) for axis in (1, 2))
        return new - old

    return compute_delta_variance(compute_difference, cells, squares)


def compute_delong_variance(actual, score, baseline=None):
    """DeLong, DeLong and Clarke-Pearson (1988), pair by pair: of one AUC, or of its difference from a baseline."""

    def compare_pairs(values):
        return (np.sign(np.subtract.outer(values[actual == 1], values[actual == 0])) + 1) / 2

    pairs = compare_pairs(score) - (0 if baseline is None else compare_pairs(baseline))
    return sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))


def build_interval_columns(metric, interval):
    return dict(zip([f"{metric}_low", f"{metric}_high"], interval, strict=True))
