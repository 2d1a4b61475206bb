"""Test for equalized odds: the same false negative rate and false positive rate in each region."""

from pathlib import Path

import polars as pl

import fourfold as ff

payments = pl.read_csv(Path(__file__).with_name("predictions.csv")).filter(model="challenger")

differences = ff.segments(
    payments, "actual", "predicted", features="region", reference={"region": "north"}, metrics=["fnr", "fpr"]
)
significant = differences.filter(pl.col("q_value") < 0.05)
print(significant.select("segment", "metric", "value", "rest", "low", "high", "q_value"))
