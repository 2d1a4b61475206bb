"""The docstring of each metric lists the options that apply to it."""

import pytest

from fourfold._metrics.catalog import BUILTIN_METRICS


@pytest.mark.parametrize("metric", BUILTIN_METRICS, ids=lambda metric: metric.name)
def test_only_a_label_metric_lists_threshold_and_average(metric):
    assert "weight:" in metric.__doc__
    assert ("threshold:" in metric.__doc__) == ("average:" in metric.__doc__) == (not metric.needs_scores)
