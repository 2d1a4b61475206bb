"""Select each region's threshold by misclassification cost, with a selection rate of at most 30%."""

from pathlib import Path

import polars as pl

import fourfold as ff

payments = pl.read_csv(Path(__file__).with_name("predictions.csv")).filter(model="challenger")
cost = ff.parse_metric("cost", "(5*fn + fp) / n", bounds=(0, None), higher_is_better=False)

thresholds = ff.best_threshold(payments, "actual", "score", by="region", metric=cost, at_most={"selection_rate": 0.3})
print(thresholds.select("region", "threshold", "cost", "selection_rate"))
