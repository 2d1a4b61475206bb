"""Define a metric once, then evaluate it in Polars, with a confidence interval, and in DuckDB."""

from pathlib import Path

import duckdb
import polars as pl

import fourfold as ff


@ff.metric(bounds=(0, None), higher_is_better=False)
def cost(tp, fp, fn, tn, *, miss=5.0):
    """Mean cost per payment, where a false negative costs `miss` times as much as a false positive."""
    return (miss * fn + fp) / (tp + fp + fn + tn)


path = str(Path(__file__).with_name("predictions.csv"))
scores = ff.evaluate(pl.read_csv(path), "actual", "predicted", by="model", metrics=[cost], ci=0.95)
print(scores)

connection = duckdb.connect()
ff.install(connection, metrics=[cost])
query = "SELECT model, ff.cost(actual, predicted) AS cost FROM read_csv(?) GROUP BY ALL ORDER BY ALL"
sql_scores = connection.sql(query, params=[path])
print(sql_scores)
