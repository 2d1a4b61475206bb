"""Use metrics as Polars expressions, together with other aggregates."""

from pathlib import Path

import polars as pl

import fourfold as ff

scores = (
    pl.scan_csv(Path(__file__).with_name("predictions.csv"))
    .group_by("model", "region")
    .agg(
        pl.len(),
        ff.f1("actual", "predicted"),
        ff.recall("actual", "score", threshold=0.2).alias("recall_at_0.2"),
        ff.roc_auc("actual", "score"),
    )
    .sort("f1")
    .collect()
)
print(scores)
