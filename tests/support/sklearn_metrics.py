"""scikit-learn's label metrics under fourfold's names."""

import warnings
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk


def adapt_averaged(function):
    return lambda *rows, average, **options: function(*rows, average=average or "binary", **options)


def adapt_multiclass(function):
    return lambda *rows, average, **options: function(*rows, **options)


def make_weighted_kappa(weights):
    # scikit-learn measures distance by position, so `labels` lists every integer in the range.
    def compute_kappa(*rows, **options):
        return sk.cohen_kappa_score(*rows, weights=weights, labels=np.arange(np.min(rows), np.max(rows) + 1), **options)

    return adapt_multiclass(compute_kappa)


METRICS = {
    "precision": adapt_averaged(sk.precision_score),
    "recall": adapt_averaged(sk.recall_score),
    "f1": adapt_averaged(sk.f1_score),
    "jaccard": adapt_averaged(sk.jaccard_score),
    "accuracy": adapt_multiclass(sk.accuracy_score),
    "error_rate": adapt_multiclass(partial(sk.zero_one_loss, normalize=True)),
    "balanced_accuracy": adapt_multiclass(sk.balanced_accuracy_score),
    "mcc": adapt_multiclass(sk.matthews_corrcoef),
    "kappa": adapt_multiclass(sk.cohen_kappa_score),
    "linear_kappa": make_weighted_kappa("linear"),
    "quadratic_kappa": make_weighted_kappa("quadratic"),
}


def assert_matches_reference(sample, metric, average=None):
    """Assert that scikit-learn returns the reference's value, wherever that is defined."""
    if np.isnan(value := sample.compute_metric(metric, average)) or not (weights := sample.count * sample.weight).any():
        return
    with warnings.catch_warnings(action="ignore"):
        rows = sample.actual.tolist(), sample.predicted.tolist()
        expected = METRICS[metric](*rows, average=average, sample_weight=weights)
    assert value == pytest.approx(expected, abs=1e-9), metric
