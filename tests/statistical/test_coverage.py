"""The hardest scenarios of benchmarks/coverage.py, with fewer samples and a margin for their noise."""

import runpy
from pathlib import Path

import polars as pl
import pytest

BENCHMARK = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "coverage.py")
SCENARIOS = {scenario.name: scenario for scenario in BENCHMARK["SCENARIOS"]}


@pytest.mark.parametrize(("name", "size"), [("5% positive, uneven weights", 100), ("clusters, 5 skewed, macro", 30)])
def test_intervals_and_paired_tests_hold_their_level(name, size):
    cells = pl.DataFrame(BENCHMARK["simulate"](SCENARIOS[name], size, sample_count=600))
    assert min(cells["coverage"].min(), cells["difference_coverage"].min()) >= 0.91
    assert 0 < cells["rejection_rate"].mean() <= cells["rejection_rate"].max() <= 0.07


def test_identical_segments_are_rarely_significant():
    cells = pl.DataFrame(BENCHMARK["simulate_segments"](SCENARIOS["5% positive"], 300, sample_count=300))
    assert 0 < cells["any_q"].max() <= 0.09
