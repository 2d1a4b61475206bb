"""Render the README's chart: `python examples/pictures.py docs/pictures.png`. Requires the `plot` extra."""

import sys
from pathlib import Path

import altair as alt
import polars as pl

import fourfold as ff
from fourfold import plot

predictions = pl.read_csv(Path(__file__).with_name("predictions.csv"))

scores = ff.evaluate(
    predictions,
    "actual",
    "predicted",
    by=["region", "model"],
    metrics=["precision", "recall", "mcc"],
    ci=0.95,
)
curve = ff.curve(predictions, "actual", "score", by="model")
bins = ff.calibration(predictions, "actual", "score", by="model", bins=5, ci=0.95)

curves = alt.hconcat(plot.roc(curve), plot.precision_recall(curve), plot.calibration(bins))
chart = alt.vconcat(plot.metrics(scores), curves).resolve_scale(color="independent")

if len(sys.argv) > 1:
    chart.save(sys.argv[1])
else:
    print(f"A {type(chart).__name__} is ready. Pass a file name, such as picture.png, to save it.")
