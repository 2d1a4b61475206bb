"""Store each day's counts, then compute recall over two-week windows without rereading the rows."""

from pathlib import Path

import polars as pl

import fourfold as ff

payments = pl.scan_csv(Path(__file__).with_name("predictions.csv"), try_parse_dates=True).filter(model="champion")
daily = ff.confusion_matrix(payments, "actual", "predicted", time="scored_at", every="day").collect()

trend = ff.evaluate(
    daily, "actual", "predicted", count="count", metrics="recall", time="scored_at", every="week", rolling=2, ci=0.95
)
print(trend)
