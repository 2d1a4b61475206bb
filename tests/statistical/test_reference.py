"""Compares `support.reference`, the oracle of the other tests, with scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from support import adjusted, inference, reference, sklearn_metrics, tables


@pytest.mark.parametrize("average", [None, "macro", "micro", "weighted"])
@pytest.mark.parametrize("table", [tables.make_binary_cases, tables.make_multiclass_cases])
def test_label_metrics_match_scikit_learn(table, average):
    multiclass_metrics = [*reference.MULTICLASS, *reference.ORDINAL]
    metrics = reference.LABEL if average or table is tables.make_binary_cases else multiclass_metrics
    for _, rows in reference.split_groups(table(), "case"):
        sample = reference.Sample.from_frame(rows, weight="weight", count="count")
        for metric in sklearn_metrics.METRICS.keys() & metrics:
            sklearn_metrics.assert_matches_reference(sample, metric, average)


def test_ks_matches_scipy():
    for _, rows in reference.split_groups(tables.make_large_cases(), "case"):
        actual, score = rows["actual"].to_numpy(), rows["score"].to_numpy()
        expected = stats.ks_2samp(score[actual == 1], score[actual == 0]).statistic
        assert reference.Sample.from_frame(rows, predicted="score").compute_metric("ks") == pytest.approx(expected)


@pytest.mark.parametrize(("degrees_of_freedom", "tolerance"), [(1, 0.05), (2, 0.015), (5, 1e-3), (30, 1e-5)])
def test_the_critical_value_for_clusters_is_near_students(degrees_of_freedom, tolerance):
    expected = stats.t.ppf(0.975, degrees_of_freedom)
    assert adjusted.ClusterEffect(1, degrees_of_freedom).critical_value == pytest.approx(expected, rel=tolerance)


def test_the_delta_method_gives_woolfs_variance_of_an_odds_ratio():
    sample = reference.Sample.from_frame(tables.make_count_table(30, 10, 20, 40), count="count")
    ratio, variance = inference.compute_estimate_and_variance(sample, "diagnostic_odds_ratio")
    assert variance / ratio**2 == pytest.approx((1 / np.array([30, 10, 20, 40])).sum())
