"""Test whether the challenger is better. Both models scored the same payments, so the tests are paired."""

from pathlib import Path

import polars as pl

import fourfold as ff

payments = pl.read_csv(Path(__file__).with_name("predictions.csv"))

comparison = ff.compare(
    payments,
    "actual",
    "score",
    model="model",
    id="id",
    baseline="champion",
    threshold=0.5,
    metrics=["recall", "f1", "roc_auc", "average_precision"],
)
print(comparison.select("metric", "baseline", "value", "difference", "low", "high", "p_value"))
